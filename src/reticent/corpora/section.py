"""Cutting a headed section out of a letter as its target."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from reticent.corpora.options import SectionOptions
from reticent.kinds import MASK
from reticent.pii.replacement.rewrite import rewrite
from reticent.records import FIELDS, Field, Record, Span

_NEXT_HEADING = re.compile(
    r"\n[^\S\n]{0,8}(?:[^\W\d_][\w /-]{2,40}:[^\S\n]{0,8}\r?\n"
    r"|(?:Mit \w+ \w{0,20} ?Gr[üu]|(?:Yours )?[Ss]incerely|(?:Kind|Best) regards))"
)


def _normalized(record: Record, kept: Iterable[int], field: Field) -> tuple[str, list[Span]]:
    """The kept characters, with each run of spaces and control characters as one space, and their spans."""
    characters: list[str] = []
    places: dict[int, int] = {}
    for at in kept:
        character = record.text[at]
        if not (character.isspace() or unicodedata.category(character) == "Cc"):
            places[at] = len(characters)
            characters.append(character)
        elif characters and characters[-1] != " ":
            characters.append(" ")
    spans = []
    for span in record.spans_in("text"):
        if own := [places[at] for at in range(span.start, span.end) if at in places]:
            spans.append(replace(span, start=own[0], end=own[-1] + 1, field=field))
    return "".join(characters).rstrip(), spans


def cut_section(record: Record, options: SectionOptions) -> Record | str:
    """A located record with the section as its masked target, or the reason that it has none."""
    names = "|".join(map(re.escape, options.heading))
    found = list(
        re.finditer(
            rf"(?im)^[^\S\n]{{0,8}}(?:{names})[^\S\n]{{0,8}}(?::|\r?$)|(?<=\s)(?:{names}) ?:", record.text
        )
    )
    if not found:
        return "no_section"
    start, body = found[-1].span()
    following = _NEXT_HEADING.search(record.text, body + 1)
    end = following.start() if following else len(record.text)
    target, target_spans = _normalized(record, range(body, end), "target")
    if not options.shortest <= len(target) <= options.longest:
        return "too_short" if len(target) < options.shortest else "too_long"
    text, spans = _normalized(record, [*range(start), *range(end, len(record.text))], "text")
    cut = replace(record, text=text, target=target, spans=(*spans, *target_spans), form="plain", parts=())
    masked = rewrite(cut, lambda _: MASK, FIELDS[1:])
    return replace(masked, spans=tuple(masked.spans_in("text")), known=record.known)
