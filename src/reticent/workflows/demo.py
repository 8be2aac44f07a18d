"""The demo: made-up records, a fine-tune that leaks in spite of stand-ins, and `fix`."""

import shutil
from pathlib import Path
from typing import cast

from reticent.console import log
from reticent.corpora.options import SynthOptions
from reticent.corpora.stories import with_story
from reticent.corpora.synth import synthesize
from reticent.models.options import ModelOptions
from reticent.runs.files import write_json, write_json_lines, write_text
from reticent.runs.folder import FORMAT, REPORT, SUMMARY, RunFolder, new_manifest, open_run
from reticent.schemas.audit import AuditSummary
from reticent.schemas.demo import DemoStage, DemoSummary
from reticent.schemas.fix import Trial
from reticent.schemas.manifest import Settings
from reticent.stats.estimates import unmeasured
from reticent.tables.write import record_row
from reticent.workflows.common import StrPath, out_path, settings_of
from reticent.workflows.fix.run import run_fix
from reticent.workflows.options import DemoOptions, FixOptions, TrainOptions
from reticent.workflows.train import run_train

_HOLDOUT_SHARE = 2 / 5
_TRAINING: Settings = {"loss_on": "all", "epochs": 2, "lr": 3e-3, "patience": 0, "validation_records": 8}
_FIXING: Settings = {"defence": "dp", "task": "classify", "max_probes": 48, "swaps": 1}


def run_demo(settings: DemoOptions, *, out: StrPath) -> DemoSummary:
    """Do whatever the folder `out` lacks of the training and the fix."""
    manifest = new_manifest("demo", {name: getattr(settings, name) for name in ("model", "people", "seed")}, {})
    folder = RunFolder(out_path(out))
    if (folder.path / SUMMARY).exists() and (stored := folder.manifest())["command"] == "demo":
        # The defaults were others in the first release, whose finished demos stay as they are.
        typed = settings.model_fields_set & manifest["settings"].keys()
        if all(stored["settings"][name] == manifest["settings"][name] for name in typed):
            return cast(DemoSummary, folder.summary())
    with open_run(folder.path, manifest):
        data, leaky, fixed = (
            folder.path / name for name in ("records.jsonl", "adapter-before", "adapter-after")
        )
        total = round(settings.people / (1 - _HOLDOUT_SHARE))
        corpus = SynthOptions(records=total, holdout_share=_HOLDOUT_SHARE, details=0, seed=settings.seed)
        write_json_lines(data, (record_row(with_story(record, settings.seed)) for record in synthesize(corpus)))
        common = settings_of(settings, ModelOptions) | {"seed": settings.seed}
        log.info("[1/2] Fine-tuning %s, with a stand-in for every name, number and date.", settings.model)
        run_train(data, TrainOptions.parse(common | _TRAINING), model=settings.model, out=leaky)
        log.info("[2/2] Auditing it, and fixing what leaks.")
        result = run_fix(data, FixOptions.parse(common | _FIXING), model=leaky, out=fixed)
        write_text(folder.path / REPORT, (fixed / REPORT).read_text("utf-8"))
        summary: DemoSummary = {
            "format": FORMAT,
            "command": "demo",
            "before": _stage(result["before"], fixed, "before"),
            "after": _stage(result["after"] or result["trials"][-1], fixed, "after"),
            "report": str(folder.path / REPORT),
        }
        write_json(folder.path / SUMMARY, summary)
    return summary


def _stage(trial: Trial, fixed: Path, name: str) -> DemoStage:
    """Copy a model's audit and evaluation beside the records. They are of made-up people, so nothing must hide."""
    runs = RunFolder(fixed).work.private / trial["name"]
    for run, copy in (("audit", name), ("task", f"{name}-task")):
        shutil.copytree(runs / run, fixed.with_name(copy), dirs_exist_ok=True)
    audit = cast(AuditSummary, RunFolder(runs / "audit").summary())
    return {**audit, "accuracy": trial["quality"] or unmeasured()}
