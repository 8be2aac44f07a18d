"""Reading one cell as its author meant it."""

import ast
import datetime
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

from reticent.errors import suggest

RawRow: TypeAlias = dict[str, Any]
"""A row of a user's table, or an object in one of its cells. Its columns are the user's to choose."""

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]{0,39}|[A-Z]+(_[A-Z0-9]+)+")


class BadRowError(Exception):
    """What is wrong with one row. The reader adds the file and the place."""


class Uncomputed:
    """A spreadsheet's formula whose value was never saved."""


def column_key(name: object) -> str:
    """A column name without its case, padding and choice of separator."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().strip("\ufeff").casefold())


def is_plain(name: str) -> bool:
    """Whether a column's name is spelled as programmers do, and so is no person's."""
    return bool(_PLAIN_NAME.fullmatch(name))


def describe_columns(wanted: str, columns: Iterable[object]) -> str:
    """Say which columns there are. A table without a header has data there, so show only plain names."""
    names = [str(column) for column in columns]
    shown = [name for name in names if is_plain(name)][:12]
    if not shown:
        return suggest(wanted, names)
    rest = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
    return f"{suggest(wanted, names)} It has {', '.join(shown)}{rest}."


def as_text(cell: Any) -> str | None:
    """A cell as text, or None for an empty one. A spreadsheet's 68.0 is "68"."""
    if isinstance(cell, str):
        if not cell.isascii():
            try:
                cell.encode()
            except UnicodeEncodeError:
                raise BadRowError("it holds half of a UTF-16 character. Export the file again") from None
        return cell or None
    if cell is None:
        return None
    if isinstance(cell, float | Decimal):
        if math.isnan(cell):
            return None
        return str(int(cell)) if math.isfinite(cell) and cell == int(cell) else str(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            raise BadRowError("a cell holds bytes that are not UTF-8. Store it as text") from None
    if isinstance(cell, dict | list):
        return as_text(json.dumps(cell, ensure_ascii=False, default=str))
    if isinstance(cell, Uncomputed):
        raise BadRowError(
            "a cell holds a formula without its value. Open the workbook in a spreadsheet program, and save it"
        )
    return str(cell)


def as_key(cell: Any) -> str | None:
    """An id, a subject or a split: text without padding."""
    text = (as_text(cell) or "").strip()
    return (text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text) or None


def parse_json(text: str, max_depth: int) -> Any:
    """`json.loads` with a limit on nesting."""
    if text.count("[") + text.count("{") > max_depth:
        depth = 0
        for token in _STRING_OR_BRACKET.findall(text):
            depth += (token in "[{") - (token in "]}")
            if depth > max_depth:
                raise BadRowError(f"its JSON is nested deeper than {max_depth}. Raise --max-depth")
    return json.loads(text, strict=False)


def as_objects(cell: Any, column: str, max_depth: int) -> list[RawRow]:
    """A list of objects, which a flat file stores as JSON, or as pandas writes a Python list."""
    if isinstance(cell, str):
        cell = parse_nested(cell, max_depth) if cell.strip() else None
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return []
    if isinstance(cell, dict | str) or not isinstance(cell, Iterable):
        raise BadRowError(f"'{column}' must be a JSON list of objects")
    items = list(cell)
    if not all(isinstance(item, dict) for item in items):
        raise BadRowError(f"every item of '{column}' must be a JSON object")
    return items


def parse_nested(text: str, max_depth: int) -> Any:
    """What a flat file stores as JSON or as Python writes it. Any other text stays as it is."""
    try:
        return parse_json(text, max_depth)
    except ValueError:
        try:
            return ast.literal_eval(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return text


def leaves(cell: Any) -> Iterator[Any]:
    """A cell, or all the plain values that are nested in it."""
    if isinstance(cell, Mapping | list | tuple):
        for each in cell.values() if isinstance(cell, Mapping) else cell:
            yield from leaves(each)
    elif cell is not None:
        yield cell


@lru_cache(maxsize=256)
def _names_by_key(names: tuple[str, ...]) -> dict[str, str]:
    return {column_key(name): name for name in names} | {name: name for name in names}


class Cells:
    """A row whose cells are taken one by one, so that what is left passes through.

    A name that no column has may be a path into nested JSON, in which * stands for all items of a list.
    """

    def __init__(self, row: Mapping[str, Any], max_depth: int) -> None:
        self.row, self.max_depth = row, max_depth
        self._names = _names_by_key(tuple(row))
        self.left = dict(row)

    def find(self, *columns: str) -> str | None:
        """The first of `columns` that the row has."""
        for column in columns:
            if column in self._names or ("." in column and self._pluck(self.row, column.split("."))[0]):
                return column
        return None

    def peek(self, column: str) -> Any:
        """A cell, or None."""
        if column in self._names:
            return _plain(self.row[self._names[column]])
        found = self._pluck(self.row, column.split("."))[0] if "." in column else []
        return found[0] if len(found) == 1 else [each for each in found if each is not None] or None

    def take(self, *columns: str) -> Any:
        """The first of `columns` that the row has, which then does not pass through."""
        column = self.find(*columns)
        if column is None:
            return None
        if column in self._names:
            self.left.pop(self._names[column], None)
        else:
            self.left = self._pluck(self.left, column.split("."))[1]
        return self.peek(column)

    def _pluck(self, cell: Any, path: list[str]) -> tuple[list[Any], Any]:
        """What stands at the end of a path, and a copy of the cell with null in its place."""
        if not path:
            return [_plain(cell)], None
        nested = parse_nested(cell, self.max_depth) if isinstance(cell, str) else _plain(cell)
        step, rest = path[0], path[1:]
        keys: list[Any] = []
        if isinstance(nested, Mapping):
            keys = [key for key in nested if column_key(key) == step]
        elif isinstance(nested, list):
            keys = [at for at in range(len(nested)) if step in ("*", str(at), f"_{len(nested) - at}")]
        if not keys:
            return [], cell
        found: list[Any] = []
        copy: Any = dict(nested) if isinstance(nested, Mapping) else list(nested)
        for key in keys:
            own, copy[key] = self._pluck(nested[key], rest)
            found += own
        return found, copy


def _plain(cell: Any) -> Any:
    """pandas holds the lists of a Parquet file as arrays."""
    return cell.tolist() if hasattr(cell, "tolist") else cell
