"""The `ner` detector: a token classifier over overlapping windows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from reticent.errors import ReticentError
from reticent.kinds import kind_of
from reticent.models.options import ModelOptions
from reticent.models.tagger import Logits, Tagger
from reticent.pii.detection.protocol import Text
from reticent.pii.detection.rules import people, places
from reticent.pii.detection.rules.scan import WITHIN_NAME, Scan
from reticent.pii.detection.weights import folder_fingerprint
from reticent.pii.text.language import language
from reticent.records import Span

DEFAULT_NER, DEFAULT_NER_LANGUAGE = "dslim/bert-base-NER", "en"
WINDOW, OVERLAP = 160, 32
_PROPER_KINDS = frozenset({"name", "organization", "location", "other", None})
_SENTENCE = re.compile(r"[.!?:]\s|\n")
_CONFIDENT = 0.9


class NerDetector:
    """The named token classifier, or the default one."""

    def __init__(self, model: str, options: ModelOptions) -> None:
        self._name, self._options = model or DEFAULT_NER, options
        self.languages = None if model else (DEFAULT_NER_LANGUAGE,)

    @cached_property
    def _ner(self) -> "Ner":
        with _offering_rules():
            tagger = Tagger(self._name, self._options)
        return Ner(tagger, DEFAULT_NER_LANGUAGE if self._name == DEFAULT_NER else None)

    def fingerprint(self) -> str | None:
        """Of a model in a folder."""
        with _offering_rules():
            return folder_fingerprint(self._name, self._options)

    def find(self, texts: Sequence[Text]) -> list[list[Span]]:
        """The entities of each text."""
        return self._ner([Scan(text, language(code)) for text, code in texts])


@contextmanager
def _offering_rules() -> Iterator[None]:
    try:
        yield
    except ReticentError as error:
        raise type(error)(f"{error} --detector rules needs no model, and finds fewer names.") from None


class _Piece(NamedTuple):
    """A stretch of one text, as tokens with their offsets in that text."""

    scan: int
    ids: list[int]
    offsets: list[tuple[int, int]]


def window_starts(tokens: int, size: int, overlap: int) -> list[int]:
    """Where windows start so that every token is at least half the overlap away from a cut."""
    return list(range(0, max(1, tokens - overlap), size - overlap))


class Ner:
    """`trained_on` is the model's language, if that is known. Others get stricter checks."""

    def __init__(self, tagger: Tagger, trained_on: str | None) -> None:
        self._tagger, self._language = tagger, trained_on
        self._kinds = [None if label == "O" else _kind(label) for label in tagger.labels]
        self._outside = np.array([label == "O" for label in tagger.labels])
        self._only_proper_nouns = set(self._kinds) <= _PROPER_KINDS
        self._cased = tagger.tokenizer.encode("Paris").ids != tagger.tokenizer.encode("paris").ids
        self._is_word: dict[str, bool] = {}

    def __call__(self, scans: Sequence[Scan]) -> list[list[Span]]:
        """The entities of each text."""
        pieces = [piece for number, scan in enumerate(scans) for piece in self._pieces(number, scan)]
        size = min(WINDOW, self._tagger.context)
        overlap = min(OVERLAP, size // 2)
        starts = [window_starts(len(piece.ids), size, overlap) for piece in pieces]
        windows = [p.ids[start : start + size] for p, own in zip(pieces, starts, strict=True) for start in own]
        answers = iter(self._tagger.predict(windows))
        found: list[list[Span]] = [[] for _ in scans]
        for piece, own in zip(pieces, starts, strict=True):
            chances = np.empty((len(piece.ids), len(self._kinds)), np.float32)
            for start in own:
                answer, skipped = next(answers), overlap // 2 if start else 0
                chances[start + skipped : start + len(answer)] = answer[skipped:]
            found[piece.scan] += self._entities(scans[piece.scan], piece, chances)
        return found

    def _in_vocabulary(self, word: str) -> bool:
        if word not in self._is_word:
            self._is_word[word] = len(self._tagger.tokenizer.encode(word, add_special_tokens=False).ids) == 1
        return self._is_word[word]

    def _plain(self, scan: Scan, at: int) -> bool:
        """Whether a word is surely no name, apart from its case."""
        common = scan.never_a_name(at) or scan.everyday(at) or self._in_vocabulary(scan.word(at).lower())
        return common and not people.is_known(scan, at) and not scan.listed("ordinary_names", at)

    def _recased(self, scan: Scan) -> str:
        """A model that learned from cased text finds nothing in lower case, so guess the capitals."""
        text = list(scan.text)
        for at, (start, end) in enumerate(scan.words.places):
            word = scan.word(at).lower()
            named = scan.listed("titles", at - 1) or scan.follows("name_cues", at) or scan.listed("titles", at)
            common = self._in_vocabulary(word) or scan.listed("ordinary_names", at)
            proper = not scan.never_a_name(at) and (not common or (named and not self._plain(scan, at)))
            recased = word.capitalize() if proper or word == "i" or scan.starts_sentence(at) else word
            if len(recased) == end - start:
                text[start:end] = recased
        return "".join(text)

    def _pieces(self, number: int, scan: Scan) -> Iterator[_Piece]:
        """The text, without the sentences in which a cased model of proper nouns has nothing to find."""
        text, stretches = scan.text, [(0, len(scan.text))]
        if self._cased and scan.words.caseless:
            text = self._recased(scan)
        elif self._cased and self._only_proper_nouns and len(scan) > WINDOW // 4:
            stretches = list(self._with_capitals(scan))
        for start, end in stretches:
            # The tokenizer refuses lone surrogates.
            encoded = self._tagger.tokenizer.encode(
                re.sub("[\ud800-\udfff]", "?", text[start:end]), add_special_tokens=False
            )
            if encoded.ids:
                yield _Piece(number, encoded.ids, [(start + a, start + b) for a, b in encoded.offsets])

    def _with_capitals(self, scan: Scan) -> Iterator[tuple[int, int]]:
        firsts = [at for at in range(len(scan)) if at == 0 or _SENTENCE.search(scan.gap(at))]

        def matters(bounds: tuple[int, int]) -> bool:
            first, stop = bounds
            if not scan.word(first).islower() and scan.key(first).isalpha() and not self._plain(scan, first):
                return True
            return any(
                not scan.word(at)[0].islower() and len(scan.word(at)) > 1 and not scan.number(at)
                for at in range(first + 1, stop)
            )

        for kept, run in groupby(zip(firsts, [*firsts[1:], len(scan)], strict=True), matters):
            if kept:
                sentences = list(run)
                start, end = scan.words.offsets(sentences[0][0], sentences[-1][1])
                yield start, min(len(scan.text), end + 1)

    def _entities(self, scan: Scan, piece: _Piece, chances: Logits) -> Iterator[Span]:
        """Whole words, labelled as their first tagged token is, and joined with neighbours of one kind."""
        inside = 1 - chances[:, self._outside].sum(1)
        labels = np.where(self._outside, -1, chances).argmax(1)
        words: dict[int, tuple[str, float]] = {}
        for token in np.flatnonzero(inside > 0.5):
            start, end = piece.offsets[token]
            at = scan.words.after(start)
            while at < len(scan) and scan.words.places[at][0] < end:
                words.setdefault(at, (self._kinds[labels[token]] or "other", float(inside[token])))
                at += 1
        runs: list[list[int]] = []
        for at in sorted(words):
            joined = scan.gap(at) in WITHIN_NAME | {"", ".", ". ", " & "} or not self._only_proper_nouns
            same = runs and runs[-1][-1] == at - 1 and words[at - 1][0] == words[at][0]
            if (
                same
                and joined
                and (scan.gap(at) != ". " or len(scan.key(at - 1)) <= 2)
                and not scan.starts_line(at)
            ):
                runs[-1].append(at)
            else:
                runs.append([at])
        for run in runs:
            kind, score = words[run[0]][0], sum(words[at][1] for at in run) / len(run)
            first, stop = run[0], run[-1] + 1
            if not self._only_proper_nouns:
                yield scan.found(first, stop, kind, score)
            elif self._believable(scan, first, stop, kind, score):
                # A number right before a place is a house number, unless it is a year.
                numbered = (
                    scan.number(first - 1) and scan.gap(first) == " " and scan.gap(first - 1)[-1:] in " \n"
                )
                if kind == "location" and numbered and len(scan.key(first - 1)) < 4:
                    first, kind = first - 1, "address"
                yield scan.found(
                    people.titles_before(scan, first) if kind == "name" else first, stop, kind, score
                )

    def _believable(self, scan: Scan, first: int, stop: int, kind: str, score: float) -> bool:
        """A model of news text marks every capitalized thing, and in another language every odd word."""
        own = range(first, stop)
        if kind == "other" or people.is_eponym(scan, first, stop) or max(len(scan.key(at)) for at in own) < 2:
            return False
        if places.is_generic(scan, first, stop) or all(scan.listed("titles", at) for at in own):
            return False
        # A capitalized everyday word is a defined term of its document: "the Municipality", "the Services".
        term = stop == first + 1 and (scan.everyday(first) or self._in_vocabulary(scan.word(first).lower()))
        if kind != "name" and (
            places.is_state(scan, first, stop) or (kind == "organization" and (term or score < _CONFIDENT))
        ):
            return False
        if self._language in (None, scan.language.code):
            guessed_capitals = self._cased and scan.words.caseless
            return not guessed_capitals or (kind != "organization" and score > _CONFIDENT)
        nouns = [at for at in own if not scan.listed("particles", at) and not scan.listed("titles", at)]
        if score < _CONFIDENT or any(scan.never_a_name(at) or not scan.capital(at) for at in nouns):
            return False
        if kind == "name":
            after_article = scan.listed("articles", first - 1)
            return any(people.is_known(scan, at) and not scan.everyday(at) for at in nouns) or (
                len(nouns) > 1 and not after_article
            )
        introduced = scan.listed("place_prepositions", first - 1) or scan.gap(first).strip() in (",", "(")
        return (
            kind == "location"
            and introduced
            and scan.word(first).istitle()
            and score > 0.99
            and not any(map(scan.everyday, nouns))
        )


def _kind(label: str) -> str:
    return kind_of(re.sub(r"^[BIESLU]-", "", label)) or "other"
