"""The known values in one cell, as tables hold them."""

import datetime
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from reticent.kinds import kinds_matched_as
from reticent.records import Known
from reticent.tables.cells import BadRowError, as_key, leaves, parse_nested

# Case matters: Na, Nan and Null are names.
_BLANKS = frozenset({"NA", "NaN", "nan", "NaT", "NULL", "null", "None", "none", "\\N", "NIL", "nil"})
_MISSING = re.compile(
    r"[\W_]*(?:n/a|<na>|n\.a|k\.a|unknown|unk|missing|undefined|tbd|redacted|removed|anonymous|withheld|declined"
    r"|not (?:given|known|provided|available|applicable|recorded|stated)|x{3,}|unbekannt|inconnu|desconocido)?[\W_]*"
    r"|<na>",
    re.IGNORECASE,
)
_SPREADSHEET_DAY_0, _UNIX_DAY_0 = datetime.date(1899, 12, 30), datetime.datetime(1970, 1, 1)
_DAY, _YEARS_130 = 86_400, 4_100_000_000
_DAY_AND_TIME = re.compile(r"((?:1[89]|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})")
_DEEPEST, _LONGEST_PHONE = 8, 17

_CODES = kinds_matched_as("code")
_SURELY_APART = re.compile(r"[;|\r\n\t；、]")
_PERHAPS_APART = (
    re.compile(r",\s|，|\s(?:/|&|-|\+|and|or|und|oder|et|ou)\s"),
    re.compile("[,/]"),
    re.compile(r"\s+"),
)
_SIMPLE = re.compile(r"\d+|[^\W\d_]+ [^\W\d_]+")
_DIGIT = re.compile(r"\d")
_EMAIL = re.compile(r"[^\s<>()\[\],;:|/\"]+@[^\s<>()\[\],;:|/\"]*\w")
_PHONE = re.compile(r"[+＋(]{0,2}\d[\d\s()./\-\u2010-\u2015]{5,}\d")
_EXTENSION = re.compile(r"\s*(?:x|ext\.?|extension)\s*\d{1,6}$", re.IGNORECASE)
_SHAPES = {
    "name": r"[^\W\d_]{2}|[\u3040-\ud7ff]",
    "date": r"\d{4}|[^\W_]+[\W_]+[^\W_]+|\d[^\W\d_]{3}",
    "phone": r"(?:\d\D*){4}",
    "email": r"\S@\S",
    "id": r"\d|^\S{3,}$",
    "account": r"\d|^\S{3,}$",
    "postcode": r"\d",
}


def known_values(cell: Any, kind: str) -> Iterator[Known]:
    """The values in one cell. An empty cell has none."""
    if isinstance(cell, str) and kind not in ("date", "secret") and _SIMPLE.fullmatch(cell):
        # Most cells are this simple, and a file may have millions.
        yield from [] if _is_blank(cell) else [Known(kind, cell)]
        return
    if isinstance(cell, str) and kind != "secret" and cell.strip()[:1] + cell.strip()[-1:] in ("[]", "{}"):
        cell = parse_nested(cell, _DEEPEST)
    if isinstance(cell, Mapping) and kind in ("name", "address"):
        cell = (" " if kind == "name" else ", ").join(filter(None, map(as_key, leaves(cell))))
    if isinstance(cell, Mapping | list | tuple | set):
        for item in cell.values() if isinstance(cell, Mapping) else cell:
            yield from known_values(item, kind)
    elif (text := as_key(cell)) and kind == "secret":
        yield from [] if text in _BLANKS or text in ("N/A", "n/a", "#N/A", "-", "?") else [Known(kind, text)]
    elif text and not _is_blank(text):
        for piece in _pieces(text, kind):
            yield from (Known(kind, value) for value in _as_meant(piece, kind) if not _is_blank(value))


def is_readable(known: Known) -> bool:
    """Whether a value can be of its kind. One that cannot is still looked for as it is written."""
    kind, value = known.kind, known.value
    if value[0] == "#" and re.fullmatch(r"#(?:[A-Z/0]+[!?]|#+)", value):
        return False  # A spreadsheet's error, such as #REF!
    if kind not in _SHAPES:
        return True
    digits = len(_DIGIT.findall(value))
    if kind == "name" and digits and digits > sum(map(str.isalpha, value)):
        return False
    if kind == "phone" and digits > _LONGEST_PHONE and not _EXTENSION.search(value):
        return False
    if kind == "date" and not digits and len(value.split()) < 3:
        return False
    return bool(re.search(_SHAPES[kind], value))


def _is_blank(text: str) -> bool:
    return text in _BLANKS or (len(text) < 30 and bool(_MISSING.fullmatch(text)))


def _pieces(text: str, kind: str) -> list[str]:
    """Several values of one cell. A comma or a space parts them only where each side can stand alone."""
    if text.isalnum():
        return [text]
    if kind == "email":
        return _EMAIL.findall(text) or [text]
    if kind == "url":
        return re.split(r"[;,|]?\s+|\||[;,](?=https?://|www\.)", text)
    apart = re.compile("[;|；]") if kind == "address" else _SURELY_APART
    pieces = [piece.strip() for piece in apart.split(text) if piece.strip()]
    if kind == "phone":
        pieces = [number for piece in pieces for number in _numbers(piece)]
    for separator in _PERHAPS_APART[: 3 if kind in _CODES else 2 if kind in ("name", "location") else 1]:
        parted = ([each.strip() for each in separator.split(piece) if each.strip()] for piece in pieces)
        pieces = [
            each
            for piece, own in zip(pieces, list(parted), strict=True)
            for each in (
                own
                if len(own) > 1 and all(_stands_alone(one, kind, separator is _PERHAPS_APART[0]) for one in own)
                else [piece]
            )
        ]
    return pieces


def _numbers(text: str) -> list[str]:
    """Phone numbers without such labels as "home:" and "(cell)"."""
    labelled = re.search(r"[^\W\d_]", _EXTENSION.sub("", text))
    return (_PHONE.findall(text) if labelled else []) or [text]


def _stands_alone(text: str, kind: str, listed: bool) -> bool:
    digits = sum(map(str.isdecimal, text))
    if kind in _CODES:
        return digits >= {"phone": 7, "account": 8}.get(kind, 4 if listed else 5)
    if kind in ("name", "organization"):
        return len(re.findall(r"[^\s.]{2,}", text)) > 1 and not re.search(r"\b(?:Jr|Sr|MD|PhD)\b", text)
    return {"age": digits > 0, "location": len(text) > 2, "race": True, "demographic": True}.get(kind, False)


def _as_meant(value: str, kind: str) -> list[str]:
    """Undo what a spreadsheet or a data frame does to numbers and dates."""
    if scientific := re.fullmatch(r"-?\d[.,](\d{1,30})[Ee]\+(\d{1,2})", value):
        if int(scientific[2]) > len(scientific[1]):
            raise BadRowError(f"a spreadsheet rounded its {kind} to the form 1.2E+11. Export it as text")
        value = str(int(Decimal(value.replace(",", "."))))
    if kind == "age" and (years := re.fullmatch(r"0?(\d{1,3})(?:[.,]\d+|Y)", value)):
        return [years[1]]
    if kind != "date":
        return [value]
    if serial := re.fullmatch(r"([1-6]\d{4}|[3-9]\d{3})(?:[.,]\d+)?", value):
        return [(_SPREADSHEET_DAY_0 + datetime.timedelta(int(serial[1]))).isoformat()]
    if stamp := _DAY_AND_TIME.fullmatch(value):
        # Twelve digits may be milliseconds as well, if they are a time on the half hour.
        return [
            "-".join(stamp.groups()),
            *(_days_since_1970(int(value)) if int(value) % 1_800_000 == 0 else ()),
        ]
    if re.fullmatch(r"0|-\d{5,19}|\d{9,19}|\d{2,5}00000", value):
        return _days_since_1970(int(value)) or [value]
    return [value]


def _days_since_1970(number: int) -> list[str]:
    """The day of a time in seconds, or in thousandths of the unit before, whichever first fits a lifetime."""
    units = (1000,) if abs(number) < _YEARS_130 and number % (1000 * _DAY) == 0 else (1, 10**3, 10**6, 10**9)
    unit = next((unit for unit in units if abs(number) < _YEARS_130 * unit), None)
    if unit is None:
        return []
    seconds = number // unit
    # East of Greenwich, a day that was stored as its midnight is the evening before.
    shifts = (0, _DAY // 2) if seconds % 1800 == 0 else (0,)
    days = ((_UNIX_DAY_0 + datetime.timedelta(seconds=seconds + shift)).date().isoformat() for shift in shifts)
    return list(dict.fromkeys(days))
