"""`reticent.train`."""

from typing import Unpack

from reticent.api.arguments import TrainArguments
from reticent.models.opening import Trainable
from reticent.schemas.training import TrainSummary
from reticent.tables.read import Data
from reticent.workflows.common import StrPath
from reticent.workflows.options import TrainOptions
from reticent.workflows.train import run_train


def train(
    data: Data,
    *,
    model: Trainable,
    out: StrPath,
    holdout: Data | None = None,
    **options: Unpack[TrainArguments],
) -> TrainSummary:
    """Fine-tune `model` on `data` with its PII protected, and write a PEFT adapter into `out`.

    Args:
        data: The records. Those whose `split` is dev, validation or test only validate.
        model: The base model: a hub name, a folder, a loaded model, or a (model, tokenizer) pair. For
            `unlearn` and `dpo`, the adapter to start from. These two and `full` change a loaded model.
        out: The adapter's folder. Checkpoints go to `out.work`, and the same call again resumes.
        holdout: Records to validate on.
        **options: The flags of `reticent train`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    return run_train(data, TrainOptions.parse(options), model=model, out=out, holdout=holdout)
