"""A folder of `.txt` files, with spans from the BRAT `.ann` files beside them."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from reticent.errors import InputError
from reticent.tables.cells import RawRow
from reticent.tables.encoding import open_text
from reticent.tables.options import TableOptions

_ENTITY = re.compile(r"T\S*\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)", re.ASCII)


def folder_rows(folder: Path, options: TableOptions) -> Iterator[tuple[str, RawRow]]:
    """One row for each text file. Errors give its position, since files are often named after people."""
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() == ".txt" and not p.name.startswith("."))
    if not paths:
        raise InputError(f"{folder}: this folder holds no .txt files. Pass a file, or a folder of texts.")
    for number, path in enumerate(paths, 1):
        place = f"text file {number} in sorted order"
        with open_text(path, options.encoding) as file:
            text = file.read()
        row: RawRow = {"id": path.relative_to(folder).with_suffix("").as_posix(), "text": text}
        if path.with_suffix(".ann").exists():
            with path.open("rb") as raw:
                marked = raw.read(3) == codecs.BOM_UTF8
            with open_text(path.with_suffix(".ann"), options.encoding) as file:
                row["spans"] = parse_annotations(file.read(), text, marked, f"{folder}, {place}")
        yield place, row


def parse_annotations(annotations: str, text: str, marked: bool, place: str) -> list[RawRow]:
    """Spans over `text`. Tools differ on whether a byte-order mark and a CR count, so each way is tried."""
    entities = []
    for number, line in enumerate(re.split(r"\r\n|\n|\r", annotations), 1):
        if not line.startswith("T"):
            continue
        found = _ENTITY.fullmatch(line)
        if not found:
            raise InputError(f"{place}: line {number} of its .ann file is not 'T1<tab>LABEL 0 5<tab>text'.")
        pieces = [tuple(map(int, piece.split())) for piece in found[2].split(";")]
        entities.append((found[1], pieces, found[3].split()))
    every = list(range(len(text) + 1))
    without_cr = [index for index in every if text[index - 1 : index + 1] != "\r\n"]
    for mark in ([0], []) if marked else ([],):
        for position in (mark + every, mark + without_cr):
            spans = _line_up(entities, text, position)
            if spans is not None:
                return spans
    raise InputError(f"{place}: the offsets in its .ann file do not match the text. Export both again.")


def _line_up(
    entities: list[tuple[str, list[tuple[int, ...]], list[str]]], text: str, position: list[int]
) -> list[RawRow] | None:
    spans: list[RawRow] = []
    for label, pieces, words in entities:
        if not all(start < end < len(position) for start, end in pieces):
            return None
        ranges = [(position[start], position[end]) for start, end in pieces]
        if " ".join(text[start:end] for start, end in ranges).split() != words:
            return None
        spans += [{"start": start, "end": end, "kind": label} for start, end in ranges]
    return spans
