"""What to do next, as commands to copy."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from reticent.errors import flag


class Step(NamedTuple):
    """A thing to do, and the command that does it."""

    text: str
    command: str | None = None


def command(name: str, manifest: Mapping[str, Any], **options: Any) -> str:
    """A command on the run's own data, read as the run read it."""
    arguments = dict(manifest["arguments"])
    data = arguments.pop("data")
    words = ["reticent", name, f"./{data}" if data.startswith("-") else data]
    for option, value in (arguments | options).items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, bool):
                words.append(flag(option if each else f"no_{option}"))
            elif each is not None:
                words += [f"{flag(option)}={each}"] if str(each).startswith("-") else [flag(option), str(each)]
    return shlex.join(words)


def after_audit(summary: Mapping[str, Any], manifest: Mapping[str, Any], folder: Path) -> list[Step]:
    """The steps that an audit's verdict calls for."""
    model, training = manifest["model"], manifest.get("training") or {}
    base = None if training else manifest["base"]
    if summary["verdict"] == "inconclusive":
        return _settle(summary, manifest, folder)
    if summary["verdict"] == "no_leak_found":
        again = command("audit", manifest, model=model, base=base, out=f"{folder}-gate", gate=True)
        return [
            Step(
                "Keep this report with the model. Audit every new version; this command fails on a leak:", again
            )
        ]
    training = manifest.get("trained_after") or training
    kept = {name: training.get(name) for name in ("loss_on", "epochs", "lr", "batch_size")}
    kept["prompt"] = "TRAINING_PROMPT.txt" if manifest["own_prompt"] else None
    protect, safe = "surrogate", f"{folder}-safe-adapter"
    how = "Retrain it with a stand-in for every personal value:"
    if training.get("protect") == "surrogate":
        protect, how = (
            "mask",
            "It was trained with stand-ins. Retrain it with personal values kept out of the loss:",
        )
    retrain = command(
        "train", manifest, model=manifest["base"] or "BASE_MODEL", protect=protect, **kept, out=safe
    )
    return [
        Step("Do not release this model, and treat its weights as personal data."),
        Step(how, retrain),
        Step("Audit the new model:", command("audit", manifest, model=safe, out=f"{folder}-after")),
        Step("Compare the two:", shlex.join(["reticent", "report", str(folder), f"{folder}-after"])),
    ]


def _settle(summary: Mapping[str, Any], manifest: Mapping[str, Any], folder: Path) -> list[Step]:
    codes = {reason["code"] for reason in summary["reasons"]}
    options = {"model": manifest["model"], "base": "BASE_MODEL" if "no_base" in codes else manifest["base"]}
    if codes & {"no_holdout", "too_few_people"}:
        options["holdout"] = "HELD_OUT_RECORDS.jsonl"
    if "no_fit" in codes:
        options["prompt"] = "TRAINING_PROMPT.txt"
    remedies = dict.fromkeys(reason["remedy"] for reason in summary["reasons"])
    again = command("audit", manifest, **options, out=f"{folder}-2")
    return [*map(Step, remedies), Step("Then audit again, with your own names for any in capitals:", again)]


def after_check(summary: Mapping[str, Any], manifest: Mapping[str, Any], folder: Path) -> list[Step]:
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
    if summary.get("method") != "guarded":
        model = manifest.get("model", "YOUR_MODEL")
        detectors = [name for name in manifest["arguments"].get("detector", []) if name != "none"]
        guarded = command(
            "summarize", manifest, model=model, output_column=None, detector=detectors, out=f"{folder}-guarded"
        )
        steps.append(
            Step("Summarize behind the guard, so that the model never sees a detected value:", guarded)
        )
    return steps + remedies
