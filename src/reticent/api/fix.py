"""`reticent.fix`."""

from typing import Unpack

from reticent.api.arguments import FixArguments
from reticent.schemas.fix import FixSummary
from reticent.tables.read import Data
from reticent.workflows.common import StrPath
from reticent.workflows.fix.run import run_fix
from reticent.workflows.options import FixOptions


def fix(
    data: Data,
    *,
    model: StrPath,
    out: StrPath,
    base: StrPath | None = None,
    holdout: Data | None = None,
    **options: Unpack[FixArguments],
) -> FixSummary:
    """Retrain a leaking adapter with one defence after another, and write the most useful one that passes.

    Args:
        data: The records that it was trained on. Those whose `split` is dev, validation or test are the holdout.
        model: The adapter's folder or hub name, or those of a whole fine-tune.
        out: The new adapter's folder, with its report. It holds no adapter if none passes. The tries go to
            `out.work`, and the same call again resumes.
        base: The model before fine-tuning. An adapter names its own.
        holdout: Records of people whom the model never saw. If they are too few, people of `data` join them.
        **options: The flags of `reticent fix`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    return run_fix(data, FixOptions.parse(options), model=model, out=out, base=base, holdout=holdout)
