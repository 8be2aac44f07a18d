"""Replacing a record's spans, with every offset following the new text."""

from bisect import bisect_right
from collections.abc import Callable, Collection
from dataclasses import replace

from reticent.pii.replacement.fitting import Change, fitted
from reticent.pii.text.reading import Place
from reticent.records import FIELDS, Field, Part, Record, Span


def rewrite(record: Record, stand_in: Callable[[Span], str], fields: Collection[Field] = FIELDS) -> Record:
    """Replace the spans of `fields`, which must be disjoint and in order, as `locate` leaves them.

    In JSON, XML and HTML a stand-in is escaped, and the format's own punctuation stays.
    """
    spans: list[Span] = []
    texts = {field: record.content(field) for field in FIELDS}
    parts = record.parts
    for field in FIELDS:
        own, text = list(record.spans_in(field)), texts[field]
        if field not in fields:
            spans += own
            continue
        wanted = [Change(span.start, span.end, stand_in(span), number) for number, span in enumerate(own)]
        kept = [change for change in wanted if change.new == text[change.start : change.end]]
        old = fitted(text, [change for change in wanted if change.new != text[change.start : change.end]])
        pieces, new, read, written = [], [], 0, 0
        for change in old:
            pieces += [text[read : change.start], change.new]
            written += change.start - read + len(change.new)
            new.append((written - len(change.new), written))
            read = change.end
        texts[field] = "".join(pieces) + text[read:]
        places = {c.owner: (_follow(c.start, old, new), _follow(c.end, old, new)) for c in kept}
        places |= {change.owner: place for change, place in zip(old, new, strict=True)}
        moved = (replace(span, start=places[n][0], end=places[n][1]) for n, span in enumerate(own))
        spans += [span for span in moved if span.end > span.start]
        if field == "text":
            parts = tuple(Part(p.role, _follow(p.start, old, new), _follow(p.end, old, new)) for p in parts)
    target = None if record.target is None else texts["target"]
    return replace(record, text=texts["text"], target=target, spans=tuple(spans), parts=parts, known=())


def _follow(offset: int, old: list[Change], new: list[Place]) -> int:
    """Where an offset goes. One inside a replaced span goes to the end of its stand-in."""
    last = bisect_right(old, offset - 1, key=lambda change: change.start) - 1
    return offset if last < 0 else new[last][1] + max(0, offset - old[last].end)
