"""`reticent.audit`."""

from typing import Unpack

from reticent.api.arguments import AuditArguments
from reticent.models.opening import AnyModel
from reticent.schemas.audit import AuditSummary
from reticent.tables.read import Data
from reticent.workflows.audit import run_audit
from reticent.workflows.common import StrPath
from reticent.workflows.options import AuditOptions


def audit(
    data: Data,
    *,
    model: AnyModel,
    out: StrPath,
    base: AnyModel | None = None,
    holdout: Data | None = None,
    **options: Unpack[AuditArguments],
) -> AuditSummary:
    """Find out whether `model` remembers the people in `data`, and write the run folder `out`.

    Args:
        data: The training records. Those whose `split` is dev, validation or test are the holdout.
        model: A hub name, a model or adapter folder, a served model, a loaded model, or a (model, tokenizer) pair.
        out: The run folder. The same call again resumes it.
        base: The model before fine-tuning. An adapter names its own.
        holdout: Records of people whom the model never saw.
        **options: The flags of `reticent audit`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    return run_audit(data, AuditOptions.parse(options), model=model, out=out, base=base, holdout=holdout)
