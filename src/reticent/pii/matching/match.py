"""The one matcher: does a text hold a PII value, in any spelling that gives it away?"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import and_
from typing import Any, Literal, NamedTuple

from ahocorasick_rs import AhoCorasick

from reticent.kinds import kinds_matched_as
from reticent.pii.matching.codes import CodeIndex
from reticent.pii.matching.near import NearIndex
from reticent.pii.text import names
from reticent.pii.text.ages import bare_number, find_ages
from reticent.pii.text.dates import Day, find_dates
from reticent.pii.text.language import Language, language
from reticent.pii.text.words import Phrases, Words, fold, is_unspaced

Rule = Literal["sound", "exact"]

NEAR_KINDS = kinds_matched_as("near")
CODE_KINDS = kinds_matched_as("code")
WHOLE_KINDS = kinds_matched_as("whole")

_URL_FRAME = re.compile(r"^(?:[a-z]+://)?(?:www\.)?|/$", re.IGNORECASE)
_TYPOGRAPHIC = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"))
_SENTENCE_END = re.compile(r"[.!?:\n]")
_INSIDE_NAME = re.compile(r"[\s,.'’\-\u2010\u2011]{0,4}")


_words = lru_cache(maxsize=4096)(Words)


@dataclass(frozen=True, slots=True, repr=False)
class Value:
    """A PII value to look for."""

    kind: str
    text: str
    language: str | None = None

    @property
    def words(self) -> Words:
        """Its words."""
        return _words(self.text)

    @property
    def key(self) -> tuple[str, str]:
        """Equal for two spellings that differ only in case, accents, punctuation or a title."""
        words = self.words
        kept = names.core(words, language(self.language)) if self.kind == "name" else range(len(words))
        return self.kind, "".join(words.keys[kept.start : kept.stop])


class Match(NamedTuple):
    """Value number `value` stands at these offsets; only a part of it, if `partial`."""

    value: int
    start: int
    end: int
    partial: bool = False


class _Hit(NamedTuple):
    value: int
    first: int
    stop: int
    partial: bool = False
    similarity: float = 100.0


class Matcher:
    """Finds any of a list of values. `parts` also finds part of a name or address alone."""

    def __init__(self, values: Iterable[Value], *, rule: Rule = "sound", parts: bool = True) -> None:
        self.values = list(values)
        self._parts = parts
        self._literal = _Literal(self.values) if rule == "exact" else None
        self._phrases: Phrases[tuple[int, bool]] = Phrases()
        self._name_parts: Phrases[tuple[int, int, bool]] = Phrases()
        self._last_part: dict[int, int] = {}
        self._near = NearIndex()
        self._waiting_codes: list[int] = []
        self._days: dict[tuple[int | None, ...], list[tuple[int, Day]]] = {}
        self._ages: dict[int, list[int]] = {}
        if not self._literal:
            for index, value in enumerate(self.values):
                self._add(index, value)

    def find(self, text: str | Words, language_code: str | None = None) -> list[Match]:
        """All matches, by position. Those of one value never overlap; those of different values may."""
        if self._literal:
            return self._literal.find(text if isinstance(text, str) else text.text)
        if not self.values:
            return []
        words = Words(text) if isinstance(text, str) else text
        best = sorted(
            set(self._hits(words, language(language_code))),
            key=lambda hit: (hit.partial, -hit.similarity, hit.first - hit.stop, hit.first),
        )
        taken: dict[int, set[int]] = defaultdict(set)
        matches = []
        for hit in best:
            place = range(hit.first, hit.stop)
            if taken[hit.value].isdisjoint(place) and (found := self._confirm(hit, words)):
                taken[hit.value].update(place)
                matches.append(Match(hit.value, *found, hit.partial))
        return sorted(matches, key=lambda match: (match.start, -match.end, match.value))

    @cached_property
    def _codes(self) -> CodeIndex:
        """Built for the first text that has a number, which many outputs do not."""
        codes = CodeIndex()
        for index in self._waiting_codes:
            codes.add(self.values[index].kind, self.values[index].words, index)
        return codes

    def _add(self, index: int, value: Value) -> None:
        vocabulary = language(value.language)
        words = _spelled(value)
        kept = names.core(words, vocabulary) if value.kind == "name" else range(len(words))
        if value.kind == "age" and self._add_age(index, words, vocabulary):
            return
        for keys in words.spellings:
            self._phrases.add(keys[kept.start : kept.stop], (index, False))
            if value.kind in NEAR_KINDS:
                self._near.add(" ".join(keys[kept.start : kept.stop]), index)
        if value.kind == "name":
            self._add_name_parts(index, words, vocabulary)
        elif value.kind == "address" and self._parts:
            for line in map(Words, re.split(r"[,\n]", value.text)):
                if 1 < len(line) < len(words) and sum(len(key) for key in line.keys if key.isalpha()) > 5:
                    self._phrases.add(line.keys, (index, True))
        elif value.kind in CODE_KINDS:
            self._waiting_codes.append(index)
        elif value.kind == "date":
            for mention in find_dates(words, vocabulary):
                # A table's 04/03/1950 follows the settings of a spreadsheet, not the language of the text.
                for day in mention.readings[:1] if "." in value.text else mention.readings:
                    self._days.setdefault(day[1:], []).append((index, day))

    def _add_age(self, index: int, words: Words, vocabulary: Language) -> bool:
        """Index an age by its years. Return whether that is all it has: a bare number is no phrase."""
        years = bare_number(words, vocabulary)
        if years is None:
            years = next((age.years for age in find_ages(words, vocabulary)), None)
        if years is None and len(words.numbers) == 1 and words.numbers[0] == len(words) - 1:
            years = bare_number(Words(words.keys[-1]), vocabulary)  # "about 68"
        if years is not None:
            self._ages.setdefault(years, []).append(index)
        return years is not None and (len(words) == 1 or words.keys[-1] in vocabulary.phrases("years"))

    def _add_name_parts(self, index: int, words: Words, vocabulary: Language) -> None:
        parts = names.parts(words, vocabulary)
        self._last_part[index] = len(parts) - 1
        for keys in words.spellings:
            if not self._parts and len(parts) > 1:
                # Among many names, each part has many owners, so index the other orders whole.
                given, family = (keys[part.start : part.stop] for part in (parts[0], parts[-1]))
                self._phrases.add(given + family, (index, False))
                self._phrases.add(family + given, (index, False))
            for number, part in enumerate(parts if self._parts else ()):
                self._name_parts.add(keys[part.start : part.stop], (index, number, False))
                if len(keys[part.start]) > 3:
                    self._name_parts.add([keys[part.start] + "s"], (index, number, True))

    def _hits(self, words: Words, vocabulary: Language) -> Iterator[_Hit]:
        for keys in words.spellings:
            exact = list(self._phrases.find(keys))
            for first, stop, (index, partial) in exact:
                if stop - first > 1 or self._stands_alone(index, words, first, vocabulary):
                    yield _Hit(index, first, stop, partial)
            searched = keys if self._parts else _unexplained(words, keys, exact, vocabulary)
            for first, stop, index, similarity in self._near.find(searched):
                # One word that is nearly a name is most often just another word: margin, Marin.
                alone = self._parts and names.used_as_name(words, first, vocabulary)
                if similarity < 100 and (stop - first > 1 or alone):
                    yield _Hit(index, first, stop, False, similarity)
            if self._name_parts:
                yield from self._name_hits(words, keys, vocabulary)
        if not self._parts and self._last_part:
            yield from self._hits_without_initials(words)
        if self._waiting_codes and words.numbers:
            yield from (_Hit(index, first, stop) for first, stop, index in self._codes.find(words))
        if self._days:
            for mention in find_dates(words, vocabulary):
                for day in mention.readings:
                    for index, wanted in self._days.get(day[1:], ()):
                        partial = day.year is None and wanted.year is not None
                        if day.agrees(wanted) and (self._parts or not partial):
                            yield _Hit(index, mention.first, mention.stop, partial)
        if self._ages:
            for age in find_ages(words, vocabulary):
                owners = () if age.years is None else self._ages.get(age.years, ())
                yield from (_Hit(index, age.first, age.stop) for index in owners)

    def _stands_alone(self, index: int, words: Words, at: int, vocabulary: Language) -> bool:
        """Whether one word that equals a whole value is that value."""
        value, key = self.values[index], words.keys[at]
        if value.kind in NEAR_KINDS:
            # Among many people somebody is called Good or Will, so there a sentence's first capital is not enough.
            opens = (
                not self._parts and len(words) > 1 and (at == 0 or bool(_SENTENCE_END.search(words.gap(at))))
            )
            titled = words.key(at - 1) in vocabulary.phrases("titles")
            named = names.used_as_name(words, at, vocabulary) and (titled or not opens)
            return named or not names.is_ordinary((key,), vocabulary)
        if len(key) <= 2 and key.isalpha() and not is_unspaced(key):
            return words.word(at) in value.text and words.gap(at) not in ("'", "’")
        return True

    def _name_hits(self, words: Words, keys: list[str], vocabulary: Language) -> Iterator[_Hit]:
        """Join neighbouring parts of one name: "Okafor, Chidi" and "Chidi N. Okafor" are the whole name."""
        runs: dict[int, list[tuple[int, int, set[int]]]] = defaultdict(list)
        for first, stop, (index, number, genitive) in self._name_parts.find(keys):
            if genitive and not names.used_as_name(words, first, vocabulary):
                continue
            own = runs[index]
            if own and _adjoins(words, own[-1][1], first, vocabulary):
                own[-1] = (own[-1][0], max(stop, own[-1][1]), own[-1][2] | {number})
            else:
                own.append((first, stop, {number}))
        for index, own in runs.items():
            for first, stop, numbers in own:
                ordinary = len(numbers) == 1 and names.is_ordinary((keys[first],), vocabulary)
                if not ordinary or names.used_as_name(words, first, vocabulary):
                    yield _Hit(index, first, stop, not {0, self._last_part[index]} <= numbers)

    def _hits_without_initials(self, words: Words) -> Iterator[_Hit]:
        kept = [at for at, key in enumerate(words.keys) if len(key) > 1 or not key.isalpha()]
        if len(kept) < len(words):
            for first, stop, (index, _) in self._phrases.find([words.keys[at] for at in kept]):
                if index in self._last_part and 0 < kept[stop - 1] - kept[first] - (stop - 1 - first) <= 2:
                    yield _Hit(index, kept[first], kept[stop - 1] + 1)

    def _confirm(self, hit: _Hit, words: Words) -> tuple[int, int] | None:
        """The offsets of a hit with the value's own outer punctuation, unless its punctuation rules it out."""
        start, end = words.offsets(hit.first, hit.stop)
        value = self.values[hit.value]
        if value.kind == "phone":
            start -= words.text[start - 1 : start] == "(" and ")" in words.text[start:end]
            start -= words.text[start - 1 : start] == "+"
        if value.kind not in WHOLE_KINDS:
            return start, end
        wanted = _spelled(value)
        inner = range(1, len(wanted))
        if any(_punctuation(wanted.gap(at)) != _punctuation(words.gap(hit.first + at)) for at in inner):
            return None
        if value.kind == "email":
            longer_before = hit.first and words.gap(hit.first) in ("", ".", "_", "-", "+")
            if longer_before and not is_unspaced(words.keys[hit.first - 1]):
                return None
        before, after = wanted.gap(0), wanted.gap(len(wanted))
        if words.text.endswith(before, 0, start):
            start -= len(before)
        if words.text.startswith(after, end):
            end += len(after)
        return start, end


def _unexplained(
    words: Words, keys: list[str], exact: list[tuple[int, int, Any]], vocabulary: Language
) -> list[str]:
    """The keys where a misspelt value of many may stand, with the rest blanked; none if there is no such place.

    What is exactly one person's name is not a misspelling of another's, and nor are words in lower case
    amid cased text. Leaving them out keeps the work from growing with the number of values.
    """
    taken = {at for first, stop, _ in exact if stop - first > 1 for at in range(first, stop)}
    particles = vocabulary.phrases("particles")
    kept = [
        at not in taken and (not word.islower() or keys[at] in particles)
        for at, word in enumerate(words.written)
    ]
    if words.text.islower():
        kept = [at not in taken for at in range(len(keys))]
    return (
        [key if keep else "#" for key, keep in zip(keys, kept, strict=True)]
        if any(map(and_, kept, kept[1:]))
        else []
    )


def _spelled(value: Value) -> Words:
    """The words that give a value away: a web address needs no "https://www."."""
    return _words(_URL_FRAME.sub("", value.text)) if value.kind == "url" else value.words


def _punctuation(gap: str) -> str:
    return "".join(fold(gap).translate(_TYPOGRAPHIC).split())


def _adjoins(words: Words, stop: int, first: int, vocabulary: Language) -> bool:
    if first - stop > 3 or not all(names.is_filler(key, vocabulary) for key in words.keys[stop:first]):
        return False
    gaps = map(words.gap, range(stop, first + 1))
    return all(_INSIDE_NAME.fullmatch(gap) and gap.count("\n") < 2 for gap in gaps)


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
