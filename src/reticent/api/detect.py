"""`reticent.detect`."""

from typing import Unpack

from reticent.api.arguments import DetectArguments
from reticent.schemas.marking import DetectSummary
from reticent.tables.read import Data
from reticent.workflows.common import StrPath
from reticent.workflows.detect import run_detect
from reticent.workflows.options import DetectOptions


def detect(data: Data, *, out: StrPath, **options: Unpack[DetectArguments]) -> DetectSummary:
    """Find the PII in `data`, and write its records with spans to the file `out`.

    Args:
        data: The records. Their own spans and known values are kept, unless `score` is set.
        out: A `.jsonl` file, which only its owner can read.
        **options: The flags of `reticent detect`, with underscores. A `detector` can also be a function
            from a text to (start, end, kind) tuples.

    Returns:
        The counts, and with `score` the recall and the precision.
    """
    return run_detect(data, DetectOptions.parse(options), out=out)
