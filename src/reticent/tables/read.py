"""Reading records from wherever they are."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from reticent.errors import InputError
from reticent.records import Record
from reticent.tables.cells import BadRowError
from reticent.tables.hub import hub_rows, is_hub_name
from reticent.tables.known import PeopleTable
from reticent.tables.options import TableOptions
from reticent.tables.parse import CONTENT_COLUMNS, RowParser
from reticent.tables.rows import file_rows, memory_rows
from reticent.tables.write import record_row


class _PandasFrame(Protocol):
    def notna(self) -> Any: ...


class _PolarsFrame(Protocol):
    def iter_rows(self) -> Any: ...


class _ArrowTable(Protocol):
    def to_pylist(self) -> Any: ...


_Rows: TypeAlias = Iterable[Record | Mapping[str, Any]]
Data: TypeAlias = (
    str | os.PathLike[str] | _Rows | Mapping[Any, _Rows] | _PandasFrame | _PolarsFrame | _ArrowTable
)
"""A path; records or mappings, such as a Hugging Face data set, alone or by split; a frame or an Arrow table."""


def path_of(data: Data) -> Path | None:
    """The path, if that is what `data` is."""
    return Path(data).expanduser() if isinstance(data, str | os.PathLike) else None


def canary_path(records: Path) -> Path:
    """Where the canaries of a planted file are listed, with their twins."""
    return records.with_name(f"{records.stem}.canaries.jsonl")


def read_records(data: Data, options: TableOptions, *, id_prefix: str = "") -> Iterator[Record]:
    """Stream the records of `data`. Those without an id get `id_prefix` and their number.

    Some faults show only at the end of a file, so read it all before you trust any of it.
    """
    path = path_of(data)
    source = str(path or "the data")
    people = PeopleTable(options.known_file, options) if options.known_file else None
    parser = RowParser(source, options, people)
    header_names = [options.text_column] if options.text_column else CONTENT_COLUMNS
    ids: set[str] = set()
    if path and is_hub_name(path):
        rows = hub_rows(path.as_posix())
    else:
        rows = file_rows(path, options, header_names) if path else memory_rows(data)
    for number, (place, given) in enumerate(rows, 1):
        if number > options.max_records:
            raise InputError(f"{source} has over {options.max_records:,} records. Raise --max-records.")
        row = record_row(given) if isinstance(given, Record) else given
        try:
            record = parser.parse(row, f"{id_prefix}{number}")
            if record.id in ids:
                raise BadRowError(
                    "an earlier record has the same id. If the column names people, pass it as "
                    "--subject-column; to number the records instead, pass --id-column none"
                )
        except BadRowError as error:
            raise InputError(f"{source}, {place}{_shown_id(row, options)}: {error}.") from None
        ids.add(record.id)
        yield record
    if not ids:
        raise EmptyDataError(f"{source} holds no records. Check that it is the right file.")
    if problem := parser.missing_column():
        raise InputError(f"{source}: {problem}")
    if people:
        people.report_misses(source)


class EmptyDataError(InputError):
    """A table without a single record."""


def _shown_id(row: Any, options: TableOptions) -> str:
    """The row's id for an error message, unless it repeats something that the row says, as a name would."""
    column = options.id_column or "id"
    record_id = str(row.get(column) or "") if isinstance(row, Mapping) else ""
    if not re.fullmatch(r"[\w.:/-]{1,60}", record_id):
        return ""
    rest = " ".join(str(cell) for name, cell in row.items() if name != column and "span" not in str(name))
    words = re.findall(r"[^\W\d_]{3,}|\d{5,}", record_id)
    return "" if any(word.title() in rest or word.upper() in rest for word in words) else f" (id {record_id})"
