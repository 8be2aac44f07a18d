"""`reticent.detect`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from reticent.console import progress
from reticent.errors import InputError
from reticent.pii.detection.accuracy import Accuracy
from reticent.pii.detection.detect import link
from reticent.pii.detection.finder import Finder, SpanCounts, chunks
from reticent.runs.files import records_path, write_json_lines
from reticent.tables.read import Data, path_of, read_records
from reticent.tables.write import record_row
from reticent.workflows.common import StrPath, Summary
from reticent.workflows.options import DetectOptions


def detect(data: Data, *, out: StrPath, **options: Any) -> Summary:
    """Find the PII in `data`, and write its records with spans to the file `out`.

    Args:
        data: The records. Their own spans and known values are kept, unless `score` is set.
        out: A `.jsonl` file, which only its owner can read.
        **options: The flags of `reticent detect`, with underscores. A `detector` can also be a function
            from a text to (start, end, kind) tuples.

    Returns:
        The counts, and with `score` the recall and the precision.
    """
    settings = DetectOptions.parse(options)
    path = records_path(out, path_of(data), settings.known_file)
    finder, accuracy = Finder(settings), Accuracy()
    tally = SpanCounts()

    def rows() -> Iterator[dict[str, Any]]:
        with progress("Detecting", None) as advance:
            for chunk in chunks(read_records(data, settings)):
                found = finder.records([replace(r, spans=()) for r in chunk] if settings.score else chunk)
                for given, record in zip(chunk, found, strict=True):
                    if settings.score:
                        accuracy.add(given, record)
                    tally.add(record)
                    yield record_row(record if finder.names else link(record))
                advance(len(chunk))
        if settings.score and not accuracy.figures()["recall"]["n"]:
            raise InputError(
                f"--score needs spans to compare with, and {path_of(data) or 'the data'} has none."
            )

    write_json_lines(path, rows(), private=True)
    return tally.summary("detect", finder) | (accuracy.figures() if settings.score else {})
