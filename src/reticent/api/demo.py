"""`reticent.demo`."""

from typing import Any

from reticent.api.audit import audit
from reticent.api.evaluate import evaluate
from reticent.api.report import report
from reticent.api.train import train
from reticent.console import log
from reticent.corpora.options import SynthOptions
from reticent.corpora.synth import synthesize
from reticent.models.options import ModelOptions
from reticent.runs.files import write_json, write_json_lines
from reticent.runs.folder import FORMAT, REPORT, SUMMARY, new_manifest, open_run
from reticent.tables.write import record_row
from reticent.workflows.common import StrPath, Summary, out_path, settings_of
from reticent.workflows.options import DemoOptions

_HOLDOUT_SHARE = 4 / 7
_TRAINING: dict[str, Any] = {"loss_on": "all", "epochs": 3, "lr": 3e-3, "patience": 0, "validation_records": 32}
_PROBES = 160


def demo(*, out: StrPath = "runs/demo", **options: Any) -> Summary:
    """Fine-tune a small model on made-up records, audit it, retrain it safely, and audit it again.

    Args:
        out: The folder for the records, both adapters, their runs, and the before-and-after report.
        **options: The flags of `reticent demo`, with underscores.

    Returns:
        `before` and `after` (each audit's summary, with the task's `accuracy`), and the `report`'s path.
    """
    settings = DemoOptions.parse(options)
    common = settings_of(settings, ModelOptions) | {"seed": settings.seed}
    manifest = new_manifest("demo", {name: getattr(settings, name) for name in ("model", "people", "seed")}, {})
    summary: Summary = {"format": FORMAT, "command": "demo"}
    with open_run(out_path(out), manifest) as folder:
        data, runs = folder.path / "records.jsonl", []
        total = round(settings.people / (1 - _HOLDOUT_SHARE))
        corpus = SynthOptions(
            records=total, holdout_share=_HOLDOUT_SHARE, details=0, language=("en",), seed=settings.seed
        )
        write_json_lines(data, map(record_row, synthesize(corpus)))
        for number, (name, protect) in enumerate((("before", "none"), ("after", "surrogate"))):
            adapter = folder.path / f"adapter-{name}"
            runs += [folder.path / name, folder.path / f"{name}-task"]
            log.info("[%d/4] Fine-tuning %s with --protect %s.", 2 * number + 1, settings.model, protect)
            train(data, model=settings.model, out=adapter, protect=protect, **_TRAINING, **common)
            log.info("[%d/4] Auditing it.", 2 * number + 2)
            summary[name] = audit(data, model=adapter, out=runs[-2], max_probes=_PROBES, **common)
            summary[name]["accuracy"] = evaluate(data, model=adapter, out=runs[-1], **common)["accuracy"]
        summary["report"] = str(report(*runs, out=folder.path / REPORT))
        write_json(folder.path / SUMMARY, summary)
    return summary
