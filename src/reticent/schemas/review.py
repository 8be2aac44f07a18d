"""What `review` returns."""

from typing import Literal, NotRequired, TypedDict

from reticent.schemas.common import Estimate


class ReviewCounts(TypedDict):
    """The first four count records, and the rest values."""

    records: int
    calibration: int
    settled: int
    disputed: int
    missed: int
    marked: int
    removed: NotRequired[int]
    """Where spans are corrected, those that people took away."""


class Missed(TypedDict):
    """Values of one kind that people marked in one system's outputs, and detection had not."""

    system: str
    kind: str
    values: int


class ReviewSummary(TypedDict):
    """A review's `summary.json`."""

    format: int
    command: Literal["review"]
    systems: list[str]
    reviewers: int
    counts: ReviewCounts
    answers: dict[str, dict[str, Estimate]]
    """For a comparison, each question's share of a, b, both and neither."""
    kappa: dict[str, float | None]
    missed: list[Missed]
    folder: str
