"""Making and preparing records: the functions behind `reticent data`.

Each writes the `.jsonl` file `out` and returns its path. `**options` are the command's flags, with underscores.
"""

from reticent.api.data import fill, gretel, plant, section, split, synth

__all__ = ["fill", "gretel", "plant", "section", "split", "synth"]
