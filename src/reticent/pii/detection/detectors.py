"""The detectors that `--detector` can name. Each is imported when it is chosen, which keeps `--help` quick."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from reticent.models.options import ServerOptions
from reticent.pii.detection.function import FunctionDetector
from reticent.pii.detection.protocol import Detector


class Family(NamedTuple):
    """One kind of detector, which is named as NAME, as NAME:MODEL, or either way."""

    make: Callable[[str, ServerOptions], Detector]
    """From what follows the colon, which may be nothing, and the run's options."""
    alone: bool = True
    with_model: bool = False


def _rules(model: str, options: ServerOptions) -> Detector:
    from reticent.pii.detection.rules.detector import RulesDetector

    return RulesDetector()


def _ner(model: str, options: ServerOptions) -> Detector:
    from reticent.pii.detection.ner import NerDetector

    return NerDetector(model, options)


def _llm(model: str, options: ServerOptions) -> Detector:
    from reticent.pii.detection.labeller import LlmDetector

    return LlmDetector(model, options)


def _spacy(model: str, options: ServerOptions) -> Detector:
    from reticent.pii.detection.spacy import SpacyDetector

    return SpacyDetector(model)


def _presidio(model: str, options: ServerOptions) -> Detector:
    from reticent.pii.detection.presidio import PresidioDetector

    return PresidioDetector()


DETECTORS = {
    "rules": Family(_rules),
    "ner": Family(_ner, with_model=True),
    "llm": Family(_llm, alone=False, with_model=True),
    "spacy": Family(_spacy, alone=False, with_model=True),
    "presidio": Family(_presidio),
}


def spellings() -> Iterator[str]:
    """Every way to name a detector, as the help writes it."""
    for name, family in DETECTORS.items():
        if family.alone:
            yield name
        if family.with_model:
            yield f"{name}:MODEL"


def is_detector(given: str) -> bool:
    """Whether a name has one of the `spellings`."""
    name, colon, model = given.partition(":")
    family = DETECTORS.get(name)
    return family is not None and (family.with_model and bool(model) if colon else family.alone)


def make_detector(given: str | Callable[..., Any], options: ServerOptions) -> Detector:
    """The detector of a name, or of a user's function."""
    if not isinstance(given, str):
        return FunctionDetector(given)
    name, _, model = given.partition(":")
    return DETECTORS[name].make(model, options)
