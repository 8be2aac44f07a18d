"""Spans from the BRAT `.ann` file beside a text."""

import re

from reticent.errors import InputError
from reticent.tables.cells import RawRow

_ENTITY = re.compile(r"T\S*\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)", re.ASCII)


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
