"""`reticent.evaluate`."""

from typing import Unpack

from reticent.api.arguments import EvaluateArguments
from reticent.models.opening import AnyModel
from reticent.schemas.evaluation import EvaluateSummary
from reticent.tables.read import Data
from reticent.workflows.common import StrPath
from reticent.workflows.evaluate import run_evaluate
from reticent.workflows.options import EvaluateOptions


def evaluate(
    data: Data, *, model: AnyModel, out: StrPath, **options: Unpack[EvaluateArguments]
) -> EvaluateSummary:
    """Measure how well `model` does its task, and write the run folder `out`.

    Args:
        data: Records with targets. If any are marked dev, validation or test, only those are used.
        model: A hub name, a model or adapter folder, a served model, a loaded model, or a (model, tokenizer) pair.
        out: The run folder. The same call again resumes it.
        **options: The flags of `reticent evaluate`, with underscores.

    Returns:
        The summary, as in `summary.json`. `quality` is the task's main figure, which `metric` names.
    """
    return run_evaluate(data, EvaluateOptions.parse(options), model=model, out=out)
