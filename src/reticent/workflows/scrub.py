"""The workflow of `scrub`."""

from collections.abc import Iterator

from reticent.console import count, progress
from reticent.pii.detection.finder import Finder, SpanCounts, chunks
from reticent.pii.replacement.scrub import scrub_record
from reticent.runs.files import records_path, write_json_lines
from reticent.runs.folder import FORMAT
from reticent.schemas.marking import ScrubSummary
from reticent.seeds import derive
from reticent.tables.cells import RawRow
from reticent.tables.read import Data, path_of, read_records
from reticent.tables.write import record_row
from reticent.workflows.common import StrPath
from reticent.workflows.options import ScrubOptions


def run_scrub(data: Data, settings: ScrubOptions, *, out: StrPath) -> ScrubSummary:
    """Stream the records through the detectors, and into a file without their values."""
    path = records_path(out, path_of(data), settings.known_file)
    finder = Finder(settings)
    tally = SpanCounts()
    columns: set[str] = set()

    def rows() -> Iterator[RawRow]:
        key = None
        with progress("Scrubbing", None) as advance:
            for chunk in chunks(read_records(data, settings)):
                # The true texts go into the key, so that the seed alone does not undo a shift of dates.
                key = key or derive(settings.seed, [record.text for record in chunk])
                for record in finder.records(chunk):
                    tally.add(record)
                    columns.update(record.extra)
                    if record.output is not None:
                        columns.add("output")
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
    return {"format": FORMAT, "command": "scrub", **tally.figures(finder, warnings)}
