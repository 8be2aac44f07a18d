"""Known values: from a row's own columns, and from a separate table of people."""

import datetime
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from reticent.console import count, log
from reticent.errors import InputError
from reticent.kinds import kind_of
from reticent.records import Known
from reticent.tables.cells import BadRowError, as_key, column_key, describe_columns
from reticent.tables.options import TableOptions
from reticent.tables.rows import file_rows

# Case matters: Na, Nan and Null are names.
_BLANKS = frozenset({"N/A", "n/a", "NA", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "-", "?"})


_SPREADSHEET_DAY_0 = datetime.date(1899, 12, 30)


def known_values(cell: Any, kind: str) -> Iterator[Known]:
    """The values in one cell. An empty cell has none."""
    for item in cell if isinstance(cell, list | tuple) else [cell]:
        value = as_key(item)
        if value is None or value in _BLANKS:
            continue
        yield Known(kind, value if kind == "secret" else _as_meant(value, kind))


def _as_meant(value: str, kind: str) -> str:
    """Undo what a spreadsheet does to numbers and dates."""
    if scientific := re.fullmatch(r"\d[.,](\d{1,30})[Ee]\+(\d{1,2})", value):
        if int(scientific[2]) > len(scientific[1]):
            raise BadRowError(f"a spreadsheet rounded its {kind} to the form 1.2E+11. Export it as text")
        value = str(int(Decimal(value.replace(",", "."))))
    if kind == "date" and re.fullmatch(r"[1-6]\d{4}(?:\.\d+)?", value):
        return (_SPREADSHEET_DAY_0 + datetime.timedelta(int(value[:5]))).isoformat()
    return value


class PeopleTable:
    """The table of `--known-file`, by the id or the subject of the records that it describes."""

    def __init__(self, path: Path, options: TableOptions) -> None:
        self.path = path
        self._values: dict[str, list[Known]] = {}
        self._joined = self._missed = 0
        subject, record_id = options.subject_column or "subject", options.id_column or "id"
        rows = []
        for place, row in file_rows(path, options, [subject, record_id, *options.known_columns()]):
            if not isinstance(row, Mapping):
                raise InputError(f"{path}, {place}: a row must be a JSON object.")
            rows.append((place, {column_key(name): cell for name, cell in row.items()}))
        names = list(dict.fromkeys(name for _, row in rows for name in row))
        key = next((name for name in map(column_key, (subject, record_id, "id")) if name in names), None)
        if key is None:
            raise InputError(
                f"{path} has no column '{record_id}' or '{subject}' to join on."
                f"{describe_columns(record_id, names)} Name it with --id-column or --subject-column."
            )
        self._on_subject = key == column_key(subject)
        self._on_id = key == column_key(record_id)
        self.columns = self._choose_columns(options, [name for name in names if name != key], names)
        for place, row in rows:
            try:
                found = [v for name, kind in self.columns.items() for v in known_values(row.get(name), kind)]
                self._values.setdefault(as_key(row.get(key)) or "", []).extend(found)
            except BadRowError as error:
                raise InputError(f"{path}, {place}: {error}.") from None

    def _choose_columns(self, options: TableOptions, others: list[str], names: list[str]) -> dict[str, str]:
        given = {column_key(name): kind for name, kind in options.known_columns().items()}
        if given:
            columns = {name: kind for name, kind in given.items() if name in names}
        else:
            columns = {name: kind for name in others if (kind := kind_of(name))}
            log.info("%s: using %s.", self.path, ", ".join(f"{n} as {k}" for n, k in columns.items()) or "-")
            if unused := [name for name in others if name not in columns]:
                log.warning("%s: %s not used. Name them with --known.", self.path, count(len(unused), "column"))
        if not columns:
            raise InputError(
                f"{self.path} has no column of known values.{describe_columns(next(iter(given), ''), names)}"
                " Name them with --known COLUMN=KIND."
            )
        return columns

    def lookup(self, record_id: str, subject: str | None) -> list[Known]:
        """The values of one record's person."""
        keys = [subject] if self._on_subject else [record_id, subject] if self._on_id else [subject, record_id]
        values = next((self._values[key] for key in keys if key and key in self._values), None)
        self._joined += values is not None
        self._missed += values is None
        return values or []

    def report_misses(self, source: str) -> None:
        """A join that found nothing would make every record look free of PII."""
        if not self._joined:
            raise InputError(
                f"No id in {self.path} matches a record of {source}. "
                "Name the column that they share with --id-column or --subject-column."
            )
        if self._missed:
            log.warning("%s: %s without a row in %s.", source, count(self._missed, "record"), self.path)
