"""Generic wording: "Mr Okafor, a 40-year-old Nigerian man" becomes "the patient, a person"."""

import re
from dataclasses import replace

from reticent.kinds import KIND_SPECS
from reticent.pii.text.decoding import plain
from reticent.pii.text.language import language
from reticent.pii.text.words import Words, fold
from reticent.records import Record, Span

_WORD_BEFORE = re.compile(r"(?<![\w'’-])(\w+)([ '’])$")
_WORD_AFTER = re.compile(r" (\w+)")
_DOCTOR = re.compile(r"(?:(?:herrn?|frau) )?(?:dra?|doctora?|prof|dott)\b", re.IGNORECASE)
_SENTENCE_START = re.compile(r"(?:^|[.!?]\s|\n)\s*$")
_REACH = 40
_PERSON_KINDS = {kind for kind, spec in KIND_SPECS.items() if spec.describes == "person"}
_PLACE_KINDS = {kind for kind, spec in KIND_SPECS.items() if spec.describes == "place"}


class Generic:
    """The wording for each span of a linked record. `widened` is the record to rewrite."""

    def __init__(self, record: Record, domain: str) -> None:
        self._record, self._domain = record, domain
        self._language = language(record.language)
        english = language("en").pack.generic
        self._words = self._language.pack.generic or english
        self._english = self._words is english
        people = (s for s in record.spans if s.kind == "name" and not _DOCTOR.match(record.value(s)))
        self._main = next((span.entity for span in people), None)
        self._wording: dict[Span, str] = {}
        for group in self._groups():
            span, wording = self._phrase(group)
            self._wording[span] = wording
        self.widened = replace(record, spans=tuple(self._wording))

    def __call__(self, span: Span) -> str:
        """The wording for a span of `widened`."""
        return self._wording[span]

    def _groups(self) -> list[list[Span]]:
        """Spans that make one phrase: the words that describe a person, or the lines of an address."""
        groups: list[list[Span]] = []
        for span in self._record.spans:
            last = groups[-1][-1] if groups and groups[-1][-1].field == span.field else None
            gap = self._record.content(span.field)[last.end : span.start] if last else "\n"
            kinds = {span.kind, last.kind} if last else set()
            one_name = last is not None and kinds == {"name"} and last.entity == span.entity
            if (gap == " " and (kinds <= _PERSON_KINDS or one_name)) or (
                gap in (" ", ", ") and kinds <= _PLACE_KINDS
            ):
                groups[-1].append(span)
            else:
                groups.append([span])
        return groups

    def _entry(self, span: Span) -> str:
        value = plain(self._record.value(span)).text
        if span.kind == "name":
            if _DOCTOR.match(value) and self._domain == "clinical":
                return "doctor"
            return (
                "other_name"
                if span.entity != self._main
                else "name"
                if self._domain == "general"
                else self._domain
            )
        if span.kind == "demographic":
            keys = Words(value).keys
            if any(self._language.phrases("relatives").find(keys)):
                return "relative"
            return "sex" if any(self._language.phrases("sexes").find(keys)) else span.kind
        if span.kind == "other" and any(map(str.isdecimal, value)):
            return "amount"
        return "year" if span.kind == "date" and len(value) == 4 and value.isdecimal() else span.kind

    def _phrase(self, group: list[Span]) -> tuple[Span, str]:
        """The stretch to replace, with an article that must change, and its new words."""
        head = group[0] if group[0].kind in _PLACE_KINDS else group[-1]
        text, start, end = self._record.content(head.field), group[0].start, group[-1].end
        entry = self._entry(head)
        before = _WORD_BEFORE.search(text[max(0, start - _REACH) : start])
        article = before[1] if before and fold(before[1]) in self._language.own_phrases("articles") else ""
        after = _WORD_AFTER.match(text, end)
        noun = after[1] if after and self._is_noun(after[1]) else ""
        wording = self._words[entry]
        if article and noun and f"{entry}_adjective" in self._words:
            # Before a noun, the description just goes: "a Polish national" is "a national".
            end, wording = end + 1, ""
        elif article and entry == "age":
            wording = self._words["sex"]
        if before and article.lower() in ("a", "an") and self._english:
            bare = re.sub(r"^(?:an?|the) ", "", wording)
            start -= len(before[0])
            wording = ("an " if (bare or noun)[:1].lower() in "aeiou" else "a ") + bare
        elif article and wording and fold(wording.split()[0]) in self._language.own_phrases("articles"):
            wording = wording.partition(" ")[2]
        if _SENTENCE_START.search(text[max(0, start - _REACH) : start]) and (
            start <= _REACH or text[start - 1].isspace()
        ):
            wording = wording[:1].upper() + wording[1:]
        last = next(reversed(self._wording), None)
        return replace(
            head, start=max(start, last.end if last and last.field == head.field else 0), end=end
        ), wording

    def _is_noun(self, word: str) -> bool:
        return (
            not any(fold(word) in self._language.phrases(name) for name in ("stopwords", "articles"))
            and len(word) > 2
        )
