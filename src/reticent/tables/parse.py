"""One row as a record."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from reticent.errors import flag
from reticent.records import Known, Record
from reticent.tables.cells import BadRowError, as_key, as_objects, as_text, column_key, describe_columns
from reticent.tables.forms import Content, from_instruction, from_messages
from reticent.tables.known import PeopleTable, known_values
from reticent.tables.options import TableOptions
from reticent.tables.spans import Labels, first, parse_span

CONTENT_COLUMNS = ("text", "messages", "conversations", "prompt", "instruction")


@lru_cache(maxsize=256)
def _names_by_key(names: tuple[str, ...]) -> dict[str, str]:
    return {column_key(name): name for name in names} | {name: name for name in names}


class _Cells:
    """A row whose cells are taken one by one, so that what is left passes through."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        self._row = row
        self._names = _names_by_key(tuple(row))
        self.left = dict(row)

    def find(self, *columns: str) -> str | None:
        return next((self._names[column] for column in columns if column in self._names), None)

    def take(self, *columns: str) -> Any:
        name = self.find(*columns)
        if name is None:
            return None
        self.left.pop(name, None)
        return self._row[name]


class RowParser:
    """Turns the rows of one table into records."""

    def __init__(self, source: str, options: TableOptions, people: PeopleTable | None) -> None:
        self._options = options
        self._people = people
        self._labels = Labels(source)
        self._known = {column_key(name): kind for name, kind in options.known_columns().items()}
        named = {
            option: column_key(column)
            for option in TableOptions.model_fields
            if option.endswith("_column") and (column := getattr(options, option))
        }
        self._named = named
        self._unseen = {column: flag(option) for option, column in named.items() if column != "none"}
        self._unseen |= {name: "--known" for name in self._known if not people or name not in people.columns}
        self._columns: list[str] = []

    def parse(self, row: Any, fallback_id: str) -> Record:
        """The record in `row`; `BadRowError` says what is wrong with it."""
        if not isinstance(row, Mapping):
            raise BadRowError('a record must be a JSON object, such as {"text": "..."}')
        cells = _Cells(row)
        if self._unseen:
            self._columns = list(row)
            self._unseen = {name: option for name, option in self._unseen.items() if not cells.find(name)}
        content = self._content(cells, row)
        output = as_text(self._take(cells, "output")) if self._has_output(content) else None
        size = sum(len(text.encode()) for text in (content.text, content.target, output) if text)
        if size > self._options.max_record_bytes:
            raise BadRowError(f"it has {size:,} bytes of text. Split it, or raise --max-record-bytes")
        record_id = as_key(self._take(cells, "id")) or fallback_id
        subject = as_key(self._take(cells, "subject"))
        items = as_objects(self._take(cells, "spans", "pii_spans", "annotations"), "spans", self._depth)
        return Record(
            record_id,
            content.text,
            content.target,
            output,
            subject,
            as_key(cells.take("split")),
            language_code(as_key(cells.take("language")) or self._options.language),
            tuple(parse_span(item, n, content, self._labels) for n, item in enumerate(items, 1)),
            tuple(dict.fromkeys(self._known_values(cells, record_id, subject))),
            content.form,
            content.parts,
            cells.left,
        )

    def missing_column(self) -> str | None:
        """What to say of a column that an option names and no row has had."""
        for column, option in self._unseen.items():
            return f"it has no column '{column}' ({option}).{describe_columns(column, self._columns)}"
        return None

    @property
    def _depth(self) -> int:
        return self._options.max_depth

    def _take(self, cells: _Cells, role: str, *aliases: str) -> Any:
        named = self._named.get(f"{role}_column")
        return cells.take(named) if named else cells.take(role, *aliases)

    def _has_output(self, content: Content) -> bool:
        return content.form != "instruction" or "output_column" in self._named

    def _content(self, cells: _Cells, row: Mapping[str, Any]) -> Content:
        named = self._named.get("text_column")
        target = as_text(self._take(cells, "target"))
        if cells.find(named or "text"):
            return Content("plain", as_text(self._take(cells, "text")) or "", target)
        if not named and cells.find("messages", "conversations"):
            return from_messages(as_objects(cells.take("messages", "conversations"), "messages", self._depth))
        if not named and cells.find("instruction"):
            instruction, given, output = (as_text(cells.take(c)) for c in ("instruction", "input", "output"))
            return from_instruction(instruction, given, target or output)
        if not named and cells.find("prompt"):
            prompt, completion = cells.take("prompt"), cells.take("completion")
            if isinstance(prompt, list):
                both = as_objects(prompt, "prompt", self._depth), as_objects(completion, "completion", 8)
                return from_messages([*both[0], *both[1]])
            return Content("completion", as_text(prompt) or "", target or as_text(completion))
        raise BadRowError(
            f"it has no column '{named or 'text'}'.{describe_columns(named or 'text', row)} "
            "Name the column of the text with --text-column"
        )

    def _known_values(self, cells: _Cells, record_id: str, subject: str | None) -> list[Known]:
        values: list[Known] = []
        for number, item in enumerate(as_objects(cells.take("known"), "known", self._depth), 1):
            label = as_key(first(item, "kind", "label", "type"))
            if label is None or "value" not in item:
                raise BadRowError(f"known value {number} needs a 'kind' and a 'value'")
            values += known_values(item["value"], self._labels.kind(label))
        for column, kind in self._known.items():
            values += known_values(cells.take(column), kind)
        if self._people:
            values += self._people.lookup(record_id, subject)
        return values


@lru_cache(maxsize=256)
def language_code(stated: str | None) -> str | None:
    """ "de" for "de-AT", "deu" and "German". What names no language at all is "und", undetermined."""
    if not stated:
        return None
    name = re.split(r"[-_ ]", stated.lower())[0]
    if re.fullmatch(r"[a-z]{2}", name):
        return name
    import langcodes

    try:
        # Gretel's corpus has "France" for French.
        found = (
            langcodes.get(name)
            if re.fullmatch(r"[a-z]{3}", name)
            else langcodes.find(name.replace("france", "french"))
        )
    except LookupError:
        return "und"
    return found.language or "und"
