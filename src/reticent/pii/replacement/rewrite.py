"""Replacing a record's spans, with every offset following the new text."""

from bisect import bisect_right
from collections.abc import Callable, Collection
from dataclasses import replace

from reticent.records import FIELDS, Field, Part, Record, Span


def rewrite(record: Record, stand_in: Callable[[Span], str], fields: Collection[Field] = FIELDS) -> Record:
    """Replace the spans of `fields`, which must be disjoint and in order, as `locate` leaves them."""
    spans: list[Span] = []
    texts = {field: record.content(field) for field in FIELDS}
    parts = record.parts
    for field in FIELDS:
        old = list(record.spans_in(field))
        if field not in fields:
            spans += old
            continue
        pieces, new, read, written = [], [], 0, 0
        for span in old:
            kept, value = texts[field][read : span.start], stand_in(span)
            pieces += [kept, value]
            written += len(kept) + len(value)
            new.append(replace(span, start=written - len(value), end=written))
            read = span.end
        texts[field] = "".join(pieces) + texts[field][read:]
        spans += [span for span in new if span.end > span.start]
        if field == "text":
            parts = tuple(Part(p.role, _follow(p.start, old, new), _follow(p.end, old, new)) for p in parts)
    target = None if record.target is None else texts["target"]
    return replace(record, text=texts["text"], target=target, spans=tuple(spans), parts=parts, known=())


def _follow(offset: int, old: list[Span], new: list[Span]) -> int:
    """Where an offset goes. One inside a replaced span goes to the end of its stand-in."""
    last = bisect_right(old, offset - 1, key=lambda span: span.start) - 1
    return offset if last < 0 else new[last].end + max(0, offset - old[last].end)
