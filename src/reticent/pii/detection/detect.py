"""Running detectors on records, and making one set of linked spans of what they find."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from reticent.console import log
from reticent.errors import ReticentError
from reticent.models.protocol import Writer
from reticent.pii.detection import adapters
from reticent.pii.detection.adapters import Detector
from reticent.pii.detection.rules.scan import Scan
from reticent.pii.matching.locate import locate
from reticent.pii.matching.match import Value
from reticent.pii.options import DetectorOptions
from reticent.pii.text import names
from reticent.pii.text.language import language, language_of, supported
from reticent.pii.text.words import Words
from reticent.records import FIELDS, Record, Span

DEFAULT_NER, DEFAULT_NER_LANGUAGE = "dslim/bert-base-NER", "en"

Text = tuple[str, str]
"""A text and its language."""
Mark = tuple[int, int, str, str, float]
"""Start, end, kind, detector and score: a detection as a run folder stores it."""


class Detection:
    """The chosen detectors, which load on first use."""

    def __init__(self, options: DetectorOptions, open_writer: Callable[[str], Writer]) -> None:
        self.names = options.detector_names()
        self._options, self._open_writer = options, open_writer
        self._languages: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self.names)

    @cached_property
    def _detectors(self) -> list[Detector]:
        return [self._open(each) for each in self._options.detectors()]

    def _open(self, given: str | Callable[..., Any]) -> Detector:
        if not isinstance(given, str):
            return adapters.function_detector(given)
        family, _, model = given.partition(":")
        if family == "rules":
            from reticent.pii.detection.rules.detector import apply_rules

            return lambda scans: [apply_rules(scan) for scan in scans]
        if family == "ner":
            from reticent.models.tagger import Tagger
            from reticent.pii.detection.ner import Ner

            name = model or DEFAULT_NER
            try:
                return Ner(Tagger(name, self._options), DEFAULT_NER_LANGUAGE if name == DEFAULT_NER else None)
            except ReticentError as error:
                raise type(error)(f"{error} --detector rules needs no model, and finds fewer names.") from None
        if family == "llm":
            from reticent.pii.detection.labeller import Labeller

            return Labeller(self._open_writer(model))
        return adapters.spacy_detector(model) if family == "spacy" else adapters.presidio_detector()

    def find(self, texts: Sequence[Text]) -> list[list[Mark]]:
        """The disjoint marks of each text."""
        scans = [Scan(text, language(code)) for text, code in texts]
        marks: list[list[Mark]] = [[] for _ in scans]
        for name, detector in zip(self.names, self._detectors, strict=True):
            for own, found in zip(marks, detector(scans), strict=True):
                own += [(f.start, f.end, f.kind, name, round(f.score, 3)) for f in found]
        return [_merged(own) for own in marks]

    def note_languages(self, codes: Iterable[str]) -> None:
        """Remember the languages that were read, and warn once of each that is served badly."""
        for code in sorted(set(codes) - self._languages):
            self._languages.add(code)
            if warning := self._warning(code):
                log.warning("%s", warning)

    def warnings(self) -> list[str]:
        """What a result must say of the languages so far."""
        return [warning for code in sorted(self._languages) if (warning := self._warning(code))]

    def _warning(self, code: str) -> str | None:
        if code == DEFAULT_NER_LANGUAGE or not self or not set(self.names) <= {"rules", "ner"}:
            return None
        lacks = "name model" if code in supported() else "name model and no rules"
        return (
            f"There is no {lacks} for the language '{code}', so names without a title or a label may be missed. "
            "Add --detector ner:MODEL with a model for it, or name them with --known."
        )


def _merged(marks: list[Mark]) -> list[Mark]:
    """Overlapping marks become one, of the longest one's kind: "Hospital Gregorio Marañón" is no person."""
    groups: list[list[Mark]] = []
    reached = 0
    for mark in sorted(marks):
        if not groups or mark[0] >= reached:
            groups.append([])
        groups[-1].append(mark)
        reached = max(reached, mark[1])
    leaders = (max(group, key=lambda mark: (mark[1] - mark[0], mark[4])) for group in groups)
    return [
        (group[0][0], max(m[1] for m in group), *leader[2:])
        for group, leader in zip(groups, leaders, strict=True)
    ]


def texts_of(record: Record) -> list[Text]:
    """A record's text and its target, as a detector gets them."""
    code = language_of(record)
    return [(record.content(field), code) for field in FIELDS]


def with_marks(record: Record, marks: Sequence[Sequence[Mark]]) -> Record:
    """The record, located, with the marks of its text and of its target among its spans."""
    new = [
        Span(start, end, kind, field, detector=detector, score=score)
        for field, own in zip(FIELDS, marks, strict=True)
        for start, end, kind, detector, score in own
    ]
    return link(locate(replace(record, spans=(*record.spans, *new))))


def link(record: Record) -> Record:
    """Give the mentions of one value one entity. "Mr Okafor" joins the first full name that holds it."""
    vocabulary = language(record.language)
    keys: dict[Span, object] = {}
    full: dict[str, frozenset[str]] = {}
    for span in sorted(record.spans, key=lambda span: span.start - span.end):
        keys[span] = Value(span.kind, record.value(span), record.language).key
        if span.kind == "name":
            words = Words(record.value(span))
            if parts := frozenset(words.keys[part.start] for part in names.parts(words, vocabulary)):
                whole = keys[span] = next(
                    (full[p] for p in sorted(parts) if parts <= full.get(p, frozenset())), parts
                )
                full |= {part: whole for part in whole if part not in full}
    entities = {keys[span]: span.entity for span in record.spans if span.entity}
    taken = {span.entity for span in record.spans}
    free = (name for number in range(1, 2 * len(keys) + 2) if (name := f"e{number}") not in taken)
    linked = []
    for span in record.spans:
        entity = span.entity or entities.get(keys[span]) or entities.setdefault(keys[span], next(free))
        linked.append(replace(span, entity=entity, identifier="direct" if span.direct else "quasi"))
    return replace(record, spans=tuple(linked))
