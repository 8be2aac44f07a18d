"""Making and preparing records: the functions behind `reticent data`."""

from pathlib import Path
from typing import Any

from reticent.api.common import StrPath
from reticent.corpora.options import SynthOptions
from reticent.corpora.synth import synthesize
from reticent.runs.files import records_path, write_json_lines
from reticent.tables.write import record_row

__all__ = ["synth"]


def synth(*, out: StrPath, **options: Any) -> Path:
    """Write made-up clinical and financial records, with exact spans and a label, to the file `out`.

    Args:
        out: A `.jsonl` file.
        **options: The flags of `reticent data synth`, with underscores.

    Returns:
        The path of the file.
    """
    settings = SynthOptions.parse(options)
    path = records_path(out)
    write_json_lines(path, map(record_row, synthesize(settings)))
    return path
