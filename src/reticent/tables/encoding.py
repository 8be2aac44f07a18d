"""Opening a text file whose encoding nobody stated."""

import codecs
import gzip
import io
import re
from pathlib import Path
from typing import IO, TextIO, cast

from reticent.console import log
from reticent.errors import InputError

_CHUNK = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def open_text(path: Path, encoding: str | None) -> TextIO:
    """Open a plain or gzipped file. Line ends stay as stored, because offsets count them."""
    try:
        name = codecs.lookup(encoding).name if encoding else _guess(path)
    except LookupError:
        raise InputError(f"--encoding: '{encoding}' is not an encoding. Try utf-8 or cp1252.") from None
    return io.TextIOWrapper(_open_bytes(path), "utf-8-sig" if name == "utf-8" else name, newline="")


def _open_bytes(path: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def _guess(path: Path) -> str:
    with _open_bytes(path) as file:
        head = chunk = file.read(_CHUNK)
        for mark, name in _MARKS:
            if head.startswith(mark):
                return name
        if head.count(0) > len(head) // 4:
            return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
        decoder = codecs.getincrementaldecoder("utf-8")()
        lines, accents_seen = 1, False
        try:
            while chunk:
                accents_seen |= not decoder.decode(chunk).isascii()
                lines += chunk.count(b"\n")
                chunk = file.read(_CHUNK)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            # Western text has lone accents; runs of high bytes mean another script or a mix of encodings.
            if accents_seen or not before.isascii() or len(re.findall(rb"[\x80-\xff]{4}", chunk)) > 2:
                line = lines + before.count(b"\n")
                raise InputError(
                    f"{path}, line {line}: this is not UTF-8. Save the file as UTF-8, or pass --encoding."
                ) from None
            log.warning("%s is not UTF-8, so it is read as Windows-1252. If not, pass --encoding.", path)
            return "cp1252"
    return "utf-8"
