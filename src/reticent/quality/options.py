"""The options of quality measures."""

from pathlib import Path
from typing import Literal

from reticent.options import Options, Positive, SeedOptions

METRIC_OF: dict[str, Literal["accuracy", "f1", "rougeL"]] = {
    "classify": "accuracy",
    "extract": "f1",
    "generate": "rougeL",
}
"""Each task's main figure."""


class BertScoreOptions(Options):
    """For commands that compare texts with references."""

    bertscore_model: str = "FacebookAI/roberta-base"
    """The encoder of BERTScore, or none. For other languages than English, choose a multilingual one."""


class TaskOptions(SeedOptions):
    """The settings that decide an evaluation's outputs."""

    task: Literal["classify", "extract", "generate"] = "classify"
    """classify scores an output's first line against the label, extract its JSON fields, and generate its text."""
    max_new_tokens: Positive | None = None
    """Tokens that the model may write (default: enough for the longest target)."""
    constrain: bool = False
    """extract: let the model write only JSON of the schema."""
    json_schema: Path | None = None
    """extract: the JSON schema for --constrain (default: the targets' fields and types)."""
