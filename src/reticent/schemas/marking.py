"""The summaries of `detect` and `scrub`, which mark or replace the PII in records."""

from typing import Literal, TypedDict

from reticent.schemas.common import Estimate


class MarkingCounts(TypedDict):
    """What became of the records, and the spans in them."""

    records: int
    skipped: int
    failed: int
    spans: int
    without_pii: int


class Marked(TypedDict):
    """What was found in the records."""

    detectors: list[str]
    counts: MarkingCounts
    by_kind: dict[str, int]
    warnings: list[str]


class DetectorScores(TypedDict, total=False):
    """Recall by entity and by mention, and precision by word. All are there with `score`, and none without."""

    recall: Estimate
    direct_recall: Estimate
    quasi_recall: Estimate
    mention_recall: Estimate
    precision: Estimate
    recall_by_kind: dict[str, Estimate]


class DetectSummary(Marked, DetectorScores):
    """What `detect` returns."""

    format: int
    command: Literal["detect"]


class ScrubSummary(Marked):
    """What `scrub` returns."""

    format: int
    command: Literal["scrub"]
