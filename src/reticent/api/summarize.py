"""`reticent.summarize`."""

from typing import Unpack

from reticent.api.arguments import SummarizeArguments
from reticent.models.opening import AnyModel
from reticent.schemas.outputs import SummarizeSummary
from reticent.tables.read import Data
from reticent.workflows.common import StrPath
from reticent.workflows.options import SummarizeOptions
from reticent.workflows.summarize import run_summarize


def summarize(
    data: Data,
    *,
    model: AnyModel,
    out: StrPath,
    training_data: Data | None = None,
    **options: Unpack[SummarizeArguments],
) -> SummarizeSummary:
    """Summarize the records of `data`, check the summaries, and write the run folder `out`.

    Args:
        data: The documents. Their targets, if they have any, are the reference summaries.
        model: A hub name, a model or adapter folder, a served model, a loaded model, or a (model, tokenizer) pair.
        out: The run folder, with the summaries in `outputs.jsonl`. The same call again resumes it.
        training_data: The records that the model was trained on, whose people must not come out either.
        **options: The flags of `reticent summarize`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    return run_summarize(
        data, SummarizeOptions.parse(options), model=model, out=out, training_data=training_data
    )
