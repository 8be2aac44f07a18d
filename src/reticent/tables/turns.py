"""One chat message as one text. Its reasoning and its tool calls stand in tags, as chat templates write them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from reticent.records import Call, Slot
from reticent.tables.cells import BadRowError, RawRow, as_text

REASONING = ("reasoning_content", "reasoning", "thinking", "thought")

_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "bot": "assistant",
    "chatbot": "assistant",
    "chatgpt": "assistant",
    "developer": "system",
}
_THINK, _THOUGHT = "<think>\n", "\n</think>\n\n"
_CALL, _CALLED = "<tool_call>\n", "\n</tool_call>"
_INSIDE_CALL = re.compile(rf'\{{"name": "(.*?)", "arguments": (.*)\}}{_CALLED}\n?', re.DOTALL)


class Turn(NamedTuple):
    """A part of a record, or its target, and where it stood."""

    role: str
    text: str
    slot: Slot


class Unfolded(NamedTuple):
    """A turn's own words, where they start in its text, and the keys that hold the rest."""

    content: str
    start: int
    rest: RawRow


def is_chat(cell: Any) -> bool:
    """Whether a cell is a list of messages."""
    return (
        isinstance(cell, list)
        and bool(cell)
        and all(isinstance(each, dict) and (each.get("role") or each.get("from")) for each in cell)
    )


def with_reasoning(reasoning: str | None, content: str) -> str:
    """An answer behind the reasoning that led to it."""
    return f"{_THINK}{reasoning}{_THOUGHT}{content}" if reasoning else content


def message_turn(message: RawRow, column: str, number: int) -> Turn:
    """A message in the manner of OpenAI, Anthropic, Gemini or ShareGPT."""
    role = message.get("role") or message.get("from")
    key = next((key for key in REASONING if message.get(key)), None)
    thoughts = [as_text(message[key]) or ""] if key else []
    calls = [*_listed(message.get("tool_calls")), *_listed(message.get("function_call"))]
    answers = message.get("tool_call_id")
    given = [message[key] for key in ("content", "value", "parts", "text", "refusal") if key in message]
    if not isinstance(role, str) or not (given or calls or thoughts):
        raise BadRowError(f"message {number} needs a 'role' and a 'content'")
    texts = []
    spoken = message["audio"].get("transcript") if isinstance(message.get("audio"), dict) else None
    if not key:
        details = (each for each in _listed(message.get("reasoning_details")) if isinstance(each, dict))
        thoughts += [as_text(each.get("text") or each.get("summary")) or "" for each in details]
    for block in _blocks([*given, spoken]):
        kind = block.get("type") if isinstance(block, dict) else None
        if kind == "thinking":
            thoughts.append(as_text(block.get("thinking")) or "")
        elif kind == "tool_use":
            calls.append(block)
        elif kind == "tool_result":
            role, answers = "tool", answers or block.get("tool_use_id")
            texts += [_block_text(each, number) for each in _listed(block.get("content"))]
        else:
            texts.append(_block_text(block, number))
    written = [_call(call, number) for call in calls]
    content = "\n".join(filter(None, ["".join(texts), *(text for text, _ in written)]))
    reasoning = "\n".join(filter(None, thoughts))
    slot = Slot(
        column,
        "message",
        (key or REASONING[0]) if reasoning else None,
        tuple(call for _, call in written),
        as_text(answers),
    )
    return Turn(_ROLES.get(role.lower(), role.lower()), with_reasoning(reasoning, content), slot)


def _listed(cell: Any) -> Sequence[Any]:
    return [] if cell is None else cell if isinstance(cell, list) else [cell]


def _blocks(cells: Sequence[Any]) -> Iterator[Any]:
    """The blocks of each cell that says something of its own, with a line break between two cells."""
    for at, cell in enumerate(cells):
        if cell not in (None, "", []) and cell not in cells[:at]:
            yield from ["\n"] * any(cells[:at]) + list(_listed(cell))


def _block_text(block: Any, number: int) -> str:
    if isinstance(block, dict) and block.get("text") is not None:
        block = block["text"]
    elif isinstance(block, dict) and re.search("image|audio|video|file|document", str(block.get("type"))):
        raise BadRowError(f"message {number} holds a picture, a sound or a file. Only text can be read")
    return as_text(block) or ""


def _call(call: Any, number: int) -> tuple[str, Call]:
    function = (call.get("function") or call) if isinstance(call, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise BadRowError(f"a tool call of message {number} needs a 'name'")
    given: Any = next(
        (function[key] for key in ("arguments", "input", "args", "parameters") if key in function), {}
    )
    text = f'{_CALL}{{"name": "{function["name"]}", "arguments": {as_text(given) or ""}}}{_CALLED}'
    return text, Call(as_text(call.get("id")), not isinstance(given, str))


def unfolded(text: str, slot: Slot) -> Unfolded:
    """Undo the tags. Where a change to the text has broken them, they stay in the content."""
    rest: RawRow = {}
    start = 0
    if slot.reasoning and text.startswith(_THINK) and (end := text.find(_THOUGHT)) > len(_THINK):
        rest[slot.reasoning], start = text[len(_THINK) : end], end + len(_THOUGHT)
    content, *pieces = text[start:].rsplit(_CALL, len(slot.calls))
    found = [call for piece in pieces if (call := _INSIDE_CALL.fullmatch(piece))]
    if not found or len(found) < len(slot.calls):
        return Unfolded(text[start:], start, rest)
    rest["tool_calls"] = [_call_item(f[1], f[2], call) for f, call in zip(found, slot.calls, strict=True)]
    return Unfolded(content.removesuffix("\n"), start, rest)


def _call_item(name: str, arguments: str, call: Call) -> RawRow:
    function: RawRow = {"name": name, "arguments": arguments}
    if call.as_object:
        with suppress(ValueError):
            function["arguments"] = json.loads(arguments)
    return ({"id": call.id} if call.id else {}) | {"type": "function", "function": function}
