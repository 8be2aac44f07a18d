"""`reticent.check`."""

from typing import Unpack

from reticent.api.arguments import CheckArguments
from reticent.schemas.outputs import CheckSummary
from reticent.tables.read import Data
from reticent.workflows.check import run_check
from reticent.workflows.common import StrPath
from reticent.workflows.options import CheckOptions


def check(
    data: Data, *, out: StrPath, training_data: Data | None = None, **options: Unpack[CheckArguments]
) -> CheckSummary:
    """Find out whether the outputs in `data` repeat who their sources were about, and write the run folder `out`.

    Args:
        data: Records with a `text` and the `output` that any system made of it.
        out: The run folder.
        training_data: The records that the system was trained on, whose people must not come out either.
        **options: The flags of `reticent check`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    return run_check(data, CheckOptions.parse(options), out=out, training_data=training_data)
