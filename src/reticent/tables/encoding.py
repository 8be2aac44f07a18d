"""Opening a text file whose encoding nobody stated."""

import codecs
import gzip
import io
import math
import re
from pathlib import Path
from typing import IO, TextIO, cast

from charset_normalizer import CharsetMatch, from_bytes

from reticent.console import log
from reticent.errors import InputError

_CHUNK = 1 << 20
_MARKED, _NARROW, _WIDE = ["utf_16", "utf_32"], ["utf_8", "cp1252"], ["utf_16_le", "utf_16_be"]


def open_text(path: Path, encoding: str | None, place: str | None = None) -> TextIO:
    """Open a plain or gzipped file. Line ends stay as stored, because offsets count them.

    Files are often named after people. So a warning names none, and an error gives `place`, if there is one.
    """
    try:
        name = codecs.lookup(encoding).name if encoding else _guess(path, place)
    except LookupError:
        raise InputError(f"--encoding: '{encoding}' is not an encoding. Try utf-8 or cp1252.") from None
    return io.TextIOWrapper(_open_bytes(path), "utf-8-sig" if name == "utf-8" else name, newline="")


def _open_bytes(path: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def _guess(path: Path, place: str | None) -> str:
    """The library's own favourite is often wrong for a short file, so take its reading with the most plain text."""
    sample, line = _sample(path)
    allowed = _MARKED + (_WIDE if sample.count(0) > len(sample) // 4 else _NARROW)
    readings = from_bytes(sample, cp_isolation=allowed, threshold=math.inf, preemptive_behaviour=False)
    best = max(readings, key=_plainness, default=None)
    if best is None or best.encoding == "cp1252":
        _require_western(sample, place or str(path), line)
        which = place or f"A {path.suffix.lower()} file"
        log.warning("%s is not UTF-8, so it is read as Windows-1252. If not, pass --encoding.", which)
    return codecs.lookup(best.encoding).name if best else "cp1252"


def _sample(path: Path) -> tuple[bytes, int]:
    """The first stretch that is not ASCII, and its line. A big file is never held whole, unless it is UTF-16."""
    with _open_bytes(path) as file:
        sample, line = file.read(_CHUNK), 1
        sample += file.read() if b"\0" in sample else file.readline()
        while sample.isascii() and (more := file.read(_CHUNK) + file.readline()):
            sample, line = more, line + sample.count(b"\n")
    return sample, line


def _plainness(reading: CharsetMatch) -> tuple[bool, float, bool]:
    text = str(reading)[:_CHUNK]
    return reading.bom, len(re.findall(r"[\t\n\r -~]", text)) / max(1, len(text)), reading.encoding == "utf_8"


def _require_western(sample: bytes, place: str, line: int) -> None:
    """Windows-1252 reads nearly any bytes, and a name that it garbles would never be found.

    Western text has lone accents. Runs of high bytes mean another script, and good UTF-8 before them a mix.
    """
    before = re.split("[\udc80-\udcff]", sample.decode("utf-8", "surrogateescape"), maxsplit=1)[0]
    if not before.isascii() or len(re.findall(rb"[\x80-\xff]{4}", sample)) > 2:
        line += before.count("\n")
        raise InputError(
            f"{place}, line {line}: this is not UTF-8. Save the file as UTF-8, or pass --encoding."
        )
