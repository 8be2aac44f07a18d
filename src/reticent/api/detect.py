"""`reticent.detect`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from reticent.api.common import StrPath, Summary
from reticent.api.detecting import Finder, chunks
from reticent.api.options import DetectOptions
from reticent.console import progress
from reticent.errors import InputError
from reticent.pii.accuracy import Accuracy
from reticent.pii.detect import link
from reticent.runs.files import records_path, write_json_lines
from reticent.runs.folder import FORMAT
from reticent.tables.read import Data, path_of, read_records
from reticent.tables.write import record_row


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
    counts, kinds = Counter(records=0, skipped=0, failed=0, spans=0, without_pii=0), Counter[str]()

    def rows() -> Iterator[dict[str, Any]]:
        with progress("Detecting", None) as advance:
            for chunk in chunks(read_records(data, settings)):
                found = finder.records([replace(r, spans=()) for r in chunk] if settings.score else chunk)
                for given, record in zip(chunk, found, strict=True):
                    if settings.score:
                        accuracy.add(given, record)
                    counts.update(records=1, spans=len(record.spans), without_pii=int(not record.spans))
                    counts["skipped"] += not record.text.strip()
                    kinds.update(span.kind for span in record.spans)
                    yield record_row(record if finder.names else link(record))
                advance(len(chunk))
        if settings.score and not accuracy.figures()["recall"]["n"]:
            raise InputError(
                f"--score needs spans to compare with, and {path_of(data) or 'the data'} has none."
            )

    write_json_lines(path, rows(), private=True)
    summary = {"format": FORMAT, "command": "detect", "detectors": finder.names, "counts": dict(counts)}
    summary |= {"by_kind": dict(kinds.most_common()), "warnings": finder.detection.warnings()}
    return summary | (accuracy.figures() if settings.score else {})
