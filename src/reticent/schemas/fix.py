"""What `fix` returns."""

from typing import Literal, TypedDict

from reticent.schemas.audit import AuditSummary
from reticent.schemas.common import Caveat, Estimate, Reason, Verdict


class Trial(AuditSummary):
    """One model's audit, with how useful the model is. `people` is empty, since this travels with the adapter."""

    name: str
    """original, stand-ins, distil, distil-less, distil-more or dp."""
    title: str
    quality: Estimate | None
    """The task's main figure, which the summary's `metric` names."""
    gain: float | None
    """By how much the loss on strangers is below the base's, in nats a token."""
    kept: Estimate | None
    """That gain, as a share of the original's on the same strangers."""


class FixCounts(TypedDict):
    """People. `moved` of the held-out ones were the original's training data. Quality is measured on `rated`."""

    members: int
    holdout: int
    moved: int
    rated: int


class FixSummary(TypedDict):
    """`summary.json` in the folder of `fix`, which holds an adapter only if the verdict is `no_leak_found`."""

    format: int
    command: Literal["fix"]
    verdict: Verdict
    reasons: list[Reason]
    before: Trial
    after: Trial | None
    """The one that was delivered."""
    trials: list[Trial]
    """The defences, in the order in which they were tried."""
    metric: Literal["accuracy", "f1", "rougeL"] | None
    counts: FixCounts
    caveats: list[Caveat]
