"""Making replacements fit their place, so that JSON, XML and HTML stay valid, also inside one another."""

import html
import json
import re
from bisect import bisect_right
from collections import defaultdict
from operator import attrgetter
from typing import NamedTuple

from reticent.pii.text import escapes
from reticent.pii.text.markup import Kind, Slot, slots
from reticent.pii.text.reading import Reading

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_ESCAPES = {"string": escapes.BACKSLASHES, "text": escapes.ENTITIES, "attribute": escapes.ENTITIES}


class Change(NamedTuple):
    """What stands between two offsets gives way to `new`."""

    start: int
    end: int
    new: str
    owner: int | None
    """The number of the span whose stand-in this is. None for a quote, or for the rest of a span that was cut."""


def fitted(text: str, changes: list[Change]) -> list[Change]:
    """Changes that are disjoint and in order, each cut to the content that it covers and escaped as that is."""
    content = slots(text) if changes else []
    if not content:
        return changes
    inside: dict[Slot, list[Change]] = defaultdict(list)
    done = []
    for change in changes:
        covered = _covered(text, content, change)
        done += [] if covered else [change]
        for number, slot in enumerate(covered):
            # A tag's name cannot be left empty.
            new = change.new if number == 0 or slot.kind == "name" else ""
            start, end = max(change.start, slot.start) - slot.start, min(change.end, slot.end) - slot.start
            inside[slot].append(Change(start, end, new, None if number else change.owner))
    for slot, own in inside.items():
        for change in _in_slot(text[slot.start : slot.end], slot.kind, own):
            done.append(change._replace(start=slot.start + change.start, end=slot.start + change.end))
    return sorted(done, key=attrgetter("start", "end"))


def _covered(text: str, content: list[Slot], change: Change) -> list[Slot]:
    """The slots in which a change covers a word. Tags between its words stay, unless it covers nothing else."""
    covered, at = [], bisect_right(content, change.start, key=attrgetter("end"))
    while at < len(content) and (slot := content[at]).start < change.end:
        piece = text[max(change.start, slot.start) : min(change.end, slot.end)]
        if len(piece) == change.end - change.start or any(map(str.isalnum, piece)):
            covered.append(slot)
        at += 1
    return [slot for slot in covered if slot.kind != "name"] or covered


def _in_slot(text: str, kind: Kind, changes: list[Change]) -> list[Change]:
    if kind == "name":
        return [change._replace(new=re.sub(r"\W+|^(?=\d)|^$", "_", change.new.lower())) for change in changes]
    if kind in ("bare", "unquoted"):
        if kind == "bare" and _JSON_NUMBER.fullmatch(Reading(text).edited(each[:3] for each in changes).text):
            return changes
        quoted = _in_slot(text, "string" if kind == "bare" else "attribute", changes)
        return [Change(0, 0, '"', None), *quoted, Change(len(text), len(text), '"', None)]
    if kind == "verbatim":
        return fitted(text, changes)
    reading = _unescaped(text, kind)
    # A stand-in that was copied from another such place is escaped already.
    inner = [Change(*reading.place(c.start, c.end), _unescaped(c.new, kind).text, c.owner) for c in changes]
    outer, reached = [], 0
    for change in fitted(reading.text, _apart(inner)):
        start = max(reached, reading.origin(change.start, change.start + 1)[0])
        reached = reading.origin(change.start, change.end)[1] if change.end > change.start else start
        outer.append(Change(start, reached, _escaped(change.new, kind), change.owner))
    return outer


def _apart(changes: list[Change]) -> list[Change]:
    """Two changes that each cut one escape have both grown to hold it."""
    ends = [0, *(change.end for change in changes)]
    return [change._replace(start=max(change.start, end)) for change, end in zip(changes, ends, strict=False)]


def _unescaped(text: str, kind: Kind) -> Reading:
    return Reading(text).edited(escapes.unescaped(text, _ESCAPES[kind]))


def _escaped(new: str, kind: Kind) -> str:
    return (
        json.dumps(new, ensure_ascii=False)[1:-1] if kind == "string" else html.escape(new, kind == "attribute")
    )
