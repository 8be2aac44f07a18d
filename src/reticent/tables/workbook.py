"""The one sheet of an xlsx workbook that holds the records, as people see it."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from reticent.console import count
from reticent.errors import InputError
from reticent.tables.cells import BadRowError, Uncomputed, column_key
from reticent.tables.documents import require_small
from reticent.tables.options import TableOptions
from reticent.tables.reading import Reading

HEADER_SEARCH_ROWS = 20


def sheet_rows(
    path: Path, header_names: Collection[str], options: TableOptions, reading: Reading
) -> Iterator[tuple[str, list[Any]]]:
    """The rows from the header on, each with its place."""
    import openpyxl

    try:
        require_small(str(path), options)
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        try:
            sheet, start = _find_table(path, book, header_names)
            yield from _rows(path, sheet, start)
            if others := sum(each is not sheet and any(map(any, each.values)) for each in book.worksheets):
                reading.warnings.append(f"{count(others, 'other sheet')} of the workbook went unread.")
        finally:
            book.close()
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(
            f"{path}: this is not an xlsx workbook, or it has a password. Save it again."
        ) from None
    except BadRowError as error:
        raise InputError(f"{path}: {error}.") from None


def _find_table(path: Path, book: Any, header_names: Collection[str]) -> tuple[Any, int]:
    tables = []
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some writers state a wrong size, which would hide rows.
        for number, cells in enumerate(islice(sheet.values, HEADER_SEARCH_ROWS), 1):
            if any(column_key(cell) in header_names for cell in cells):
                tables.append((sheet, number))
                break
    if len(tables) > 1:
        raise InputError(f"{path}: {len(tables)} sheets hold records. Save one sheet to a file.")
    return tables[0] if tables else (book.worksheets[0], 1)


def _rows(path: Path, sheet: Any, start: int) -> Iterator[tuple[str, list[Any]]]:
    merged, uncomputed = _layout(path, sheet)
    above: dict[int, tuple[Any, int]] = {}
    for number, values in islice(enumerate(sheet.values, 1), start - 1, None):
        own = {column: cell for column, cell in enumerate(values) if cell is not None}
        own |= dict.fromkeys(uncomputed.get(number, ()), Uncomputed())
        if own:
            own |= {column: cell for column, (cell, last) in above.items() if number <= last}
        above |= {column: (own.get(column), last) for column, last in merged.get(number, ())}
        yield f"row {number}", [own.get(column) for column in range(max(own, default=-1) + 1)]


def _layout(path: Path, sheet: Any) -> tuple[dict[int, list[tuple[int, int]]], dict[int, list[int]]]:
    """By row: the cells merged downwards, with their last row, and the formulas without a value.

    openpyxl gives neither unless it holds the whole workbook in memory, twice.
    """
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    merged, uncomputed = defaultdict(list), defaultdict(list)
    with zipfile.ZipFile(path) as archive, archive.open(sheet._worksheet_path) as source:
        books = [name for name in archive.namelist() if name.endswith("/workbook.xml")]
        # XlsxWriter, which pandas and polars use, saves 0 for every formula and asks for them to be computed.
        stale = any(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(name)) for name in books)
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                column, first, _, last = range_boundaries(element.attrib["ref"])
                merged[first].append((column - 1, last))
            elif tag == "c" and len(element) and element.find("{*}f") is not None and "r" in element.attrib:
                value = element.findtext("{*}v")
                if (stale and value == "0") or (not value and element.get("t") not in ("str", "inlineStr")):
                    row, column = coordinate_to_tuple(element.attrib["r"])
                    uncomputed[row].append(column - 1)
            elif tag == "row":
                element.clear()
    return merged, uncomputed
