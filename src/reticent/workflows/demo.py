"""The demo: made-up records, a fine-tune that leaks, a protected one, and a page that compares them."""

from pathlib import Path

from reticent.console import log
from reticent.corpora.options import SynthOptions
from reticent.corpora.synth import synthesize
from reticent.models.options import ModelOptions
from reticent.reports.pages import write_report
from reticent.runs.files import write_json, write_json_lines
from reticent.runs.folder import FORMAT, REPORT, SUMMARY, RunFolder, new_manifest, open_run
from reticent.schemas.demo import DemoStage, DemoSummary
from reticent.schemas.manifest import Settings
from reticent.tables.write import record_row
from reticent.workflows.audit import run_audit
from reticent.workflows.common import StrPath, out_path, settings_of
from reticent.workflows.evaluate import run_evaluate
from reticent.workflows.options import AuditOptions, DemoOptions, EvaluateOptions, TrainOptions
from reticent.workflows.train import run_train

_HOLDOUT_SHARE = 4 / 7
_TRAINING: Settings = {"loss_on": "all", "epochs": 3, "lr": 3e-3, "patience": 0, "validation_records": 32}
_AUDITING: Settings = {"max_probes": 160, "swaps": 2}


def run_demo(settings: DemoOptions, *, out: StrPath) -> DemoSummary:
    """Do whatever the folder `out` lacks of both stages, and write their report."""
    manifest = new_manifest("demo", {name: getattr(settings, name) for name in ("model", "people", "seed")}, {})
    with open_run(out_path(out), manifest) as folder:
        data, report = folder.path / "records.jsonl", folder.path / REPORT
        total = round(settings.people / (1 - _HOLDOUT_SHARE))
        corpus = SynthOptions(
            records=total, holdout_share=_HOLDOUT_SHARE, details=0, language=("en",), seed=settings.seed
        )
        write_json_lines(data, map(record_row, synthesize(corpus)))
        summary: DemoSummary = {
            "format": FORMAT,
            "command": "demo",
            "before": _stage(data, settings, "before", "none", step=1),
            "after": _stage(data, settings, "after", "surrogate", step=3),
            "report": str(report),
        }
        runs = [RunFolder(folder.path / name) for name in ("before", "before-task", "after", "after-task")]
        write_report([(run, run.summary()) for run in runs], report, reveal=False)
        write_json(folder.path / SUMMARY, summary)
    return summary


def _stage(data: Path, settings: DemoOptions, name: str, protect: str, *, step: int) -> DemoStage:
    """Train an adapter beside the records, audit it, and evaluate it."""
    common = settings_of(settings, ModelOptions) | {"seed": settings.seed}
    adapter, audited, evaluated = map(data.with_name, (f"adapter-{name}", name, f"{name}-task"))
    log.info("[%d/4] Fine-tuning %s with --protect %s.", step, settings.model, protect)
    training = TrainOptions.parse(common | _TRAINING | {"protect": protect})
    run_train(data, training, model=settings.model, out=adapter)
    log.info("[%d/4] Auditing it.", step + 1)
    probing = AuditOptions.parse(common | _AUDITING)
    audit = run_audit(data, probing, model=adapter, out=audited, base=None, holdout=None)
    task = run_evaluate(data, EvaluateOptions.parse(common), model=adapter, out=evaluated)
    return {**audit, "accuracy": task["accuracy"]}
