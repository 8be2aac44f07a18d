"""The edits that undo line breaks inside a value."""

import re
from collections.abc import Iterator

from reticent.pii.text.reading import Edit

_BREAK = re.compile(r"\n[ \t>]*+(?=\S)")
_REACH = 100
_HYPHENS = "-\u2010"
_PROSE = re.compile(r"[^:|\t]{30,}")
_GOES_ON = re.compile(r"[^:|\t\n]{1,100}?[.!?](?!\w)|[^:|\t\n]{50}")
_HALF_AN_EMAIL = re.compile(r"[^@]+@[\w-]*\.?")
_WHOLE_EMAIL = re.compile(r".*@.*\.[a-z]{2,}[.,;]?")
_A_WORD = re.compile(r"[^\W\d]{3,}\W*")
_TECHNICAL = re.compile(r"@|\\|://|[%=][0-9A-F]|&[#a-zA-Z]|.[%=&]$")


def wraps(text: str, eager: bool) -> Iterator[Edit]:
    """Breaks after a hyphen, and those of wrapped prose. With `eager`, any that may have cut a word or a number."""
    for found in _BREAK.finditer(text):
        line = text[max(0, found.start() - _REACH) : found.start()].rpartition("\n")[2]
        kept = line.rstrip()
        if not kept.strip(" \t>"):
            continue
        start, end = found.start() - len(line) + len(kept), found.end()
        last, first = kept.rsplit(None, 1)[-1], text[end : end + _REACH].split(None, 1)[0]
        if last[-1] in _HYPHENS and last[-2:-1].isalnum() and first[0].isalnum():
            one_word = last[-2].isalpha() and (first[0].islower() or (last.isupper() and first.isupper()))
            # A mail program breaks an address at a hyphen that it has; a typesetter adds one.
            yield start - (one_word and (eager or "@" not in last + first)), end, ""
        elif _may_cut(last, first) if eager else first[0].islower() and _HALF_AN_EMAIL.fullmatch(last):
            yield start, end, ""
        elif not eager and _runs_on(last, first[0]) and _PROSE.fullmatch(kept) and _GOES_ON.match(text, end):
            yield start, end, " "


def _runs_on(last: str, after: str) -> bool:
    """Whether a break stands between two capitalized words or two numbers, which alone is worth a second search."""
    if after.isdecimal():
        return last.removesuffix(")")[-1:].isdecimal()
    return after.isupper() and last.istitle() and last[-1].isalpha()


def _may_cut(last: str, first: str) -> bool:
    before, after = last[-1], first[0]
    if _WHOLE_EMAIL.fullmatch(last) and _A_WORD.fullmatch(first):
        return False
    if _TECHNICAL.search(last + first):
        return True
    if before.isalpha() and after.isalpha():
        return not (before.islower() and after.isupper())
    return last.rstrip(").-/")[-1:].isdecimal() and first.lstrip(".-/")[:1].isdecimal()
