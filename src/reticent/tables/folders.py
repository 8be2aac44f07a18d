"""Documents as rows, alone or in a folder. Messages give a file's position, since its name is often a person's."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from reticent.console import count
from reticent.errors import InputError
from reticent.tables.brat import parse_annotations
from reticent.tables.cells import BadRowError, RawRow
from reticent.tables.documents import MEDIA_TYPES, read_document, require_size
from reticent.tables.encoding import open_text
from reticent.tables.fhir import fhir_rows
from reticent.tables.options import TableOptions
from reticent.tables.reading import Reading

JsonRows = Callable[[Path, str], Iterable[tuple[str, Any]]]
"""From a JSON file and what to call it, to its values and their places."""

_CLUTTER = re.compile(
    r"\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|(?:annotation|visual|tools|kb_shortcuts)\.conf", re.I
)
_PEEK = 1 << 16


def folder_rows(
    folder: Path, options: TableOptions, reading: Reading, json_rows: JsonRows
) -> Iterator[tuple[str, RawRow]]:
    """One row for each document, and those of the FHIR files. Any other file is counted."""
    paths = sorted(
        path
        for path in folder.rglob("*")
        if (path.is_symlink() or not path.is_dir())
        and not any(map(_CLUTTER.fullmatch, path.relative_to(folder).parts))
        and not (path.suffix == ".ann" and path.with_suffix(".txt").exists())
    )
    resources: list[tuple[str, Any]] = []
    unread: Counter[str] = Counter()
    for number, path in enumerate(paths, 1):
        place, suffix = f"file {number} in sorted order", path.suffix.lower()
        if suffix in MEDIA_TYPES:
            name = path.relative_to(folder)
            row = document_row(path, f"{folder}, {place}", place, options, reading)
            yield place, {"id": (name.with_suffix("") if suffix == ".txt" else name).as_posix(), **row}
        elif _is_fhir_file(path):
            resources += ((f"{place}, {inner}", row) for inner, row in json_rows(path, f"{folder}, {place}"))
        else:
            unread[
                suffix if re.fullmatch(r"\.[a-z\d]{1,4}|\.jsonl|\.ndjson|\.parquet", suffix) else "other"
            ] += 1
    if unread.total() == len(paths):
        raise InputError(
            f"{folder}: this folder holds no {', '.join(MEDIA_TYPES)} or FHIR files. Pass a table by its own name."
        )
    yield from fhir_rows(resources, str(folder), options, reading) if resources else ()
    reading.unread_files = unread.total()
    if unread:
        kinds = ", ".join(f"{times:,} {suffix}" for suffix, times in unread.most_common())
        reading.warnings.append(
            f"{unread.total():,} of the folder's {count(len(paths), 'file')} went unread ({kinds}). "
            f"Only {', '.join(MEDIA_TYPES)} and FHIR files are read."
        )


def document_row(path: Path, shown: str, place: str, options: TableOptions, reading: Reading) -> RawRow:
    """The columns of one file, which errors call `shown`."""
    try:
        require_size(path.stat().st_size, options)
        document = None
        if path.suffix.lower() != ".txt":
            document = read_document(path.read_bytes(), MEDIA_TYPES[path.suffix.lower()], options)
        if document is None:
            return _text_row(path, None if shown == str(path) else shown, options)
    except BadRowError as error:
        raise InputError(f"{shown}: {error}.") from None
    except UnicodeError:
        raise InputError(f"{shown}: cannot decode it. Save it as UTF-8, or pass --encoding.") from None
    except OSError as error:
        raise InputError(f"{shown}: cannot read it ({error.strerror}). Check its permissions.") from None
    if not document.whole:
        reading.partly_read.add(place)
    return {"text": document.text, "known": [{"kind": "name", "value": name} for name in document.names]}


def _text_row(path: Path, shown: str | None, options: TableOptions) -> RawRow:
    with open_text(path, options.encoding, shown) as file:
        text = file.read()
    if not path.with_suffix(".ann").exists():
        return {"text": text}
    with path.open("rb") as raw:
        marked = raw.read(3) == codecs.BOM_UTF8
    with open_text(path.with_suffix(".ann"), options.encoding, shown) as file:
        return {"text": text, "spans": parse_annotations(file.read(), text, marked, shown or str(path))}


def _is_fhir_file(path: Path) -> bool:
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson") or not path.is_file():
        return False
    with path.open("rb") as file:
        return b'"resourceType"' in file.read(_PEEK)
