"""A row's content as one text with named parts and a target, and the way back to its columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reticent.records import Field, Form, Part, Record, Slot
from reticent.tables.cells import RawRow
from reticent.tables.turns import Turn, unfolded

SEPARATOR = "\n\n"
_USUAL: dict[Form, tuple[str, str]] = {
    "plain": ("text", "target"),
    "completion": ("prompt", "completion"),
    "instruction": ("instruction", "output"),
}


@dataclass(frozen=True, repr=False)
class Content:
    """What a row says, whatever its format."""

    form: Form
    text: str
    target: str | None
    parts: tuple[Part, ...] = ()
    slots: tuple[Slot, ...] = ()


class Place(NamedTuple):
    """A stretch of a field, and the name by which a span's `field` chooses it."""

    name: str | None
    field: Field
    start: int
    end: int


def joined(form: Form, turns: Sequence[Turn], answer: Turn) -> Content:
    """Turns as one text, with the answer as its target."""
    parts, at = [], 0
    for turn in turns:
        at += len(SEPARATOR) if at and turn.text else 0
        parts.append(Part(turn.role, at, at + len(turn.text)))
        at += len(turn.text)
    text = SEPARATOR.join(turn.text for turn in turns if turn.text)
    whole = len(turns) == 1 and form in ("plain", "completion")
    slots = tuple(turn.slot for turn in (*turns, answer))
    return Content(form, text, answer.text or None, () if whole else tuple(parts), slots)


def _pieces(content: Content | Record) -> Iterator[tuple[str, Slot, Place]]:
    """The role, the slot and the place of each part, and last of the target."""
    parts: Sequence[Part] = content.parts
    if not parts and (content.text or content.form != "messages"):
        parts = [Part("user" if content.form == "messages" else _USUAL[content.form][0], 0, len(content.text))]
    slots: Sequence[Slot] = content.slots
    if len(slots) != len(parts) + 1 and content.form == "messages":
        slots = [Slot("messages", "message")] * (len(parts) + 1)
    elif len(slots) != len(parts) + 1:
        slots = [*(Slot(part.role) for part in parts), Slot(_USUAL[content.form][1])]
    numbers: Counter[str] = Counter()
    for at, part in enumerate([*parts, Part("assistant", 0, len(content.target or ""))]):
        slot = slots[at]
        name = {"cell": slot.column, "message": "messages", "pair": "history"}[slot.style]
        numbers[name] += 1
        name += "" if slot.style == "cell" else f".{numbers[name] - 1}"
        yield part.role, slot, Place(name, "text" if at < len(parts) else "target", part.start, part.end)


def _text(content: Content | Record, place: Place) -> str:
    return (content.text if place.field == "text" else content.target or "")[place.start : place.end]


def places(content: Content) -> dict[str | None, tuple[Field, int, str]]:
    """For each `field` that a span may name: where its offsets start in the record, and the text that they index.

    A span without one indexes the input or the first user message. Only `.whole` has reasoning and tool calls.
    """
    if not content.slots:
        text: tuple[Field, int, str] = "text", 0, content.text
        target: tuple[Field, int, str] = "target", 0, content.target or ""
        return {
            None: text,
            "text": text,
            "prompt": text,
            "target": target,
            "completion": target,
            "output": target,
        }
    found: dict[str | None, tuple[Field, int, str]] = {}
    ranks: dict[str | None, tuple[bool, bool, bool]] = {}
    for role, slot, place in _pieces(content):
        whole = _text(content, place)
        own = unfolded(whole, slot)
        for name in [place.name] + (["target", "completion", "output"] if place.field == "target" else []):
            found[name] = place.field, place.start + own.start, own.content
            found[f"{name}.whole"] = place.field, place.start, whole
        if place.field == "text":
            aside = slot.style == "pair" or (slot.style == "cell" and role == "system")
            ranks[place.name] = aside, not whole, role not in ("user", "input", "prompt")
    usual = found[min(ranks, key=ranks.__getitem__)] if ranks else ("text", 0, "")
    return {None: usual, "text": usual, "prompt": usual, **found}


def written_places(record: Record) -> list[Place]:
    """The places by which a record's spans are written."""
    written = []
    for _, slot, place in _pieces(record):
        name = "target" if place.field == "target" else place.name if record.parts else None
        written.append(place._replace(name=f"{name}.whole" if slot.reasoning or slot.calls else name))
    return written


def content_columns(record: Record) -> RawRow:
    """The columns that hold a record's text and target, in the format that it was read from."""
    row: RawRow = {"messages": []} if record.form == "messages" and not record.parts else {}
    for role, slot, place in _pieces(record):
        content, _, rest = unfolded(_text(record, place), slot)
        if place.field == "target" and record.target is None:
            row |= {slot.column: None} if record.form in ("instruction", "completion") else {}
        elif slot.style == "cell":
            row |= {slot.column: content, **rest}
        elif slot.style == "message":
            rest |= {"tool_call_id": slot.answers_call} if slot.answers_call else {}
            row.setdefault(slot.column, []).append({"role": role, "content": content, **rest})
        elif role == "user":
            row.setdefault(slot.column, []).append([content])
        else:
            row[slot.column][-1].append(content)
    return row
