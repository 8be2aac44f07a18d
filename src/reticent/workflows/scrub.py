"""`reticent.scrub`."""

from collections.abc import Iterator
from typing import Any

from reticent.console import count, progress
from reticent.pii.detection.finder import Finder, SpanCounts, chunks
from reticent.pii.replacement.scrub import scrub_record
from reticent.runs.files import records_path, write_json_lines
from reticent.seeds import derive
from reticent.tables.read import Data, path_of, read_records
from reticent.tables.write import record_row
from reticent.workflows.common import StrPath, Summary
from reticent.workflows.options import ScrubOptions


def scrub(data: Data, *, out: StrPath, **options: Any) -> Summary:
    """Write the records of `data` to the file `out`, with their PII replaced.

    Args:
        data: The records.
        out: A `.jsonl` file. Its spans mark the stand-ins.
        **options: The flags of `reticent scrub`, with underscores. `--with` is `with_`.

    Returns:
        The counts.
    """
    settings = ScrubOptions.parse({"with_" if name == "with" else name: each for name, each in options.items()})
    path = records_path(out, path_of(data), settings.known_file)
    finder = Finder(settings)
    tally = SpanCounts()
    columns: set[str] = set()

    def rows() -> Iterator[dict[str, Any]]:
        key = None
        with progress("Scrubbing", None) as advance:
            for chunk in chunks(read_records(data, settings)):
                # The true texts go into the key, so that the seed alone does not undo a shift of dates.
                key = key or derive(settings.seed, [record.text for record in chunk])
                for record in finder.records(chunk):
                    tally.add(record)
                    columns.update(record.extra, ["output"] * (record.output is not None))
                    yield record_row(scrub_record(record, settings.with_, settings.domain, key))
                advance(len(chunk))

    write_json_lines(path, rows(), private=True)
    warnings = []
    if columns:
        warnings.append(
            f"{count(len(columns), 'other column')} lost the values of text and target, but were not searched "
            "for more. Name any that hold PII with --known, which drops them."
        )
    if bare := tally.counts["without_pii"]:
        warnings.append(f"No PII was found in {count(bare, 'record')}, so nothing in them was replaced.")
    return tally.summary("scrub", finder, warnings)
