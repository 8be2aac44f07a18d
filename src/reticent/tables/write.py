"""Records as rows that `read_records` reads back."""

from collections.abc import Iterator

from reticent.records import Record, Span
from reticent.tables.cells import RawRow
from reticent.tables.forms import Place, content_columns, written_places


def record_row(record: Record) -> RawRow:
    """The native row of a record. A fine-tuning format stays in that format."""
    head = {"id": record.id, "subject": record.subject, "split": record.split, "language": record.language}
    row = _present(head) | content_columns(record) | _present({"output": record.output})
    places = written_places(record)
    row["spans"] = [item for span in record.spans for item in _span_items(span, places)]
    if record.known:
        row["known"] = [{"kind": known.kind, "value": known.value} for known in record.known]
    return row | {name: cell for name, cell in record.extra.items() if name not in row}


def _span_items(span: Span, places: list[Place]) -> Iterator[RawRow]:
    details = {
        "kind": span.label if span.kind == "other" and span.label else span.kind,
        "entity": span.entity,
        "identifier": span.identifier,
        "detector": span.detector,
        "score": span.score,
    }
    for name, field, first, last in places:
        start, end = max(span.start, first) - first, min(span.end, last) - first
        if field == span.field and start < end:
            yield _present({"start": start, "end": end, "field": name} | details)


def _present(items: RawRow) -> RawRow:
    return {name: value for name, value in items.items() if value is not None}
