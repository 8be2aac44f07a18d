"""What a table's columns turn out to hold, over all its rows."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from reticent.console import count
from reticent.records import Record
from reticent.tables.cells import column_key, is_plain, leaves
from reticent.tables.known import ByColumn
from reticent.tables.reading import Reading
from reticent.tables.tuning import rejected_column
from reticent.tables.values import is_readable

_PROSE = re.compile(r"[^\W\d_]{2}\S{0,9}\s+\S{1,40}\s+\S|[\u0e00-\u0eff\u3040-\u9fff]{6}")
_MOST_NAMED = 12


class Columns:
    """Finds `--known` columns without usable values, and columns of text that no record holds."""

    def __init__(self, known: Collection[str], ignored: Collection[str]) -> None:
        self._ignored = set(map(column_key, ignored))
        self._empty = dict.fromkeys(known)
        self._unreadable: Counter[tuple[str, str]] = Counter()
        self._first_place: dict[tuple[str, str], str] = {}
        self._kinds: dict[str, set[str]] = {}
        self._rows = 0
        self._same: dict[str, tuple[Any, int]] = {}
        self._unread: dict[str, bool] = {}

    def add_known(self, values: ByColumn, place: str) -> bool:
        """Return whether each of a row's values can be of its kind."""
        wrong = set()
        for column, own in values.items():
            if own:
                self._empty.pop(column, None)
                self._kinds.setdefault(column, set()).update(value.kind for value in own)
                wrong |= {(column, value.kind) for value in own if not is_readable(value)}
        for each in wrong:
            self._unreadable[each] += 1
            self._first_place.setdefault(each, place)
        return not wrong

    def add_rest(self, record: Record) -> None:
        """Take in the cells of a row that were not read."""
        self._rows += 1
        rejected = rejected_column(record)
        for name, cell in record.extra.items():
            if name == rejected:
                continue
            first, times = self._same.setdefault(name, (cell, 0))
            self._same[name] = first, times + (isinstance(cell, str | list | dict) and _equal(first, cell))
            if name not in self._unread and _has_other_text(cell, record):
                # A key of a JSON object may be a person's name.
                said = " ".join((record.text, record.target or "", *(each.value for each in record.known)))
                self._unread[name] = is_plain(name) or (
                    len(name) <= 40 and name not in said and "@" not in name
                )

    def conclude(self, reading: Reading) -> None:
        """Write down the findings. What is the same in every row, such as an instruction, is about nobody."""
        reading.empty_columns = [f"'{column}'" for column in self._empty]
        reading.known_kinds = {kind for own in self._kinds.values() for kind in own}
        reading.has_names = any("name" in own for column, own in self._kinds.items() if column != "known")
        varied = (name for name in self._unread if not self._same[name][1] == self._rows > 1)
        unread = [name for name in varied if column_key(name) not in self._ignored]
        named = [f"'{name}'" for name in unread if self._unread[name]][:_MOST_NAMED]
        reading.unread_columns = named + (
            [f"{len(unread) - len(named)} not named here"] if len(unread) > len(named) else []
        )
        for (column, kind), times in self._unreadable.items():
            reading.warnings.append(
                f"The column '{column}' holds something that is no {kind} in {count(times, 'record')}, "
                f"first at {self._first_place[column, kind]}. It is only looked for as it is written."
            )


def _equal(first: Any, cell: Any) -> bool:
    try:
        return bool(first == cell)
    except ValueError:  # An array inside it.
        return False


def _has_other_text(cell: Any, record: Record) -> bool:
    read = record.text, record.target or "", record.output or ""
    return any(
        isinstance(leaf, str) and _PROSE.search(leaf) and not any(leaf.strip() in text for text in read)
        for leaf in leaves(cell)
    )
