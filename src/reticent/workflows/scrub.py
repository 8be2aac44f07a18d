"""The workflow of `scrub`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reticent.console import count, progress
from reticent.pii.detection.finder import Finder, SpanCounts, chunks
from reticent.pii.matching.locate import locate
from reticent.pii.replacement.scrub import scrub_record
from reticent.records import Known, Record
from reticent.runs.files import records_path, write_json_lines
from reticent.runs.folder import FORMAT
from reticent.schemas.marking import ScrubSummary
from reticent.seeds import derive
from reticent.tables.cells import RawRow
from reticent.tables.forms import content_columns
from reticent.tables.ids import public_id
from reticent.tables.read import Data, path_of, read_records
from reticent.tables.reading import Reading
from reticent.tables.tuning import rejected_column, rejected_of
from reticent.tables.write import record_row
from reticent.workflows.common import StrPath
from reticent.workflows.detect import marked
from reticent.workflows.options import ScrubOptions


def run_scrub(data: Data, settings: ScrubOptions, *, out: StrPath) -> ScrubSummary:
    """Stream the records through the detectors, and into a file without their values."""
    path = records_path(out, path_of(data), settings.known_file)
    finder = Finder(settings)
    tally, reading = SpanCounts(), Reading()
    columns: set[str] = set()

    def rows() -> Iterator[RawRow]:
        key = None
        with progress("Scrubbing", None) as advance:
            for chunk in chunks(read_records(data, settings, reading=reading)):
                # The true texts go into the key, so that the seed alone does not undo a shift of dates.
                key = key or derive(settings.seed, [record.text for record in chunk])
                for record, rejected in _located(chunk, finder):
                    tally.add(record)
                    columns.update(name for name in record.extra if name != rejected_column(record))
                    if record.output is not None:
                        columns.add("output")
                    yield record_row(_scrubbed(record, rejected, settings, key))
                advance(len(chunk))

    write_json_lines(path, rows(), private=True)
    warnings = reading.unread()
    if columns:
        warnings.append(
            f"{count(len(columns), 'other column')} lost the values of text and target, but were not searched "
            "for more. Name any that hold PII with --known, which drops them."
        )
    if bare := tally.counts["without_pii"]:
        warnings.append(f"No PII was found in {count(bare, 'record')}, so nothing in them was replaced.")
    return {"format": FORMAT, "command": "scrub", **marked(tally, finder, reading, warnings)}


def _located(records: Sequence[Record], finder: Finder) -> Iterator[tuple[Record, Record | None]]:
    """Each record, and the same with its rejected answer. What is found in either is looked for in both."""
    for record in finder.records(records):
        other = rejected_of(record)
        if other is None:
            yield record, None
            continue
        (other,) = finder.records([other])
        found = tuple(Known(span.kind, other.value(span)) for span in other.spans)
        yield locate(replace(record, known=record.known + found)), other


def _scrubbed(record: Record, rejected: Record | None, settings: ScrubOptions, key: int) -> Record:
    clean = scrub_record(record, settings.with_, settings.domain, key)
    if clean.id == record.id:
        clean = replace(clean, id=public_id(record))
    if rejected and (column := rejected_column(record)):
        other = content_columns(scrub_record(rejected, settings.with_, settings.domain, key))
        clean = replace(clean, extra={**clean.extra, column: other.get("chosen")})
    return clean
