"""`reticent.demo`."""

from typing import Unpack

from reticent.api.arguments import DemoArguments
from reticent.schemas.demo import DemoSummary
from reticent.workflows.common import StrPath
from reticent.workflows.demo import run_demo
from reticent.workflows.options import DemoOptions


def demo(*, out: StrPath = "runs/demo", **options: Unpack[DemoArguments]) -> DemoSummary:
    """Fine-tune a small model on made-up records, audit it, and fix its leak.

    Args:
        out: The folder for the records, both adapters, their runs, and the before-and-after report.
        **options: The flags of `reticent demo`, with underscores.

    Returns:
        `before` and `after` (each audit's summary, with the task's `accuracy`), and the `report`'s path.
    """
    return run_demo(DemoOptions.parse(options), out=out)
