"""Each language's vocabulary, read from `languages/*.toml`, and the guess of a text's language."""

from collections import Counter
from functools import cache, cached_property
from importlib.resources import files

from reticent.pii.text.pack import LanguagePack, TermList
from reticent.pii.text.words import Phrases, Words, fold
from reticent.records import Record

_FOLDER = files("reticent.pii.text") / "languages"
_GUESS_FROM_CHARACTERS = 1500


@cache
def supported() -> tuple[str, ...]:
    """The languages that have a vocabulary, English first."""
    codes = (path.name.removesuffix(".toml") for path in _FOLDER.iterdir() if path.name.endswith(".toml"))
    return tuple(sorted(codes, key=lambda code: (code != "en", code)))


@cache
def _pack(code: str) -> LanguagePack:
    file = f"{code}.toml"
    return (
        LanguagePack.parse((_FOLDER / file).read_text("utf-8"), file) if code in supported() else LanguagePack()
    )


class Language:
    """One language's vocabulary together with the English one, which turns up in all of them."""

    def __init__(self, code: str) -> None:
        self.code, self.pack = code, _pack(code)
        self._packs = [_pack(each) for each in dict.fromkeys((code, "en"))]
        self._phrases: dict[str, Phrases[str]] = {}
        self._own_phrases: dict[str, Phrases[str]] = {}
        self._labels: dict[str, Phrases[str]] = {}
        self._endings: dict[str, tuple[str, ...]] = {}

    def terms(self, name: TermList) -> list[str]:
        """A list as it is written, in this language and in English."""
        return [term for pack in self._packs for term in pack.terms(name)]

    def own_terms(self, name: TermList) -> list[str]:
        """A list as it is written, in this language if it has one and otherwise in English."""
        return (self.pack if name in self.pack.lists else _pack("en")).terms(name)

    def phrases(self, name: TermList) -> Phrases[str]:
        """`terms`, ready to be found in folded words."""
        if name not in self._phrases:
            self._phrases[name] = _indexed(self.terms(name), name)
        return self._phrases[name]

    def own_phrases(self, name: TermList) -> Phrases[str]:
        """`own_terms`, ready to be found in folded words."""
        if name not in self._own_phrases:
            self._own_phrases[name] = _indexed(self.own_terms(name), name)
        return self._own_phrases[name]

    def labels(self, field: str) -> Phrases[str]:
        """The labels of a field in this language and in English, ready to be found in folded words."""
        if field not in self._labels:
            self._labels[field] = _indexed([term for pack in self._packs for term in pack.labels(field)], field)
        return self._labels[field]

    def endings(self, name: TermList) -> tuple[str, ...]:
        """A list of word endings, folded."""
        if name not in self._endings:
            self._endings[name] = tuple(map(fold, self.terms(name)))
        return self._endings[name]

    @cached_property
    def months(self) -> dict[str, int]:
        """The number of each folded month name."""
        months: dict[str, int] = {}
        for code in ("en", self.code):
            named = [item for width in ("abbreviated", "wide") for item in month_names(code, width).items()]
            named += month_names(code, "wide", "stand-alone").items()
            named += [(number, name) for name, number in _pack(code).extra_months.items()]
            for number, name in named:
                months |= {keys[0]: number for keys in Words(name).spellings if len(keys) == 1}
        return months

    @cached_property
    def number_words(self) -> dict[str, int]:
        """The value of each folded number word up to 119, with its spaces and hyphens left out."""
        numbers: dict[str, int] = {}
        for pack in reversed(self._packs):
            ones = _counted(pack.terms("number_words"), 0)
            tens = {key: value for word, value in pack.tens.items() for key in _joined(word)}
            for joiner in ("", *map(fold, pack.terms("number_joiners"))):
                for ten, high in tens.items():
                    for one, low in ones.items():
                        # French counts on past nine: soixante-douze.
                        if 0 < low < (20 if high >= (60 if pack.counts_past_nine else 100) else 10):
                            numbers[ten + joiner + one] = high + low
                            if joiner and low < 10:
                                numbers[one + joiner + ten] = high + low
            numbers |= ones | tens
        return numbers

    @cached_property
    def day_words(self) -> dict[str, int]:
        """The value of each word for a day of the month."""
        days = {word: day for word, day in self.number_words.items() if 1 <= day <= 31}
        for pack in self._packs:
            days |= _counted(pack.terms("day_words"), 1)
        return days


def _indexed(terms: list[str], name: str) -> Phrases[str]:
    phrases: Phrases[str] = Phrases()
    for term in terms:
        for keys in Words(term).spellings:
            phrases.add(keys, name)
    return phrases


def _joined(term: str) -> list[str]:
    return ["".join(keys) for keys in Words(term).spellings]


def _counted(terms: list[str], first: int) -> dict[str, int]:
    numbered = enumerate(terms, first)
    return {key: value for value, term in numbered for form in term.split("|") for key in _joined(form)}


@cache
def month_names(code: str, width: str, context: str = "format") -> dict[int, str]:
    """Babel's month names, or the English ones for a language that it does not know."""
    from babel import Locale, UnknownLocaleError

    try:
        return dict(Locale.parse(code).months[context][width])
    except (UnknownLocaleError, ValueError):
        return month_names("en", width, context)


@cache
def language(code: str | None) -> Language:
    """The vocabulary for a language code. One without a file gets English, with its own month names."""
    return Language(code or "en")


@cache
def _stopwords() -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for code in supported():
        for word in _pack(code).terms("stopwords"):
            codes.setdefault(word, []).append(code)
    return codes


def guess_language(text: str) -> str:
    """The supported language whose common words the text uses most; English when it uses none."""
    stopwords = _stopwords()
    words = text[:_GUESS_FROM_CHARACTERS].lower().replace(":", " ").replace(".", " ").split()
    votes = Counter(code for word in words for code in stopwords.get(word, ()))
    return max(supported(), key=votes.__getitem__) if len(votes) > 1 else next(iter(votes), "en")


def language_of(record: Record) -> str:
    """A record's stated language, or the guess."""
    return record.language or guess_language(record.text)
