"""The options of `reticent data`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from reticent.options import Positive, SeedOptions, one_or_many


class SynthOptions(SeedOptions):
    """For `data synth`."""

    records: Positive = 1000
    """How many records to write."""
    records_per_person: Positive = 1
    """The most records about one person."""
    holdout_share: Annotated[float, Field(ge=0, le=1)] = 0.4
    """The share of people who are marked as validation, chosen at random."""
    language: Annotated[tuple[str, ...], BeforeValidator(one_or_many), Field(min_length=1)] = ("en",)
    """en, de, es, fr, it, nl, sv, or all. Repeatable, or separated by commas."""
    domain: Literal["clinical", "financial", "both"] = "both"
    """What the records are about."""
    details: Annotated[int, Field(ge=0)] = 3
    """The most sentences to add after the one on the person and the one on the topic."""
