"""The fine-tuning formats, as one text with named parts and a target."""

from collections.abc import Sequence
from dataclasses import dataclass

from reticent.records import Form, Part, Record
from reticent.tables.cells import BadRowError, RawRow, as_text

_SEPARATOR = "\n\n"
_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}


@dataclass(frozen=True, repr=False)
class Content:
    """What a row says, whatever its format."""

    form: Form
    text: str
    target: str | None
    parts: tuple[Part, ...] = ()


def from_instruction(instruction: str | None, given: str | None, output: str | None) -> Content:
    """An `instruction`/`input`/`output` row."""
    return _join("instruction", [("instruction", instruction or ""), ("input", given or "")], output)


def from_messages(messages: Sequence[RawRow]) -> Content:
    """A chat. Its last message is the target when the assistant wrote it."""
    turns = [_turn(message, number) for number, message in enumerate(messages, 1)]
    target = turns.pop()[1] if turns and turns[-1][0] == "assistant" else None
    return _join("messages", turns, target)


def _turn(message: RawRow, number: int) -> tuple[str, str]:
    role = message.get("role") or message.get("from")
    content = message.get("content", message.get("value"))
    if isinstance(content, list) and all(isinstance(part, dict) and part.get("text") for part in content):
        content = "".join(str(part["text"]) for part in content)
    if not isinstance(role, str) or not isinstance(content, str) or message.get("tool_calls"):
        raise BadRowError(f"message {number} needs a 'role' and text as its 'content', without tool calls")
    return _ROLES.get(role, role), as_text(content) or ""


def _join(form: Form, pieces: Sequence[tuple[str, str]], target: str | None) -> Content:
    text, parts = "", []
    for role, content in pieces:
        if text and content:
            text += _SEPARATOR
        parts.append(Part(role, len(text), len(text) + len(content)))
        text += content
    return Content(form, text, target or None, tuple(parts))


def part_names(form: Form, parts: Sequence[Part]) -> list[str]:
    """The `field` by which a span names each part."""
    return [f"messages.{index}" if form == "messages" else part.role for index, part in enumerate(parts)]


def default_part(parts: Sequence[Part]) -> Part:
    """What a span without a `field` indexes: the first user message, or the input."""
    filled = [part for part in parts if part.end > part.start] or list(parts)
    return next((part for part in filled if part.role in ("user", "input")), filled[0])


def content_columns(record: Record) -> RawRow:
    """The columns that hold a record's text and target, in the format that it was read from."""
    pieces = [(part.role, record.text[part.start : part.end]) for part in record.parts]
    if record.form == "messages":
        turns = pieces if record.target is None else [*pieces, ("assistant", record.target)]
        return {"messages": [{"role": role, "content": content} for role, content in turns]}
    if record.form == "instruction":
        return {**dict(pieces), "output": record.target}
    if record.form == "completion":
        return {"prompt": record.text, "completion": record.target}
    return {"text": record.text} | ({} if record.target is None else {"target": record.target})
