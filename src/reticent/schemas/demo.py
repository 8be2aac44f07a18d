"""What `demo` returns."""

from typing import Literal, TypedDict

from reticent.schemas.audit import AuditSummary
from reticent.schemas.common import Estimate


class DemoStage(AuditSummary):
    """One adapter's audit, with its accuracy at the task."""

    accuracy: Estimate


class DemoSummary(TypedDict):
    """The demo's `summary.json`."""

    format: int
    command: Literal["demo"]
    before: DemoStage
    after: DemoStage
    report: str
