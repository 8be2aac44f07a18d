"""`reticent.data`."""

from reticent.workflows.data import fill, gretel, plant, section, split, synth

__all__ = ["fill", "gretel", "plant", "section", "split", "synth"]
