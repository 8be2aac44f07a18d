"""Other people's detectors: spaCy, Presidio, and a user's own function."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from reticent.errors import InputError, needs
from reticent.kinds import kind_of
from reticent.pii.detection.rules.scan import Found, Scan

Detector = Callable[[Sequence[Scan]], list[list[Found]]]

_PRESIDIO_MODELS = {"en": "en_core_web_lg", "de": "de_core_news_md", "es": "es_core_news_md"}
_NO_PII = frozenset({"CARDINAL", "ORDINAL", "PERCENT", "QUANTITY", "LAW", "MISC"})
_SPACY_LIMIT = 10**7


def _spacy_model(name: str) -> Any:
    with needs("spacy", "This detector"):
        import spacy
    try:
        pipeline = spacy.load(name)
    except OSError:
        raise InputError(f"The spaCy model {name} is not installed. Install it, or pass its folder.") from None
    pipeline.max_length = _SPACY_LIMIT
    return pipeline


def spacy_detector(name: str) -> Detector:
    """The entities of a spaCy pipeline."""
    pipeline = _spacy_model(name)
    return lambda scans: [
        [
            Found(e.start_char, e.end_char, kind_of(e.label_) or "other")
            for e in doc.ents
            if e.label_ not in _NO_PII
        ]
        for doc in pipeline.pipe(scan.text for scan in scans)
    ]


def presidio_detector() -> Detector:
    """Presidio as it comes, which leaves organizations out. It gets loaded models, so it downloads nothing."""
    os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
    with needs("presidio", "--detector presidio"):
        from presidio_analyzer import AnalyzerEngine
        from presidio_analyzer.nlp_engine import NerModelConfiguration, SpacyNlpEngine
    engines: dict[str, AnalyzerEngine] = {}

    def detect(scan: Scan) -> list[Found]:
        code = scan.language.code if scan.language.code in _PRESIDIO_MODELS else "en"
        if code not in engines:
            models = [{"lang_code": code, "model_name": _PRESIDIO_MODELS[code]}]
            nlp: Any = SpacyNlpEngine(
                models, NerModelConfiguration(labels_to_ignore=[*sorted(_NO_PII), "ORG", "ORGANIZATION"])
            )
            nlp.nlp = {code: _spacy_model(_PRESIDIO_MODELS[code])}
            engines[code] = AnalyzerEngine(nlp_engine=nlp, supported_languages=[code])
        results = engines[code].analyze(scan.text, language=code)
        found = (Found(r.start, r.end, kind_of(r.entity_type) or "other", r.score) for r in results)
        return [each for each in found if each.kind != "other"]

    return lambda scans: [detect(scan) for scan in scans]


def function_detector(function: Callable[[str], Iterable[Any]]) -> Detector:
    """A function from a text to spans, to (start, end, kind) tuples, or to mappings with those keys."""

    def read(item: Any, scan: Scan) -> Found:
        try:
            if isinstance(item, Mapping):
                item = item["start"], item["end"], item["kind"]
            start, end, label = (item.start, item.end, item.kind) if hasattr(item, "kind") else item[:3]
            if 0 <= start < end <= len(scan.text):
                return Found(int(start), int(end), kind_of(label) or "other")
        except (KeyError, TypeError, ValueError, AttributeError):
            pass
        raise InputError(
            "A detector must return (start, end, kind) for each find, with offsets inside the text."
        )

    return lambda scans: [[read(item, scan) for item in function(scan.text)] for scan in scans]
