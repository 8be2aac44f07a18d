"""Reading one cell as its author meant it."""

import ast
import datetime
import json
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

from reticent.errors import suggest

RawRow: TypeAlias = dict[str, Any]
"""A row of a user's table, or an object in one of its cells. Its columns are the user's to choose."""

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]{0,39}|[A-Z]+(_[A-Z0-9]+)+")


class BadRowError(Exception):
    """What is wrong with one row. The reader adds the file and the place."""


def column_key(name: object) -> str:
    """A column name without its case, padding and choice of separator."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().strip("\ufeff").casefold())


def describe_columns(wanted: str, columns: Iterable[object]) -> str:
    """Say which columns there are. A table without a header has data there, so show only plain names."""
    names = [str(column) for column in columns]
    shown = [name for name in names if _PLAIN_NAME.fullmatch(name)][:12]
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
        return json.dumps(cell, ensure_ascii=False, default=str)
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
        cell = _parse_list(cell, max_depth) if cell.strip() else None
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return []
    if isinstance(cell, dict | str) or not isinstance(cell, Iterable):
        raise BadRowError(f"'{column}' must be a JSON list of objects")
    items = list(cell)
    if not all(isinstance(item, dict) for item in items):
        raise BadRowError(f"every item of '{column}' must be a JSON object")
    return items


def _parse_list(text: str, max_depth: int) -> Any:
    try:
        return parse_json(text, max_depth)
    except ValueError:
        try:
            return ast.literal_eval(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return text
