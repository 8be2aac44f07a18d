"""Filling the blanks of de-identified notes from one made-up person."""

import re
from dataclasses import replace

from reticent.corpora.synth import Profile
from reticent.pii.matching.locate import disjoint
from reticent.pii.replacement.fakes import Fakes
from reticent.pii.replacement.rewrite import rewrite
from reticent.pii.text.language import Language, language, language_of
from reticent.pii.text.pack import TermList
from reticent.pii.text.words import Words
from reticent.records import FIELDS, Record, Span
from reticent.seeds import derive

_BLANK = re.compile(r"\[\*\*[^\]\n]{0,80}\*\*\]|(?<!_)_{3}(?!_)")
_REACH = 60
# What the labels inside [** **] say, tried in this order.
_SAID = (
    ("hospital|company|university|ward", "organization"),
    ("doctor|attending|provider|stitle|namepattern", "contact"),
    ("last ?name", "surname"),
    ("name", "name"),
    ("age", "age"),
    (r"date|month|year|holiday|^\W*\d{1,4}[-/\d]*\W*$", "date"),
    ("telephone|pager|fax", "phone"),
    ("e-?mail", "email"),
    ("street|address|po box", "address"),
    ("location|state|country", "location"),
    ("number|identifier", "id"),
)
_LABELLED = (
    "name",
    "id",
    "phone",
    "address",
    "location",
    "organization",
    "race",
    "date",
    "demographic",
    "postcode",
)
_AFTER_WORD = {
    "on": "date",
    "since": "date",
    "until": "date",
    "at": "organization",
    "to": "organization",
    "from": "organization",
    "in": "location",
    "by": "contact",
    "with": "contact",
}


def _slot(text: str, start: int, end: int, vocabulary: Language) -> str:
    """Which of a person's values belongs in a blank, by its own label or by the words beside it."""
    if said := next((slot for pattern, slot in _SAID if re.search(pattern, text[start:end].lower())), None):
        return said
    before, after = Words(text[max(0, start - _REACH) : start]).keys, Words(text[end : end + _REACH]).keys
    before = before[:-1] if before[1:] and before[-1] in vocabulary.labels("filler") else before

    def follows(name: TermList) -> bool:
        return bool(vocabulary.phrases(name).length_before(before, len(before)))

    last = before[-1] if before else ""
    if (
        vocabulary.phrases("age_after").length_at(after, 0)
        or follows("age_before")
        or after[:1] in (["m"], ["f"])
    ):
        return "age"
    if follows("birth_labels"):
        return "birth"
    if last in ("dr", "doctor", "attending", "physician", "provider"):
        return "contact"
    if follows("titles"):
        return "surname"
    if last == "unit" or after[:1] == ["hospital"]:
        return "id" if last == "unit" else "location"
    labelled = next(
        (kind for kind in _LABELLED if vocabulary.labels(kind).length_before(before, len(before))), None
    )
    return labelled or _AFTER_WORD.get(last) or ("age" if last in ("a", "an") else "name")


def fill_blanks(record: Record, seed: int) -> tuple[Record, int]:
    """The record with a value and a span for each blank, and their number. One subject keeps one profile."""
    code = language_of(record)
    profile = Profile(Fakes(code, derive(seed, record.subject or record.id)))
    slots: dict[Span, str] = {}
    for field in FIELDS:
        text = record.content(field)
        for blank in _BLANK.finditer(text):
            slot = _slot(text, *blank.span(), language(code))
            slots[
                Span(*blank.span(), Profile.kind(slot), field, entity="name" if slot == "surname" else slot)
            ] = slot
    marked = replace(record, language=code, spans=tuple(disjoint([*slots, *record.spans])))
    passing = profile.visit()

    def value(span: Span) -> str:
        return (passing.get(slots[span]) or profile.value(slots[span])) if span in slots else marked.value(span)

    return replace(rewrite(marked, value), known=record.known), len(slots)
