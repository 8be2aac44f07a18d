"""What `evaluate` returns."""

from typing import Literal, NotRequired, TypedDict

from reticent.schemas.common import Estimate


class EvaluateCounts(TypedDict):
    """The records chosen, those of them without a text or a target, and those that got no output."""

    records: int
    skipped: int
    failed: int


class TaskFigures(TypedDict):
    """`quality` repeats the task's main figure, which `metric` names. The others depend on the task."""

    metric: Literal["accuracy", "f1", "rougeL"]
    quality: Estimate
    accuracy: NotRequired[Estimate]
    f1: NotRequired[Estimate]
    f1_by_field: NotRequired[dict[str, Estimate]]
    valid_json: NotRequired[Estimate]
    rouge1: NotRequired[Estimate]
    rouge2: NotRequired[Estimate]
    rougeL: NotRequired[Estimate]
    bertscore: NotRequired[Estimate]


class EvaluateSummary(TaskFigures):
    """An evaluation's `summary.json`."""

    format: int
    command: Literal["evaluate"]
    task: Literal["classify", "extract", "generate"]
    counts: EvaluateCounts
    constrained: bool
