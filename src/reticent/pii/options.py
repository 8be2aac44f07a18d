"""The options of detection and scrubbing."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, SkipValidation

from reticent.errors import InputError, suggest
from reticent.models.options import ServerOptions
from reticent.options import Options, one_or_many
from reticent.pii.detection.detectors import DETECTORS, is_detector, spellings

Domain = Literal["general", "clinical", "legal", "financial"]


def _detectors(given: tuple[Any, ...]) -> tuple[Any, ...]:
    for each in given:
        if not (callable(each) or each == "none" or (isinstance(each, str) and is_detector(each))):
            plain = [*(name for name, family in DETECTORS.items() if family.alone), "none"]
            raise InputError(
                f"--detector: there is no '{each}'.{suggest(str(each), plain)} Use {', '.join(spellings())} or none."
            )
    if "none" in given and len(set(given)) > 1:
        raise InputError("--detector none cannot go with another detector. Leave one out.")
    return tuple(dict.fromkeys(given))


class DetectorOptions(ServerOptions):
    """For commands that find PII."""

    detector: Annotated[
        tuple[SkipValidation[str], ...], BeforeValidator(one_or_many), AfterValidator(_detectors)
    ] = ()
    """rules, ner, ner:MODEL, llm:MODEL, spacy:MODEL, presidio, or none for only the file's spans and known
    values. Repeatable (default: rules and ner; audit and train trust a file that has spans)."""

    def detectors(self) -> tuple[str | Callable[..., Any], ...]:
        """The detectors to run."""
        return () if "none" in self.detector else self.detector or ("rules", "ner")

    def detector_names(self) -> list[str]:
        """What results call them."""
        return [
            each if isinstance(each, str) else getattr(each, "__name__", "function")
            for each in self.detectors()
        ]


class DomainOptions(Options):
    """For commands that reword."""

    domain: Domain = "general"
    """Decides what the main person is called: an individual, the patient, the applicant or the customer."""
