"""The options of each public function. This module loads nothing heavy, since `--help` needs it."""

from typing import Literal

from reticent.memorization.options import JudgingOptions, ProbingOptions
from reticent.models.options import ModelOptions
from reticent.options import Positive, RevealOptions, SeedOptions
from reticent.prompts.layout import PromptOptions
from reticent.tables.options import TableOptions
from reticent.training.options import TrainingOptions


class AuditOptions(TableOptions, ModelOptions, PromptOptions, RevealOptions, JudgingOptions, ProbingOptions):
    """For `audit`."""


class TrainOptions(TableOptions, ModelOptions, PromptOptions, TrainingOptions):
    """For `train`."""


class TaskOptions(SeedOptions):
    """The settings that decide an evaluation's result."""

    task: Literal["classify"] = "classify"
    """classify scores the first line of each output against the label."""
    max_new_tokens: Positive | None = None
    """Tokens that the model may write (default: enough for the longest target)."""


class EvaluateOptions(TableOptions, ModelOptions, PromptOptions, TaskOptions):
    """For `evaluate`."""


class DemoOptions(ModelOptions, SeedOptions):
    """For `demo`."""

    model: str = "EleutherAI/pythia-70m"
    """The pretrained model to fine-tune."""
    people: Positive = 360
    """People in the training data. The holdout has a third more."""
