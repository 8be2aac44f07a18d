"""The formats of fine-tuning files and chat logs."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from reticent.records import Form, Known, Record, Slot
from reticent.tables.cells import BadRowError, Cells, as_objects, as_text, column_key, parse_nested
from reticent.tables.forms import Content, content_columns, joined
from reticent.tables.turns import REASONING, Turn, is_chat, message_turn, with_reasoning

CHATS = ("messages", "conversations", "conversation")
TUNING_COLUMNS = (*CHATS, "instruction", "prompt", "question", "chosen")
ANSWERS = ("completion", "output", "response", "answer", "chosen")
_DEPTH = 256


class TuningRow:
    """Reads one row. `reserved` are the columns to which an option gives another meaning."""

    def __init__(self, cells: Cells, reserved: Collection[str] = ()) -> None:
        self._cells, self._reserved = cells, reserved

    def content(self, column: str, target: str | None) -> Content:
        """`column` holds what was asked, and `target` is the name of the target's column."""
        cells = self._cells
        answer = self._filled(*ANSWERS)
        answered = self._messages(answer) if answer else None
        turns = self._before()
        form: Form = "messages"
        if answer and answered and any(turn.role == "user" for turn in answered):
            pass  # The answer repeats the whole chat.
        elif column == "chosen":
            return joined("plain", [*turns, self._cell("text", column)], Turn("", "", Slot("target")))
        elif column in CHATS or is_chat(self._nested(column)):
            items = as_objects(cells.take(column), column, cells.max_depth)
            turns += [message_turn(item, "messages", number) for number, item in enumerate(items, 1)]
            if turns and turns[-1].role == "assistant" and column != "prompt":
                return joined(form, turns[:-1], turns[-1])
        else:
            form = "instruction" if column == "instruction" else "completion"
            turns += self._asked(column)
        usual = {"instruction": "output", "completion": "completion"}.get(form, "target")
        given = as_text(cells.take(target)) if target else None
        if answer and answered and not given:
            cells.take(answer)
            return self._ending_in(self._in_columns(turns, answered, column, answer))
        if given:
            return joined(form, turns, self._answer(given, usual))
        if form == "messages" and not answer:
            return self._ending_in(turns)
        answer = answer or cells.find(*(each for each in ANSWERS if each not in self._reserved)) or usual
        return joined(form, turns, self._answer(as_text(cells.take(answer)) or "", answer))

    def _filled(self, *columns: str) -> str | None:
        free = (column for column in columns if column not in self._reserved and self._cells.find(column))
        return next((column for column in free if as_text(self._cells.peek(column)) not in (None, "[]")), None)

    def _nested(self, column: str) -> Any:
        cell = self._cells.peek(column)
        flat = isinstance(cell, str) and cell.lstrip().startswith("[") and cell.rstrip().endswith("]")
        return parse_nested(cell, self._cells.max_depth) if flat else cell

    def _messages(self, column: str) -> list[Turn] | None:
        cell = self._nested(column)
        items = [cell] if isinstance(cell, dict) else cell
        if not is_chat(items) or not all({"content", "value", "tool_calls"} & set(item) for item in items):
            return None
        return [message_turn(item, column, number) for number, item in enumerate(items, 1)]

    def _cell(self, role: str, column: str) -> Turn:
        return Turn(role, as_text(self._cells.take(column)) or "", Slot(column))

    def _before(self) -> list[Turn]:
        """The system message and the earlier rounds, where they have columns of their own."""
        system = self._filled("system", "system_prompt")
        turns = [self._cell("system", system)] if system else []
        history = self._nested("history") if self._filled("history") else None
        if is_chat(history):
            turns += self._messages("history") or []
        elif isinstance(history, list) and all(isinstance(pair, list | tuple) for pair in history):
            if any(len(pair) != 2 for pair in history):
                raise BadRowError("every item of 'history' must be a question with its answer")
            for pair in history:
                roles = zip(("user", "assistant"), pair, strict=True)
                turns += [Turn(role, as_text(text) or "", Slot("history", "pair")) for role, text in roles]
        if any(turn.slot.column == "history" for turn in turns):
            self._cells.take("history")
        return turns

    def _asked(self, column: str) -> list[Turn]:
        context = self._filled("context")
        if column == "instruction":
            given = self._filled("input") or context or self._cells.find("input", "context") or "input"
            more = [self._cell("context", context)] if context and context != given else []
            return [self._cell("instruction", column), self._cell("input", given), *more]
        before = [self._cell("context", context)] if context and column == "question" else []
        return [*before, self._cell("prompt", column)]

    def _answer(self, text: str, column: str) -> Turn:
        key = self._filled(*REASONING)
        reasoning = as_text(self._cells.take(key)) if key else None
        return Turn("assistant", with_reasoning(reasoning, text), Slot(column, reasoning=key))

    @staticmethod
    def _in_columns(asked: list[Turn], answered: list[Turn], column: str, answer: str) -> list[Turn]:
        """A chat that goes on in the answer's column. With `completion`, all of it is written as `messages`."""

        def moved(turn: Turn) -> Turn:
            if turn.role in ("prompt", "instruction", "input", "context"):
                return turn._replace(role="user")
            if (turn.slot.column, answer) == ("completion", "completion") and column in (*CHATS, "prompt"):
                listed = not asked or asked[-1].slot.style == "message"
                return turn._replace(slot=replace(turn.slot, column="messages")) if listed else turn
            if (turn.slot.column, column) == ("messages", "prompt") and answer != "completion":
                return turn._replace(slot=replace(turn.slot, column="prompt"))
            return turn

        return [moved(turn) for turn in (*asked, *answered) if turn.text or turn.slot.style != "cell"]

    @staticmethod
    def _ending_in(turns: list[Turn]) -> Content:
        """A chat. Its last message is the target when the assistant wrote it."""
        if turns and turns[-1].role == "assistant":
            return joined("messages", turns[:-1], turns[-1])
        return joined("messages", turns, Turn("assistant", "", Slot("messages", "message")))


def rejected_column(record: Record) -> str | None:
    """The column of a preference row's other answer. It is not the target, since no model is taught it."""
    names = (name for name in record.extra if record.slots and column_key(name) == "rejected")
    return next((name for name in names if isinstance(record.extra[name], str | list | dict)), None)


def rejected_of(record: Record) -> Record | None:
    """A preference row with its rejected answer in place of the chosen one, which is then in `chosen`."""
    column = rejected_column(record)
    if column is None:
        return None
    row = content_columns(replace(record, target=None))
    cells = Cells({name: cell for name, cell in row.items() if name not in ANSWERS}, _DEPTH)
    asked = cells.find(*TUNING_COLUMNS) or "chosen"
    content = TuningRow(Cells({**cells.row, "chosen": record.extra[column]}, _DEPTH)).content(asked, None)
    marked = (Known(span.kind, record.value(span)) for span in record.spans)
    return replace(
        record,
        text=content.text,
        target=content.target,
        output=None,
        spans=(),
        known=tuple(dict.fromkeys((*record.known, *marked))),
        form=content.form,
        parts=content.parts,
        slots=content.slots,
        extra={},
    )
