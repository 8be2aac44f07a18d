"""Text as folded words that remember where they stand. All matching works on these."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Keys = tuple[str, ...]

_ASCII_WORD = re.compile(r"[A-Za-z]+|[0-9]+")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_MARK = r"\p{M}\uff9e\uff9f"
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f]")
_WITHOUT_DECOMPOSITION = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th"}
)
_SPELLED = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


@cache
def _word_pattern() -> Any:
    """Letters or digits, with any invisible characters inside; in unspaced scripts, one character."""
    import regex

    letter = rf"[\p{{L}}--[{_UNSPACED}ʼʻʹ\uff9e\uff9f]]"
    return regex.compile(
        rf"{letter}++(?:[{_MARK}]++|\p{{Cf}}*+{letter}++)*+|\p{{Nd}}++(?:\p{{Cf}}++\p{{Nd}}++)*+"
        rf"|[\u1100-\u115f][\u1160-\u11ff]*+|[[{_UNSPACED}]&&\p{{L}}][{_MARK}]*+",
        regex.V1,
    )


@lru_cache(maxsize=1 << 17)
def fold(text: str) -> str:
    """Without case, accents, compatibility forms or invisible characters: Möller is moller."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    visible = (char for char in plain if unicodedata.category(char) != "Cf" and not char.isspace())
    return "".join(str(int(c)) if c.isdecimal() else c for c in visible).translate(_WITHOUT_DECOMPOSITION)


@lru_cache(maxsize=1 << 16)
def _fold_spelled(word: str) -> str:
    return fold(unicodedata.normalize("NFC", word).casefold().translate(_SPELLED))


def is_unspaced(word: str) -> bool:
    """Whether a word is one character of a script that is written without spaces."""
    return not word.isascii() and (
        unicodedata.east_asian_width(word[0]) in "WH" or "\u0e00" <= word[0] <= "\u109f"
    )


class Words:
    """The words of a text. Letters and digits are separate words: "40mg" is two."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._ascii = text.isascii()
        self._pattern = _ASCII_WORD if self._ascii else _word_pattern()
        self.keys: list[str] = (
            _ASCII_WORD.findall(text.lower()) if self._ascii else list(map(fold, self._pattern.findall(text)))
        )

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """Each word's offsets in the original text."""
        return [found.span() for found in self._pattern.finditer(self.text)]

    @cached_property
    def written(self) -> list[str]:
        """Each word as it is written."""
        return list(self._pattern.findall(self.text))

    @property
    def spellings(self) -> list[list[str]]:
        """The keys, and where that differs, the keys with umlauts spelled out: Möller is moeller too."""
        return [self.keys] if self._ascii else self._with_umlauts_spelled

    @cached_property
    def _with_umlauts_spelled(self) -> list[list[str]]:
        spelled = list(map(_fold_spelled, self.written))
        return [self.keys] if spelled == self.keys else [self.keys, spelled]

    @cached_property
    def numbers(self) -> list[int]:
        """The indexes of the words that are digits."""
        return [index for index, key in enumerate(self.keys) if key.isdecimal()]

    @cached_property
    def caseless(self) -> bool:
        """Whether the text is (nearly) all in one case, so that a capital says nothing."""
        upper, lower = sum(map(str.isupper, self.text)), sum(map(str.islower, self.text))
        return min(upper, lower) <= 0.003 * (upper + lower)

    def key(self, index: int) -> str:
        """A word's key; empty beyond either end."""
        return self.keys[index] if 0 <= index < len(self.keys) else ""

    def word(self, index: int) -> str:
        """A word as it is written."""
        return self.written[index]

    def gap(self, index: int) -> str:
        """What stands between a word and the one before it, or the start or end of the text."""
        start = self.places[index - 1][1] if 0 < index <= len(self.keys) else 0
        return self.text[start : self.places[index][0] if index < len(self.keys) else len(self.text)]

    def offsets(self, first: int, stop: int) -> tuple[int, int]:
        """Where the words from `first` up to `stop` stand."""
        return self.places[first][0], self.places[stop - 1][1]

    def after(self, offset: int) -> int:
        """The index of the first word that ends after `offset`."""
        return bisect_right(self.places, offset, key=lambda place: place[1])


def runs_of(keys: list[str], length: int) -> Iterator[Keys]:
    """Every run of so many words, in order."""
    return zip(*(keys[skip:] for skip in range(length)), strict=False)


def starts_of(keys: Iterable[str], separator: int) -> list[int]:
    """Where each key starts, and where one more would, when they are joined by `separator` characters."""
    return list(accumulate((len(key) + separator for key in keys), initial=0))


class Phrases(Generic[T]):
    """Finds sequences of whole words, in time that does not grow with their number."""

    def __init__(self) -> None:
        self._lengths: dict[str, set[int]] = {}
        self._items: dict[Keys, list[T]] = {}

    def __bool__(self) -> bool:
        return bool(self._items)

    def __contains__(self, key: str) -> bool:
        return (key,) in self._items

    def add(self, keys: Iterable[str], item: T) -> None:
        """Let `keys` stand for `item`."""
        if phrase := tuple(keys):
            self._lengths.setdefault(phrase[0], set()).add(len(phrase))
            items = self._items.setdefault(phrase, [])
            if item not in items[-1:]:
                items.append(item)

    def find(self, keys: list[str]) -> Iterator[tuple[int, int, T]]:
        """Every (first word, stop word, item), overlapping ones too."""
        lengths = self._lengths
        for first in [index for index, key in enumerate(keys) if key in lengths]:
            for length in lengths[keys[first]]:
                if first + length <= len(keys):
                    for item in self._items.get(tuple(keys[first : first + length]), ()):
                        yield first, first + length, item

    def items(self, keys: Keys) -> list[T]:
        """What exactly these words stand for."""
        return self._items.get(keys, [])

    def length_at(self, keys: list[str], first: int) -> int:
        """The length of the longest phrase that starts at `first`, or 0."""
        lengths = self._lengths.get(keys[first], ()) if 0 <= first < len(keys) else ()
        fitting = (
            n for n in lengths if first + n <= len(keys) and tuple(keys[first : first + n]) in self._items
        )
        return max(fitting, default=0)

    def length_before(self, keys: list[str], stop: int) -> int:
        """The length of the longest phrase of up to five words that ends at `stop`, or 0."""
        return next((n for n in range(min(5, stop), 0, -1) if tuple(keys[stop - n : stop]) in self._items), 0)
