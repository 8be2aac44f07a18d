"""The one matcher: does a text hold a PII value, in any spelling that gives it away?"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from ahocorasick_rs import AhoCorasick

from reticent.pii.matching.index import CODE_KINDS, Found, WordIndex
from reticent.pii.matching.value import Value
from reticent.pii.text.decoding import readings
from reticent.pii.text.reading import Reading
from reticent.pii.text.words import Words

__all__ = ["CODE_KINDS", "Match", "Matcher", "Rule", "Value"]

Rule = Literal["sound", "exact"]


class Match(NamedTuple):
    """Value number `value` stands at these offsets; only a part of it, if `partial`."""

    value: int
    start: int
    end: int
    partial: bool = False


class Matcher:
    """Finds any of some values, which `values` lists once each. `parts` also finds part of a name or address alone."""

    def __init__(self, values: Iterable[Value], *, rule: Rule = "sound", parts: bool = True) -> None:
        self.values = list(dict.fromkeys(values))
        self._index = _Literal(self.values) if rule == "exact" else WordIndex(self.values, parts)

    def find(self, text: str | Words, language_code: str | None = None) -> list[Match]:
        """All matches, by position. Those of one value never overlap; those of different values may."""
        if isinstance(self._index, _Literal):
            return self._index.find(text if isinstance(text, str) else text.text)
        if not self.values:
            return []
        every, found = _readings(text), []
        for reading in every:
            for each in self._index.find(reading.words, language_code):
                found.append(Found(each.value, *reading.origin(each.start, each.end), *each[3:]))
        matches = [Match(*each[:4]) for each in (_best(found, every[0]) if len(every) > 1 else found)]
        return sorted(matches, key=lambda match: (match.start, -match.end, match.value))


@lru_cache(maxsize=4)
def _readings(text: str | Words) -> list[Reading]:
    """One output is searched for its own values and for other people's, in turn with its source."""
    return readings(Reading(text))


def _best(found: list[Found], likeliest: Reading) -> list[Found]:
    """Of one value's matches in one place, the most complete and exact, and then one that cuts no escape."""

    def rank(each: Found) -> tuple[bool, float, bool, int]:
        cuts = likeliest.widened(each.start, each.end) != (each.start, each.end)
        return each.partial, -each.similarity, cuts, each.start - each.end

    taken: dict[int, set[int]] = defaultdict(set)
    best = []
    for each in sorted(dict.fromkeys(found), key=rank):
        if taken[each.value].isdisjoint(place := range(each.start, each.end)):
            taken[each.value].update(place)
            best.append(each)
    return best


class _Literal:
    """The first paper's rule: the value, lower-cased and with its spaces collapsed, is a substring."""

    def __init__(self, values: list[Value]) -> None:
        self._owners: dict[str, list[int]] = defaultdict(list)
        for index, value in enumerate(values):
            if pattern := self._normalize(value.text)[0].strip():
                self._owners[pattern].append(index)
        self._automaton = AhoCorasick(list(self._owners))

    @staticmethod
    def _normalize(text: str) -> tuple[str, list[int]]:
        pieces, origins = [""], []
        for offset, char in enumerate(text):
            piece = " " if char.isspace() else unicodedata.normalize("NFKD", char).casefold()
            if piece != " " or pieces[-1] != " ":
                pieces.append(piece)
                origins += [offset] * len(piece)
        return "".join(pieces), origins

    def find(self, text: str) -> list[Match]:
        normal, origins = self._normalize(text)
        return sorted(
            (
                Match(index, origins[start], origins[end - 1] + 1)
                for _, start, end in self._automaton.find_matches_as_indexes(normal, overlapping=True)
                for index in self._owners[normal[start:end]]
            ),
            key=lambda match: (match.start, -match.end, match.value),
        )
