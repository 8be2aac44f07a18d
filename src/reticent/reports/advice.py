"""What to do after a verdict on outputs."""

import shlex
from pathlib import Path

from reticent.reports.commands import Commands, Step
from reticent.schemas.manifest import Manifest
from reticent.schemas.outputs import CheckSummary, SummarizeSummary


def after_check(summary: CheckSummary | SummarizeSummary, manifest: Manifest, folder: Path) -> list[Step]:
    """The steps that the verdict on outputs calls for."""
    remedies = [
        Step(remedy) for remedy in dict.fromkeys(reason["remedy"] for reason in summary["reasons"]) if remedy
    ]
    if summary["verdict"] != "leak":
        sample = shlex.join(["reticent", "review", str(folder), "ANOTHER_RUN"])
        return [
            *remedies,
            Step(
                "Detectors miss what a reader sees. Have people read a sample, beside another system's:", sample
            ),
        ]
    look = shlex.join(["reticent", "report", str(folder), "--reveal", "--out", f"{folder}-revealed.html"])
    steps = [Step("Do not pass these outputs on."), Step("See each leak beside its source:", look)]
    if any(person["outputs_of_others"] for person in summary.get("exposed", ())):
        steps.append(
            Step(
                "Outputs name people who are not in their source. Find out how those reach the model: "
                "by an example in the prompt, by retrieval, by a shared conversation, or by its training."
            )
        )
    if summary.get("method") != "guarded":
        commands = Commands(manifest["arguments"], folder).changed(
            output_column=None, method=None, variant=None
        )
        detectors = [name for name in manifest["arguments"].get("detector", []) if name != "none"]
        model = manifest.get("model", "YOUR_MODEL")
        guarded = commands("summarize", model=model, detector=detectors, out=commands.beside("guarded"))
        steps.append(
            Step("Summarize behind the guard, so that the model never sees a detected value:", guarded)
        )
    return steps + remedies
