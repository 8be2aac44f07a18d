"""Labelled fields, such as "Patient: ...", "geb. am ..." and "NHC: ..."."""

import re
from collections import Counter
from collections.abc import Iterator

from reticent.kinds import KIND_SPECS
from reticent.pii.detection.rules.people import is_given, is_known, name_at
from reticent.pii.detection.rules.scan import Scan
from reticent.records import Span

_AFTER_LABEL = re.compile(r"[ \t.)]{0,3}[:=：][ \t\u00a0]{0,40}[\"'“]?")
_BEFORE_CODE = re.compile(r"[ \t\u00a0.:=#°º/-]{0,40}")
_CODE = re.compile(
    r"(?:[^\W\d_]{1,5}[-/]?|[A-Z]{1,2} )?\d[^\W_]{0,32}+"
    r"(?:(?:[-/.]|\. ?(?=\d))[^\W_]{1,32}+| \d{2,12}+(?![.,/:]\d)){0,7}"
)
_PHONE = re.compile(r"[+(]{0,2}\d{1,15}+(?:[ ()./\u00a0–-]{1,3}\d{1,12}+){0,8}")
_WARD = re.compile(r"[A-Z]{0,4}[ -]?\d{1,3}[A-Za-z]?(?![\w/]|[.,]\d)")
_SECRET = re.compile(r"[^\s\"'”]{3,200}")
_WORD = re.compile(r"[\w.@-]{3,64}")
# The `llm` detector is shown the finds in this order, so another order would change its prompt.
_FIRST = ("id", "phone", "account", "postcode", "date", "address", "location", "organization", "demographic")
_SPECS = [KIND_SPECS[kind] for kind in dict.fromkeys((*_FIRST, *KIND_SPECS))]
_CODE_KINDS = {spec.name: spec.label_digits for spec in _SPECS if spec.label_digits}
_TEXT_KINDS = {spec.name: spec.label_words for spec in _SPECS if spec.label_words}
_TURNS_OF_A_DIALOGUE = 3


def _has_colon(scan: Scan, value: int) -> bool:
    return bool(_AFTER_LABEL.fullmatch(scan.gap(value)))


def _names(scan: Scan) -> Iterator[Span]:
    roles = [(first, value) for first, value in scan.labels("role") if _has_colon(scan, value)]
    turns = Counter(scan.key(first) for first, _ in roles)
    labels = [(value, False) for first, value in roles if turns[scan.key(first)] < _TURNS_OF_A_DIALOGUE]
    labels += [(value, True) for _, value in scan.labels("name") if _has_colon(scan, value)]
    for first, sure in labels:
        stop = name_at(scan, first, sure=sure)
        if stop == first and sure and scan.key(first).isalpha() and scan.starts_sentence(first + 1):
            stop += not scan.is_label(first) and not scan.never_a_name(first)
        if stop == first or (scan.is_label(first) and stop == first + 1):
            continue
        if not sure and stop == first + 1 and scan.listed("ordinary_names", first) and scan.gap(stop) == " ":
            continue  # "Doctor: Good morning"
        whole = stop > first + 1 and not scan.everyday(first)
        family_first = scan.gap(stop) == ", " and (stop == first + 1 or is_given(scan, stop))
        if family_first and (given := name_at(scan, stop, sure=False)) > stop:
            stop = given
        if sure or whole or any(is_known(scan, at) and not scan.everyday(at) for at in range(first, stop)):
            yield scan.found(first, stop, "name", 0.9)


def _after_fillers(scan: Scan, value: int) -> int:
    """The word after "no." or "number is"."""
    for _ in range(3):
        value += (
            scan.key(value) in scan.language.labels("filler")
            and scan.gap(value + 1) != ""
            and not scan.starts_line(value)
        )
    return value


def _codes(scan: Scan) -> Iterator[Span]:
    for kind, fewest_digits in _CODE_KINDS.items():
        for _, after in scan.labels(kind):
            value = _after_fillers(scan, after)
            gap = scan.gap(value)
            if value >= len(scan) or not _BEFORE_CODE.fullmatch(gap.rstrip("+(")):
                continue
            start = scan.words.places[value][0]
            if kind == "phone":
                start -= len(gap) - len(gap.rstrip("+("))
            found = (_PHONE if kind == "phone" else _CODE).match(scan.text, start)
            marked = ":" in gap or "#" in gap or value > after
            if found and sum(map(str.isdecimal, found[0])) >= fewest_digits + (0 if marked else 2):
                if not scan.listed("units", scan.words.after(found.end())) or marked:
                    yield Span(*found.span(), kind, score=0.9)
            elif scan.key(after - 1) in ("username", "login", "usuario") and ":" in gap:
                yield from (
                    Span(*word.span(), kind, score=0.9) for word in [_WORD.match(scan.text, start)] if word
                )


def _wards(scan: Scan) -> Iterator[Span]:
    for _, value in scan.labels("ward"):
        found = _WARD.match(scan.text, scan.words.places[value][0]) if value < len(scan) else None
        if (
            found
            and scan.capital(value - 1)
            and scan.gap(value).strip(" .:") == ""
            and not scan.listed("units", scan.words.after(found.end()))
        ):
            yield Span(*found.span(), "location", score=0.6)


def _secrets(scan: Scan) -> Iterator[Span]:
    for _, after in scan.labels("secret"):
        value = _after_fillers(scan, after)
        if value >= len(scan) or scan.starts_line(value):
            continue
        gap = scan.gap(value)
        opening = re.match(r"[\s:=\"'“]*", gap)
        found = _SECRET.match(
            scan.text, scan.words.places[value][0] - len(gap) + (opening.end() if opening else 0)
        )
        if found and len(gap) < 20:
            secret = found[0].rstrip(".,;")
            odd = not secret.rstrip("?!)").replace("-", "").isalpha() or not (
                secret.islower() or secret.istitle()
            )
            if secret and (":" in gap or "=" in gap or (odd and gap[0] == " ")):
                yield Span(found.start(), found.start() + len(secret), "secret", score=0.9)


def _texts(scan: Scan) -> Iterator[Span]:
    for kind, most in _TEXT_KINDS.items():
        for _, first in scan.labels(kind):
            if not _has_colon(scan, first) or first >= len(scan) or scan.is_label(first):
                continue
            stop = first + 1
            while stop - first < most and not scan.starts_line(stop) and not scan.is_label(stop):
                gap = scan.gap(stop)
                sentence = gap.startswith(". ") and (kind != "address" or len(scan.key(stop - 1)) > 4)
                if sentence or gap.count(" ") > 2 or set(gap) & set(";|\t" if most > 4 else ";|\t,("):
                    break
                stop += 1
            value = scan.found(first, stop, kind, 0.85)
            blank = stop == first + 1 and scan.key(first) in ("none", "unknown")
            if not blank and "@" not in scan.text[value.start : value.end]:
                yield value


def fields(scan: Scan) -> Iterator[Span]:
    """The value of every labelled field."""
    for rule in (_names, _codes, _wards, _secrets, _texts):
        yield from rule(scan)
