"""Files and frames as a stream of rows, each with the place that an error should name."""

import csv
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from reticent.errors import InputError, suggest
from reticent.tables.brat import folder_rows
from reticent.tables.cells import BadRowError, column_key, parse_json
from reticent.tables.encoding import open_text
from reticent.tables.options import TableOptions

Row = tuple[str, Mapping[str, Any]]

_HEADER_SEARCH_ROWS = 20
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class _File:
    path: Path
    options: TableOptions
    header_names: frozenset[str]
    """The header is the first row that holds one of these; a title may stand above it."""


def file_rows(path: Path, options: TableOptions, header_names: Iterable[str]) -> Iterator[Row]:
    """The rows of a file or a folder, in the format that its name says."""
    if not path.exists():
        siblings = (other.name for other in path.parent.iterdir()) if path.parent.is_dir() else ()
        hint = suggest(path.name, (name for name in siblings if Path(name).suffix == path.suffix != ".txt"))
        raise InputError(f"{path}: there is no such file.{hint or ' Check the path.'}")
    try:
        if path.is_dir():
            yield from folder_rows(path, options)
            return
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix not in _READERS:
            raise InputError(f"{path}: cannot read this type of file. Use one of {', '.join(_READERS)}.")
        yield from _READERS[suffix](_File(path, options, frozenset(map(column_key, header_names))))
    except UnicodeError:
        raise InputError(f"{path}: cannot decode it. Save it as UTF-8, or pass --encoding.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise InputError(f"{path}: cannot read it ({cause}). Check the file and its permissions.") from None


def memory_rows(data: Any) -> Iterator[Row]:
    """The rows of a pandas or polars frame, a Hugging Face data set, or any iterable of mappings."""
    if hasattr(data, "iter_rows"):
        data = data.iter_rows(named=True)
    elif hasattr(data, "notna"):
        data = data.astype(object).where(data.notna(), None).to_dict("records")
    elif hasattr(data, "to_pylist"):
        data = data.to_pylist()
    elif isinstance(data, Mapping) and all(_is_table(rows) for rows in data.values()):
        data = ({"split": split, **row} for split, rows in data.items() for row in rows)
    if not _is_table(data):
        raise InputError("The data must be a path, a data frame, a data set or a list of records.")
    for number, row in enumerate(data, 1):
        yield f"record {number}", row


def _is_table(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _decode(text: str, file: _File, line: int) -> Any:
    try:
        return parse_json(text, file.options.max_depth)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.path}, line {line + error.lineno - 1}: this is not valid JSON ({error.msg}, "
            f"column {error.colno}). Repair the line, or export the file again."
        ) from None
    except ValueError:
        raise InputError(f"{file.path}, line {line}: a number is too long. Put it in quotes.") from None
    except BadRowError as error:
        raise InputError(f"{file.path}, line {line}: {error}.") from None


def _json_lines(file: _File) -> Iterator[Row]:
    with open_text(file.path, file.options.encoding) as lines:
        for number, line in enumerate(lines, 1):
            if content := line.lstrip("\ufeff").strip():
                yield f"line {number}", _decode(content, file, number)


def _json(file: _File) -> Iterator[Row]:
    with open_text(file.path, file.options.encoding) as stream:
        first = stream.readline()
        rest = stream.read()
    if first.rstrip().endswith("}") and rest.lstrip().startswith("{"):
        yield from _json_lines(file)  # `datasets` writes JSON Lines under this name.
        return
    data = _decode(first + rest, file, 1)
    if isinstance(data, dict):
        lists = {key: rows for key, rows in data.items() if isinstance(rows, list)}
        if file.header_names & set(map(column_key, data)):
            data = [data]
        elif all(isinstance(row, dict) for row in data.values()):
            data = [{"id": key, **row} for key, row in data.items()]
        elif len(lists) == 1:
            (data,) = lists.values()
        elif "train" in lists and all(isinstance(row, dict) for rows in lists.values() for row in rows):
            data = lists
    if not isinstance(data, list) and not (isinstance(data, dict) and all(map(_is_table, data.values()))):
        raise InputError(f'{file.path}: expected a JSON list of records, such as [{{"text": "..."}}].')
    yield from memory_rows(data)


def _delimited(file: _File) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    with open_text(file.path, file.options.encoding) as stream:
        head = list(islice(stream, _HEADER_SEARCH_ROWS))
        start, delimiter = _find_header(head, file.header_names)
        reader = csv.reader(chain(head[start:], stream), delimiter=delimiter, strict=True)

        def numbered() -> Iterator[tuple[str, list[str]]]:
            line = start + 1
            try:
                for cells in reader:
                    yield f"line {line}", cells
                    line = start + reader.line_num + 1
            except csv.Error:
                raise InputError(
                    f"{file.path}, line {line}: a quotation mark is not closed, or stands alone inside a "
                    'quoted cell. Write it as "", or export the file again.'
                ) from None

        yield from _grid_rows(numbered(), file)


def _find_header(lines: list[str], names: frozenset[str]) -> tuple[int, str]:
    """The line and delimiter that give the most expected columns, and among those the most cells."""

    def fit(candidate: tuple[int, str]) -> tuple[int, int]:
        cells = next(csv.reader([lines[candidate[0]].rstrip("\r\n")], delimiter=candidate[1]), [])
        expected = len(names.intersection(map(column_key, cells)))
        return expected, len(cells) if expected or candidate[0] == 0 else 0

    candidates = [(line, delimiter) for line in range(len(lines)) for delimiter in _DELIMITERS]
    return max(candidates, key=fit, default=(0, ","))


def _grid_rows(grid: Iterable[tuple[str, Sequence[Any]]], file: _File) -> Iterator[Row]:
    header: list[str] = []
    for place, cells in grid:
        filled = [cell is not None and str(cell).strip() != "" for cell in cells]
        if not any(filled):
            continue
        if not header:
            header = [str(cell).strip() if full else "" for cell, full in zip(cells, filled, strict=True)]
            keys = [column_key(name) for name in header if name]
            if len(set(keys)) < len(keys):
                raise InputError(f"{file.path}, {place}: two columns have the same name. Rename one.")
        elif any(filled[len(header) :]):
            raise InputError(
                f"{file.path}, {place}: it has {len(cells)} cells and the header has {len(header)}. "
                "Put quotation marks around cells that hold the delimiter."
            )
        elif [str(cell).strip() for cell in cells] != header:  # Joined exports repeat their header.
            padded = chain(cells, [None] * len(header))
            yield place, {name: cell for name, cell in zip(header, padded, strict=False) if name}


def _xlsx(file: _File) -> Iterator[Row]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(file.path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(f"{file.path}: this is not an xlsx workbook. Save it again.") from None
    try:
        tables = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some writers state a wrong size, which would hide rows.
            for number, cells in enumerate(islice(sheet.values, _HEADER_SEARCH_ROWS), 1):
                if file.header_names.intersection(map(column_key, cells)):
                    tables.append((sheet, number))
                    break
        if len(tables) > 1:
            raise InputError(f"{file.path}: {len(tables)} sheets hold records. Save one sheet to a file.")
        sheet, start = tables[0] if tables else (book.worksheets[0], 1)
        grid = islice(enumerate(sheet.values, 1), start - 1, None)
        yield from _grid_rows(((f"row {number}", cells) for number, cells in grid), file)
    finally:
        book.close()


def _parquet(file: _File) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(file.path).iter_batches(1024)
        yield from memory_rows(row for batch in batches for row in batch.to_pylist())
    except pyarrow.ArrowException:
        raise InputError(f"{file.path}: this is not a whole Parquet file. Export it again.") from None


_READERS: dict[str, Callable[[_File], Iterator[Row]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".parquet": _parquet,
    ".xlsx": _xlsx,
}
