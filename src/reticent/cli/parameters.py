"""The parameters that several commands have."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from reticent.options import Options
from reticent.schemas.manifest import Settings

FLAT = Parameter(name="*")
Data = Annotated[
    Path,
    Parameter(
        help="The records: JSON Lines, JSON, CSV, TSV, Parquet, xlsx, documents or a folder of them, or hf:NAME."
    ),
]
Model = Annotated[
    str,
    Parameter(
        help="A hub name, a model or adapter folder, or openai:, azure:, anthropic: or bedrock: and a name."
    ),
]
Base = Annotated[str | None, Parameter(help="The model before fine-tuning. An adapter names its own.")]
RunOut = Annotated[Path, Parameter(help="The run folder. The same command again resumes it.")]
FileOut = Annotated[Path, Parameter(help="The .jsonl file to write.")]
Holdout = Annotated[
    Path | None, Parameter(help="Held-out records (default: those whose split is dev, validation or test).")
]
TrainingData = Annotated[
    Path | None, Parameter(help="The records that the model was trained on, to look for too.")
]
Json = Annotated[bool, Parameter(negative=(), help="Print the summary as JSON, and nothing else.")]
Gate = Annotated[bool, Parameter(negative=(), help="Exit with 1 for leak and 3 for inconclusive.")]


def given(options: Options | None) -> Settings:
    """The options that the user typed."""
    return {name: getattr(options, name) for name in options.model_fields_set} if options else {}
