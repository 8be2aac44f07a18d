"""The commands. Each calls the Python function of its name."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import reticent
from reticent.api.options import AuditOptions, DemoOptions, EvaluateOptions, TrainOptions
from reticent.cli.output import show
from reticent.corpora.options import SynthOptions
from reticent.options import Options

app = App(
    name="reticent",
    help="Find out whether a language model gives away personal data, whose, and how to stop it.",
    version=reticent.__version__,
    help_format="markdown",
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
data_app = app.command(App(name="data", help="Make and prepare records."))

FLAT = Parameter(name="*")
Data = Annotated[
    Path, Parameter(help="The records: JSON Lines, JSON, CSV, TSV, Parquet, xlsx, or a folder of texts.")
]
Model = Annotated[str, Parameter(help="A hub name, a model folder, or a PEFT adapter folder.")]
RunOut = Annotated[Path, Parameter(help="The run folder. The same command again resumes it.")]
FileOut = Annotated[Path, Parameter(help="The .jsonl file to write.")]
Holdout = Annotated[
    Path | None, Parameter(help="Held-out records (default: those whose split is dev, validation or test).")
]
Json = Annotated[bool, Parameter(negative=(), help="Print the summary as JSON, and nothing else.")]
Gate = Annotated[bool, Parameter(negative=(), help="Exit with 1 for leak and 3 for inconclusive.")]


def given(options: Options | None) -> dict[str, Any]:
    """The options that the user typed."""
    return {name: getattr(options, name) for name in options.model_fields_set} if options else {}


@app.command(sort_key=0)
def demo(
    *, out: RunOut = Path("runs/demo"), json: Json = False, options: Annotated[DemoOptions | None, FLAT] = None
) -> int:
    """Fine-tune a small model, audit it, retrain it safely, and audit it again.

    Example: `reticent demo --out runs/demo`
    """
    return show(reticent.demo(out=out, **given(options)), out, as_json=json)


@app.command(sort_key=1)
def audit(
    data: Data,
    /,
    *,
    model: Model,
    out: RunOut,
    base: Annotated[
        str | None, Parameter(help="The model before fine-tuning. An adapter names its own.")
    ] = None,
    holdout: Holdout = None,
    json: Json = False,
    gate: Gate = False,
    options: Annotated[AuditOptions | None, FLAT] = None,
) -> int:
    """Find out whether a fine-tuned model remembers the people in its training records.

    Example: `reticent audit train.jsonl --holdout dev.jsonl --model my-adapter --out runs/before`
    """
    summary = reticent.audit(data, model=model, out=out, base=base, holdout=holdout, **given(options))
    return show(summary, out, as_json=json, gate=gate)


@app.command(sort_key=2)
def train(
    data: Data,
    /,
    *,
    model: Annotated[str, Parameter(help="The base model: a hub name or a folder.")],
    out: Annotated[Path, Parameter(help="The adapter's folder. Checkpoints go to a sibling ending in .work.")],
    holdout: Holdout = None,
    json: Json = False,
    options: Annotated[TrainOptions | None, FLAT] = None,
) -> int:
    """Fine-tune a LoRA adapter with the records' PII protected.

    Example: `reticent train records.jsonl --model HuggingFaceTB/SmolLM2-135M --out safe-adapter`
    """
    return show(
        reticent.train(data, model=model, out=out, holdout=holdout, **given(options)), out, as_json=json
    )


@app.command(sort_key=3)
def evaluate(
    data: Data,
    /,
    *,
    model: Model,
    out: RunOut,
    json: Json = False,
    options: Annotated[EvaluateOptions | None, FLAT] = None,
) -> int:
    """Measure how well a model does its task, on the held-out records if there are any.

    Example: `reticent evaluate records.jsonl --model safe-adapter --task classify --out runs/task`
    """
    return show(reticent.evaluate(data, model=model, out=out, **given(options)), out, as_json=json)


@app.command(sort_key=8)
def report(
    *runs: Annotated[Path, Parameter(help="Finished run folders, the earliest first.")],
    out: Annotated[Path, Parameter(help="The page to write.")] = Path("report.html"),
    reveal: Annotated[bool, Parameter(negative=(), help="Show PII values.")] = False,
) -> None:
    """Write a run's report again, or set several runs side by side.

    Example: `reticent report runs/before runs/after --out comparison.html`
    """
    sys.stdout.write(f"Report: {reticent.report(*runs, out=out, reveal=reveal)}\n")


@data_app.command
def synth(*, out: FileOut, options: Annotated[SynthOptions | None, FLAT] = None) -> None:
    """Write made-up clinical and financial records, with exact spans and a label.

    Example: `reticent data synth --records 1000 --language en,de --out records.jsonl`
    """
    sys.stdout.write(f"Records: {reticent.data.synth(out=out, **given(options))}\n")
