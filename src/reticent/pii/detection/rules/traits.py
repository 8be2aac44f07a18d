"""Dates, ages, sex, relatives, professions and origin."""

import re
from collections.abc import Iterator

from reticent.pii.detection.rules.lists import weekdays
from reticent.pii.detection.rules.people import is_given
from reticent.pii.detection.rules.scan import APOSTROPHES, HYPHENS, SPACES, Scan
from reticent.pii.text.ages import find_ages
from reticent.pii.text.dates import find_dates
from reticent.records import Span

_DAY, _MONTH = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
_SHORT_DATE = re.compile(rf"(?<![\w.,/])(?:{_DAY}\. ?{_MONTH}\.(?!\d)|{_MONTH}/\d\d(?![\w/%]|[.,]\d))")
_DAY_AND_MONTH = re.compile(rf"{_DAY}\.{_MONTH}(?!\d)")
_PADDED_DATE = re.compile(r"(?<![\w.,/])0[1-9]/\d\d(?![\w/%]|[.,]\d)")
_TIME = re.compile(r"[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?Z?")
_RANGE_DASH = re.compile(r"\.? ?[-–/] ?")
_MOST_PROFESSION_WORDS = 3


def _range_start(scan: Scan, first: int) -> int:
    """The start of "3 to 7 April" or "3.-7.4.2019"."""
    before = first - scan.language.phrases("date_ranges").length_before(scan.words.keys, first) - 1
    joined = before < first - 1 or _RANGE_DASH.fullmatch(scan.gap(first))
    if joined and scan.number(first) and scan.number(before) and len(scan.key(before)) <= 2:
        return before
    return first


def dates(scan: Scan) -> Iterator[Span]:
    """Days, months, years and weekdays."""
    for mention in find_dates(scan.words, scan.language):
        start, end = scan.words.offsets(mention.first, mention.stop)
        spaced = all(scan.number(at) and scan.gap(at) == " " for at in range(mention.first + 1, mention.stop))
        if not (spaced and scan.number(mention.first) and mention.stop - mention.first == 3):
            time = _TIME.match(scan.text, end)
            start = scan.words.places[_range_start(scan, mention.first)][0]
            yield Span(start, time.end() if time else end, "date", score=0.95)
    for found in (_SHORT_DATE if scan.language.pack.short_dates else _PADDED_DATE).finditer(scan.text):
        scale = "/" in found[0] and found[0][0] != "0" and found[0].endswith(("/10", "/15"))
        if not scale and not scan.listed("units", scan.words.after(found.end())):
            yield Span(*found.span(), "date", score=0.6)
    for _, at in scan.each("day_cues"):
        day = _DAY_AND_MONTH.match(scan.text, scan.words.places[at][0]) if scan.number(at) else None
        if day and scan.key(at + 2) != "uhr" and not scan.listed("units", at + 2):
            yield Span(*day.span(), "date", score=0.6)
    yield from _years(scan)
    months, days = scan.language.months, weekdays(scan.language)
    for at in [at for at, key in enumerate(scan.words.keys) if key in months or key in days]:
        key = scan.key(at)
        cued = scan.follows("month_cues", at) and (len(key) > 3 or key == "mai" or scan.word(at) == "May")
        if key in days or cued:
            yield scan.found(at, at + 1, "date", 0.5)


def _years(scan: Scan) -> Iterator[Span]:
    for at in scan.words.numbers:
        key = scan.key(at)
        if len(key) != 4 or not 1900 <= int(key) <= 2099 or (scan.gap(at) == "" and at):
            continue
        in_number = any(scan.number(at + n) and scan.gap(at + (n > 0)) in (".", ",", ":") for n in (-1, 1))
        unit = scan.listed("units", at + 1) and scan.gap(at + 1) in ("", " ", "/") and len(scan.key(at + 1)) < 4
        law = scan.key(at - 1) == "act" or scan.key(at + 1) == "act"
        if not (in_number or unit or law):
            yield scan.found(at, at + 1 + (scan.key(at + 1) == "s" and scan.gap(at + 1) == ""), "date", 0.6)


def prison_terms(scan: Scan) -> Iterator[Span]:
    """The length of a sentence, which marks a case out as a date does."""
    for unit, stop in (*scan.each("years"), *scan.each("short_periods")):
        if scan.number(unit - 1) or scan.key(unit - 1) in scan.language.number_words:
            first = unit - 1 - (scan.gap(unit - 1) in HYPHENS)
            reach = (stop + skipped for skipped in range(5))
            if first >= 0 and (
                scan.follows("sentence_cues", first)
                or any(scan.length_at("sentence_words", at) for at in reach)
            ):
                yield scan.found(first, stop, "date", 0.5)


def ages(scan: Scan) -> Iterator[Span]:
    """Numbers that are ages for certain, and those after "he is"."""
    for age in find_ages(scan.words, scan.language):
        hinted = scan.follows("age_hints", age.first) and scan.key(age.first - 1) not in (
            "at",
            "are",
            "now",
            "mit",
        )
        person = scan.key(age.first - 2) in ("i", "he", "she", "who", "er", "sie", "ich")
        # "Hiroshi Tanabe, 62, chairs"
        apposed = (
            scan.gap(age.first) == scan.gap(age.stop) == ", "
            and scan.capital(age.first - 1)
            and is_given(scan, age.first - 2)
        )
        closed = scan.gap(age.stop) not in SPACES or scan.listed("stopwords", age.stop)
        now = scan.key(age.first - 1) == "now" and scan.key(age.first - 2) in ("is", "am") and closed
        if age.certain or apposed or now or (hinted and person and closed and (age.years or 0) > 3):
            yield scan.found(age.first, age.stop, "age", 0.9 if age.certain else 0.5)


def demographics(scan: Scan) -> Iterator[Span]:
    """Sex, relatives, professions, race and nationality."""
    for name in ("sexes", "relatives", "professions"):
        # English "son" and "male" are other words elsewhere.
        yield from (scan.found(first, stop, "demographic", 0.6) for first, stop in scan.each(name, own=True))
    for first, stop in scan.each("nationalities"):
        plain = scan.language.pack.capital_adjectives and not scan.capital(first) and not scan.words.caseless
        institution = scan.capital(stop) and scan.listed("institution_words", stop)
        if not plain and not institution and not scan.number(first - 1):
            yield scan.found(first, stop, "race", 0.6)
    for _, after in scan.each("profession_cues"):
        stop = first = after + scan.listed("articles", after)
        while stop - first < _MOST_PROFESSION_WORDS and scan.gap(stop) in SPACES | HYPHENS | APOSTROPHES:
            if not scan.key(stop).isalpha() or scan.listed("stopwords", stop) or len(scan.key(stop)) < 3:
                break
            stop += 1
        if stop > first:
            yield scan.found(first, stop, "demographic", 0.7)
