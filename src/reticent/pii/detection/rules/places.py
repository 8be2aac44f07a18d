"""Towns and countries, and how far the name of a place or a body reaches."""

from collections.abc import Iterator

from reticent.pii.detection.rules.lists import places
from reticent.pii.detection.rules.scan import SPACES, WITHIN_NAME, Scan
from reticent.pii.text.pack import TermList
from reticent.records import Span

MOST_WORDS = 8


def is_proper(scan: Scan, at: int) -> bool:
    """Whether a word may be part of a place's or an organization's name."""
    cased = scan.capital(at) or scan.words.caseless
    return cased and not scan.never_a_name(at) and not scan.is_label(at)


def is_joiner(scan: Scan, at: int) -> bool:
    """Whether a word may stand between the capitalized words of one name."""
    return any(scan.listed(name, at) for name in ("particles", "organization_joiners", "place_words"))


def name_start(scan: Scan, stop: int, most: int) -> int:
    """Where the run of at most `most` capitalized words that ends at `stop` starts."""
    first = stop
    while stop - first < most and (scan.gap(first) in WITHIN_NAME or len(scan.key(first - 1)) <= 2):
        ordinal = scan.listed("ordinal_suffixes", first - 1) and scan.gap(first - 1) == ""
        if scan.starts_line(first) or not (ordinal or is_proper(scan, first - 1)):
            break
        first -= 1 + ordinal
    return first


def place_end(scan: Scan, first: int, *, in_address: bool = False) -> int:
    """Where a run of capitalized words stops, with the particles between them."""

    def joins(at: int) -> bool:
        return is_joiner(scan, at) or (in_address and scan.listed("place_joiners", at))

    stop = at = first
    most = 2 if scan.words.caseless else 4 if scan.language.pack.capital_nouns else MOST_WORDS
    while at < first + most and (at == first or scan.gap(at) in WITHIN_NAME or scan.key(at - 1) == "st"):
        if scan.listed("organization_words", at) or scan.listed("titles", at) or "@" in scan.gap(at + 1):
            break
        if is_proper(scan, at):
            nouns = scan.language.pack.capital_nouns and scan.gap(at) in SPACES
            if nouns and at > first and not joins(at - 1):
                break
            stop = at + 1
        elif not joins(at) or scan.key(at) in ("and", "y", "e", "the", "for"):
            break
        at += 1
    return stop


def is_generic(scan: Scan, first: int, stop: int) -> bool:
    """Whether words only say what sort of body something is: "the Supreme Court" points to nobody."""
    lists: tuple[TermList, ...] = (
        "institution_words",
        "organization_words",
        "organization_joiners",
        "stopwords",
        "non_names",
    )
    return all(
        len(scan.key(at)) < 2 or scan.number(at) or any(scan.listed(name, at) for name in lists)
        for at in range(first, stop)
    )


def is_state(scan: Scan, first: int, stop: int) -> bool:
    """Whether words name a state or its central bodies, as "the Republic of Poland" and "the Ministry of Health" do."""
    if scan.follows("place_cues", first - scan.listed("articles", first - 1)):
        return False
    start = first - 2 if scan.listed("organization_joiners", first - 1) else first
    return any(scan.listed("state_words", at) and scan.capital(at) for at in range(start, stop + 1))


def locations(scan: Scan) -> Iterator[Span]:
    """Known places, and those that a phrase or a letter's date line introduces."""
    for first, stop, _ in places(scan.language).find(scan.words.keys):
        plain = stop == first + 1 and (scan.everyday(first) or scan.listed("ordinary_names", first))
        plain |= bool(scan.language.pack.capital_nouns) and scan.listed("articles", first - 1)
        cased = scan.words.caseless or (scan.capital(first) and scan.capital(stop - 1))
        if cased and not plain and not is_state(scan, first, stop):
            yield scan.found(first, stop, "location", 0.6)
    for _, first in scan.each("place_cues"):
        if not scan.words.caseless and (stop := place_end(scan, first)) > first and len(scan.gap(first)) <= 2:
            yield scan.found(first, stop, "location", 0.7)
    for _, at in scan.each("place_prepositions"):
        if scan.capital(at) and (scan.ends_as("place_endings", at) or scan.listed("place_words", at)):
            yield scan.found(at, max(at + 1, place_end(scan, at)), "location", 0.6)
    for first in scan.capitals:
        if scan.starts_line(first) and (stop := place_end(scan, first)) > first and scan.gap(stop) == ", ":
            day = stop + (scan.key(stop) in ("den", "am", "le", "il", "a"))
            dated = scan.number(day) and any(
                scan.starts_line(day + n) and scan.number(day + n - 1) for n in (3, 5)
            )
            if dated and stop - first <= 3 and not scan.word(first).isupper():
                yield scan.found(first, stop, "location", 0.6)
