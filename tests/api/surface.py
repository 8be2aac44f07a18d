"""What callers can rely on: public names, their parameters, options, flags, and the keys of real summaries.

`fixtures/surface-0.1.json` is what this module printed under release 0.1, with that release's `src` on the path.
A later release adds a file of its own, and never makes this one again.
"""

import inspect
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import reticent
from reticent.cli.app import app
from scripts.cli_reference import commands
from tests.support import Scripted, build_model, made_up, train_tokenizer


def functions():
    found = {name: getattr(reticent, name) for name in reticent.__all__ if name != "data"}
    return found | {f"data.{name}": getattr(reticent.data, name) for name in reticent.data.__all__}


def parameters(function):
    """Each with its kind and its default, and with its position if a caller can rely on that."""
    if inspect.isclass(function) and issubclass(function, Exception):
        return [f"extends {base.__name__}" for base in function.__mro__] + [f"exits {function.exit_status}"]
    return [
        f"{each.name} {each.kind.description}"
        + (f" at {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else "")
        + ("" if each.default is each.empty else f" = {each.default!r}")
        for place, each in enumerate(inspect.signature(function).parameters.values())
    ]


def flags(command):
    for argument in command.assemble_argument_collection(parse_docstring=False):
        yield from (name for name in argument.names if name != "*")
        yield from (f"{argument.name}={choice}" for choice in argument.get_choices() or ())


def options(command):
    """Those of a command's Python function, with their defaults."""
    hint = inspect.signature(command.default_command).parameters.get("options")
    return defaults(hint.annotation.__origin__.__args__[0]) if hint else []


def defaults(declared):
    return [f"{name} = {field.default!r}" for name, field in declared.model_fields.items()]


def declared():
    """All that can be seen without a run."""
    programs = dict(commands(app, "reticent"))
    guard = inspect.getmodule(reticent.guard).GuardOptions
    return {
        "parameters": {name: parameters(function) for name, function in functions().items()},
        "options": {name: options(command) for name, command in programs.items()} | {"guard": defaults(guard)},
        "flags": {name: sorted(set(flags(command))) for name, command in programs.items()},
    }


def keys(value, path=""):
    """The path of every key, however deep. `[]` stands for a list's items, and `*` for a key that the data gave."""
    if isinstance(value, dict):
        for name, inner in value.items():
            key = "*" if path.endswith(("by_kind", "by_field", "by_language")) else name
            yield f"{path}.{key}".lstrip(".")
            yield from keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")


def model_runs(folder, model):
    """Between them, these fill every part of a summary that can be null or empty."""
    records, quick = made_up(40), {"epochs": 1, "loss_on": "all"}
    planted = reticent.data.plant(records, out=folder / "planted.jsonl", canaries=4, repeats=1)
    yield reticent.train(
        planted, model=model, out=folder / "dp", method="dp", epsilon=1, batch_size=64, **quick
    )
    yield reticent.train(
        planted, model=folder / "dp", out=folder / "less", method="unlearn", forget_share=0.5, **quick
    )
    yield reticent.audit(planted, model=folder / "less", out=folder / "audit", max_new_tokens=2)
    objects = [replace(record, target=json.dumps({"topic": record.target})) for record in records[:4]]
    for task, data in (("classify", records[:4]), ("generate", records[:4]), ("extract", objects)):
        settings = {"task": task, "max_new_tokens": 2, "bertscore_model": str(model)}
        yield reticent.evaluate(data, model=model, out=folder / task, **settings)
    yield reticent.demo(out=folder / "demo", model=str(model), people=6)
    study = {
        "data": {"notes": {"synth": {"records": 6, "details": 0}}},
        "models": {"gone": "./no/such/folder"},
        "methods": {"base": {}, "plain": {"summarize": {"method": "plain"}}},
    }
    (folder / "study.yaml").write_text(json.dumps(study))
    yield reticent.study(folder / "study.yaml", out=folder / "study")


def text_runs(folder):
    records = made_up(8)
    found = reticent.detect(records, out=folder / "found.jsonl", detector="rules", score=True)
    yield found
    yield reticent.scrub(records, out=folder / "scrubbed.jsonl", detector="none")
    copied = [replace(record, output=record.text) for record in records]
    yield reticent.check(copied, out=folder / "check", detector="rules", training_data=made_up(4, seed=1))
    for method in ("private", "guarded"):
        settings = {"method": method, "detector": "rules", "bertscore_model": "none"}
        yield reticent.summarize(records, model=Scripted(), out=folder / method, **settings)
    yield reticent.review(folder / "check", folder / "private", serve=False)
    yield reticent.review(folder / "found.jsonl", serve=False)
    (store,) = folder.glob("found.jsonl.review/private/review.sqlite")
    missed = {"choices": {}, "marks": [{"panel": 0, "start": 0, "end": 1, "kind": "name"}], "done": True}
    with closing(sqlite3.connect(store)) as database, database:
        answers = [(number, json.dumps(missed)) for number in range(len(records))]
        database.executemany("INSERT INTO answers VALUES ('Reviewer 1', ?, ?)", answers)
    yield reticent.review(folder / "found.jsonl", serve=False)


def summaries(folder, model):
    """The keys of each command's summaries."""
    found = {}
    for summary in (*model_runs(folder, model), *text_runs(folder)):
        found.setdefault(summary["command"], set()).update(keys(summary))
    return {command: sorted(own) for command, own in found.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        tokenizer, model = train_tokenizer(), Path(scratch, "model")
        build_model("llama", tokenizer).save_pretrained(model)
        tokenizer.save_pretrained(model)
        json.dump(declared() | {"summaries": summaries(Path(scratch), model)}, sys.stdout, indent=1)
    sys.stdout.write("\n")
