"""The text of Word files, PDFs and e-mails."""

import email
import email.policy
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from email.message import EmailMessage
from html.parser import HTMLParser
from pathlib import PurePath
from typing import IO, Any

from reticent.errors import ReticentError, needs
from reticent.tables.cells import BadRowError
from reticent.tables.options import TableOptions

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_CHARACTERS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_WORD_PARTS = ("header", "document", "footer", "footnotes", "endnotes", "comments")
_PEOPLE_HEADERS = ("from", "sender", "reply-to", "to", "cc", "bcc")
_INLINE_TAGS = frozenset(
    {"a", "b", "i", "u", "em", "strong", "span", "font", "small", "sub", "sup", "mark", "wbr"}
)
_STAMP_CHARACTERS = 200
_LOGO_BYTES = 50_000


class ScanError(BadRowError):
    """A PDF that is only pictures of text."""


@dataclass(repr=False)
class Document:
    """A text, the names that its headers give, and whether all of it could be read."""

    text: str
    whole: bool = True
    names: list[str] = field(default_factory=list)


def require_small(archive: str | IO[bytes], options: TableOptions) -> None:
    """Refuse a zip file before it is unpacked. `zipfile` never gives more than the sizes that it states."""
    with zipfile.ZipFile(archive) as opened:
        require_size(sum(member.file_size for member in opened.infolist()), options)


def require_size(size: int, options: TableOptions) -> None:
    """Hold a size against its limit."""
    if size > options.max_unpacked_bytes:
        raise BadRowError(f"it unpacks to {size:,} bytes. Split it, or raise --max-unpacked-bytes")


def read_document(data: bytes, media_type: str, options: TableOptions) -> Document | None:
    """None for a type that is not read."""
    if media_type not in _READERS:
        return None
    read, name = _READERS[media_type]
    try:
        return read(data, options)
    except (BadRowError, ReticentError):
        raise
    except Exception:  # Each parser has errors of its own, which may quote the file.
        raise BadRowError(f"it is not {name}, is damaged, or has a password. Save it again") from None


def read_attachment(
    data: bytes, media_type: str, charset: str | None, options: TableOptions
) -> Document | None:
    """A file inside another. None if it has no text that can be read."""
    try:
        if not media_type.startswith("text/") or media_type == "text/rtf":
            return read_document(data, media_type, options)
        text = _decoded(data, charset)
        return Document(html_text(text) if media_type == "text/html" else text)
    except (ScanError, LookupError, UnicodeError):
        return None


def _decoded(data: bytes, charset: str | None) -> str:
    try:
        return data.decode("utf-8" if charset in (None, "us-ascii") else str(charset))
    except UnicodeError:
        if charset in (None, "us-ascii"):
            return data.decode("cp1252")
        raise


class _Visible(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        self.pieces.append("" if tag in _INLINE_TAGS else "\t" if tag in ("td", "th") else "\n")

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:
            self.pieces.append(re.sub(r"[ \t\r\n]+", " ", data))


def html_text(markup: str) -> str:
    """What a browser shows."""
    parser = _Visible()
    parser.feed(markup)
    parser.close()
    return "\n".join(filter(None, map(str.strip, "".join(parser.pieces).split("\n"))))


def _docx(data: bytes, options: TableOptions) -> Document:
    """With tables, text boxes, headers, notes, comments and tracked deletions, which the file still holds."""
    with needs("documents", "A Word file"):
        import docx
        from docx.oxml import parse_xml
    require_small(io.BytesIO(data), options)
    parts = sorted(docx.Document(io.BytesIO(data)).part.package.iter_parts(), key=lambda part: part.partname)
    texts = [
        "".join(_word_text(parse_xml(part.blob))).strip()
        for kind in _WORD_PARTS
        for part in parts
        if f"wordprocessingml.{kind}" in part.content_type and part.content_type.endswith("+xml")
    ]
    embedded = any(re.search("/embeddings/|chunk", part.partname, re.IGNORECASE) for part in parts)
    return Document("\n\n".join(filter(None, texts)), not embedded)


def _word_text(element: Any) -> Iterator[str]:
    for child in element:
        tag = str(child.tag)
        if tag in (f"{_W}t", f"{_W}delText"):
            yield child.text or ""
        elif tag in _WORD_CHARACTERS:
            yield _WORD_CHARACTERS[tag]
        elif tag == f"{_W}tr":
            cells = ("".join(_word_text(cell)).strip() for cell in child)
            yield "\t".join(filter(None, cells)) + "\n"
        elif tag != f"{_W}pPr" and not tag.endswith("}Fallback"):  # A fallback repeats a text box.
            apart = " " if tag == f"{_W}del" else "\n" if tag == f"{_W}txbxContent" else ""
            yield from (apart, *_word_text(child), "\n" if tag == f"{_W}p" else apart)


def _pdf(data: bytes, options: TableOptions) -> Document:
    with needs("documents", "A PDF"):
        import pypdfium2
    texts, scanned, size = [], 0, 0
    with pypdfium2.PdfDocument(data) as pdf:
        for page in pdf:
            text = page.get_textpage().get_text_range().replace("\r\n", "\n").replace("\ufffe", "").strip()
            scanned += len(text) < _STAMP_CHARACTERS and _is_picture(page, bool(text))
            texts.append("\n".join(filter(None, [text, *_pdf_notes(page)])))
            page.close()
            if (size := size + len(text)) > options.max_record_bytes:
                raise BadRowError("it has too much text. Split it, or raise --max-record-bytes")
        attached = pdf.count_attachments()
    if scanned == len(texts) or not any(texts):
        raise ScanError("it is a scanned PDF, with pictures in place of text. Run OCR on it first")
    return Document("\n\n".join(filter(None, texts)), not scanned and not attached)


def _is_picture(page: Any, has_text: bool) -> bool:
    """Whether a page is an image. A scan may still have a fax's header or a page number as text."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    bounds = [image.get_bounds() for image in page.get_objects(filter=[FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > (page.get_width() * page.get_height() / 2 if has_text else 0))


def _pdf_notes(page: Any) -> Iterator[str]:
    """What was typed into a form's fields and into comments, which is no part of a page's text."""
    import ctypes

    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        for key in (b"V", b"Contents"):
            size = raw.FPDFAnnot_GetStringValue(note, key, None, 0)
            buffer = ctypes.create_string_buffer(size)
            raw.FPDFAnnot_GetStringValue(note, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
            yield buffer.raw[:-2].decode("utf-16-le", "replace")
        raw.FPDFPage_CloseAnnot(note)


def _eml(data: bytes, options: TableOptions) -> Document:
    message = email.message_from_bytes(data, policy=email.policy.default)
    if not any(name in message for name in (*_PEOPLE_HEADERS, "subject")):
        raise ValueError
    document = Document("")
    texts = list(_mail_texts(message, document, options))
    # Headers in raw UTF-8 arrive as escaped bytes.
    document.text = _repaired("\n\n".join(filter(None, texts)).replace("\r\n", "\n"))
    return document


def _repaired(text: str) -> str:
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def _mail_texts(part: EmailMessage, document: Document, options: TableOptions) -> Iterator[str]:
    shown = [name for name in (*_PEOPLE_HEADERS, "date", "subject") if name in part]
    yield "\n".join(f"{name.title()}: {header}" for name in shown for header in part.get_all(name, ()))
    people = (
        person for name in _PEOPLE_HEADERS for each in part.get_all(name, ()) for person in each.addresses
    )
    document.names += [_repaired(each.display_name) for each in people if " " in each.display_name]
    if part.is_multipart():
        inner: Any = part.get_payload()
        texts = ["\n\n".join(filter(None, _mail_texts(each, document, options))) for each in inner]
        if part.get_content_subtype() == "alternative":
            # They should say the same, but the plain one may only point to the other.
            texts = [max(texts, key=lambda text: len(text.split()), default="")]
        yield from texts
        return
    data: Any = part.get_payload(decode=True)
    media_type = MEDIA_TYPES.get(PurePath(part.get_filename() or "").suffix.lower(), part.get_content_type())
    if read := read_attachment(data, media_type, part.get_content_charset(), options):
        document.whole &= read.whole
        document.names += read.names
        yield read.text.strip()
    elif "signature" not in media_type and not (part["content-id"] and len(data) < _LOGO_BYTES):
        document.whole = False


MEDIA_TYPES = {
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".pdf": "application/pdf",
    ".eml": "message/rfc822",
    ".txt": "text/plain",
}
_READERS: dict[str, tuple[Callable[[bytes, TableOptions], Document], str]] = {
    MEDIA_TYPES[".docx"]: (_docx, "a Word file"),
    MEDIA_TYPES[".pdf"]: (_pdf, "a PDF"),
    MEDIA_TYPES[".eml"]: (_eml, "an e-mail"),
}
