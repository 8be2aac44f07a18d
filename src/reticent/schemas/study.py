"""What `study` returns."""

from typing import Literal, NotRequired, TypedDict

Status = Literal["planned", "done", "reused", "failed", "waiting"]


class CellLabels(TypedDict):
    """A cell's place in the grid."""

    data: str
    model: str
    method: str
    seed: int
    audit: NotRequired[str]
    variant: NotRequired[str]


class CellOutcome(TypedDict):
    """What became of a cell. One that is `waiting` belongs to another shard."""

    status: Status
    error: NotRequired[str]


class CellRow(CellLabels, CellOutcome):
    """One command of a study, and its run folder within the study's."""

    command: str
    folder: str


class StudySummary(TypedDict):
    """A study's `summary.json`."""

    format: int
    command: Literal["study"]
    counts: dict[Status, int]
    cells: list[CellRow]
    report: NotRequired[str]
    """The page's path. A dry run has none."""
