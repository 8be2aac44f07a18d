"""Where JSON, XML and HTML hold content, as opposed to their own punctuation."""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from reticent.pii.text import escapes
from reticent.pii.text.reading import Reading

Kind = Literal["string", "bare", "text", "attribute", "unquoted", "name", "verbatim"]

# "[12]" in prose is a citation, so an array of numbers counts only at the start of a line, with nothing after it.
_JSON_START = re.compile(
    r'\{\s*+"|\[\s*+["{]|^\s*+\[(?=[-\d\[][^\n]*\]\s*$|\s*$)|\A\s*+"(?=.*"\s*\Z)', re.MULTILINE
)
_JSON_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)"|[\w.+-]++')
_IS_MARKUP = re.compile(r"</[^\W\d][\w:.-]*+\s*+>|<[^\W\d][^<>]*/>|<(?:br|img|input|p)\b[^<>]*+>")
_NAME = r"[^\W\d][\w:.-]*+"
_ATTRIBUTE = rf"""\s++({_NAME})(?:\s*+=\s*+(?:"([^"<]*+)"|'([^'<]*+)'|([^\s"'<>]++)))?"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_MARKUP = re.compile(
    r"<!--(?P<comment>(?:(?!<!--).)*?)-->|<!\[CDATA\[(?P<data>(?:(?!<!\[).)*?)\]\]>|<[?!](?P<note>[^<>]*?)\??>"
    rf"|</?(?P<name>{_NAME})(?P<attributes>(?:{_ATTRIBUTE})*+)\s*+/?>",
    re.DOTALL,
)
_IN_ATTRIBUTE: tuple[Kind, ...] = ("name", "attribute", "attribute", "unquoted")


class Slot(NamedTuple):
    """A stretch of content. Its kind says how it is escaped."""

    start: int
    end: int
    kind: Kind


def _json_values(text: str) -> Iterator[tuple[int, int]]:
    """The JSON in a text, which may be all of it, a line of a log, or a block in an answer."""
    decoder, reached = json.JSONDecoder(), 0
    while found := _JSON_START.search(text, reached):
        start = found.end() - len(found[0].lstrip())
        try:
            reached = decoder.raw_decode(text, start)[1]
        except json.JSONDecodeError as error:
            reached = max(error.pos, start + 1)
        except (RecursionError, ValueError):
            return
        else:
            yield start, reached


def without_json_escapes(text: str) -> Reading:
    """A text in which the escapes of valid JSON are undone, since those are certain."""
    values = _json_values(text) if "\\" in text else ()
    return Reading(text).edited(
        (start + first, start + last, meaning)
        for start, end in values
        for first, last, meaning in escapes.unescaped(text[start:end], escapes.BACKSLASHES)
    )


def slots(text: str) -> list[Slot]:
    """The content of a text's outermost format, in order. Nothing, if the text is plain."""
    values = list(_json_values(text))
    tag = _MARKUP.search(text) if _IS_MARKUP.search(text) else None
    if tag and (not values or tag.start() < values[0][0]):
        return list(_markup_slots(text))
    found, read = [], 0
    for start, end in values:
        found.append(Slot(read, start, "verbatim"))
        for token in _JSON_TOKEN.finditer(text, start, end):
            found.append(Slot(*token.span(), "bare") if token[1] is None else Slot(*token.span(1), "string"))
        read = end
    return [*found, Slot(read, len(text), "verbatim")] if found else []


def _markup_slots(text: str) -> Iterator[Slot]:
    read = 0
    for tag in _MARKUP.finditer(text):
        yield Slot(read, tag.start(), "text" if read else "verbatim")
        read = tag.end()
        if tag["name"] is None:
            yield Slot(*tag.span(tag.lastgroup or 0), "verbatim")
            continue
        yield Slot(*tag.span("name"), "name")
        for attribute in _ATTRIBUTES.finditer(text, *tag.span("attributes")):
            for group, kind in enumerate(_IN_ATTRIBUTE, 1):
                if attribute[group] is not None:
                    yield Slot(*attribute.span(group), kind)
    yield Slot(read, len(text), "verbatim")
