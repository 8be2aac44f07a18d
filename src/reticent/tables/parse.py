"""One row as a record."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from reticent.errors import flag
from reticent.records import Record
from reticent.tables.cells import (
    BadRowError,
    Cells,
    Uncomputed,
    as_key,
    as_objects,
    as_text,
    column_key,
    describe_columns,
    leaves,
)
from reticent.tables.forms import SEPARATOR, Content
from reticent.tables.known import ByColumn, PeopleTable, column_values
from reticent.tables.options import TableOptions
from reticent.tables.spans import Labels, first, parse_span
from reticent.tables.tuning import TUNING_COLUMNS, TuningRow, rejected_of
from reticent.tables.turns import is_chat
from reticent.tables.values import known_values

CONTENT_COLUMNS = ("text", *TUNING_COLUMNS)


@dataclass(frozen=True, repr=False)
class Parsed:
    """A record, and the column that each of its known values is from."""

    record: Record
    known: ByColumn
    joined: bool
    """False if `--known-file` has no row for it."""


class RowParser:
    """Turns the rows of one table into records."""

    def __init__(self, options: TableOptions, people: PeopleTable | None) -> None:
        self._options = options
        self._people = people
        self._labels = Labels()
        self._known = {column_key(name): kind for name, kind in options.known_columns().items()}
        named = {
            option: column_key(column)
            for option in TableOptions.model_fields
            if option.endswith("_column") and isinstance(column := getattr(options, option), str) and column
        }
        self._named = named
        given = (*named.values(), *self._known, *map(column_key, options.ignore_column))
        self._reserved = {column.split(".")[0] for column in given}
        self._unseen = {column: flag(option) for option, column in named.items() if column != "none"}
        self._unseen |= {name: "--known" for name in self._known if not people or name not in people.columns}
        self._columns: list[str] = []

    def parse(self, row: Any, fallback_id: str) -> Parsed:
        """The record in `row`; `BadRowError` says what is wrong with it."""
        if not isinstance(row, Mapping):
            raise BadRowError('a record must be a JSON object, such as {"text": "..."}')
        cells = Cells(row, self._options.max_depth)
        if self._unseen:
            self._columns = list(row)
            self._unseen = {name: option for name, option in self._unseen.items() if not cells.find(name)}
        content = self._content(cells)
        output = self._output(cells, content)
        size = sum(len(text.encode()) for text in (content.text, content.target, output) if text)
        if size > self._options.max_record_bytes:
            raise BadRowError(f"it has {size:,} bytes of text. Split it, or raise --max-record-bytes")
        record_id = as_key(self._take(cells, "id")) or fallback_id
        subject = as_key(self._take(cells, "subject"))
        items = as_objects(self._take(cells, "spans", "pii_spans", "annotations"), "spans", cells.max_depth)
        known = self._known_values(cells)
        theirs = self._people.lookup(record_id, subject) if self._people else {}
        for column, values in (theirs or {}).items():
            known.setdefault(column, []).extend(values)
        record = Record(
            record_id,
            content.text,
            content.target,
            output,
            subject,
            as_key(cells.take("split")),
            language_code(as_key(cells.take("language")) or self._options.language),
            tuple(parse_span(item, n, content, self._labels) for n, item in enumerate(items, 1)),
            tuple(dict.fromkeys(value for values in known.values() for value in values)),
            content.form,
            content.parts,
            {name: None if isinstance(cell, Uncomputed) else cell for name, cell in cells.left.items()},
            content.slots,
        )
        rejected_of(record)  # Its faults are this row's.
        return Parsed(record, known, theirs is not None)

    def missing_column(self) -> str | None:
        """What to say of a column that an option names and no row has had."""
        for column, option in self._unseen.items():
            return f"it has no column '{column}' ({option}).{describe_columns(column, self._columns)}"
        return None

    def _take(self, cells: Cells, role: str, *aliases: str) -> Any:
        named = self._named.get(f"{role}_column")
        return cells.take(named) if named else cells.take(role, *aliases)

    def _output(self, cells: Cells, content: Content) -> str | None:
        named = self._named.get("output_column")
        if not named and content.slots and content.slots[-1].column == "output":
            return None  # It is the target.
        return _text_of(self._take(cells, "output"), named)

    def _content(self, cells: Cells) -> Content:
        named = self._named.get("text_column")
        target = self._named.get("target_column", "target")
        column = cells.find(named) if named else cells.find(*CONTENT_COLUMNS)
        if column is None:
            raise BadRowError(
                f"it has no column '{named or 'text'}'.{describe_columns(named or 'text', cells.row)} "
                "Name the column of the text with --text-column"
            )
        if column == (named or "text") and not is_chat(cells.peek(column)):
            return Content("plain", _text_of(cells.take(column), named) or "", as_text(cells.take(target)))
        return TuningRow(cells, self._reserved).content(column, target)

    def _known_values(self, cells: Cells) -> ByColumn:
        values: ByColumn = {}
        for number, item in enumerate(as_objects(cells.take("known"), "known", cells.max_depth), 1):
            label = as_key(first(item, "kind", "label", "type"))
            if label is None or "value" not in item:
                raise BadRowError(f"known value {number} needs a 'kind' and a 'value'")
            values.setdefault("known", []).extend(known_values(item["value"], self._labels.kind(label)))
        return values | column_values(cells, self._known)


def _text_of(cell: Any, column: str | None) -> str | None:
    """A path with * leads to several texts."""
    if column and "*" in column and isinstance(cell, list):
        return SEPARATOR.join(filter(None, map(as_text, leaves(cell)))) or None
    return as_text(cell)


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
