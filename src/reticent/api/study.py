"""`reticent.study`."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from reticent.api import data as recipes
from reticent.api.audit import audit
from reticent.api.common import StrPath, Summary, out_path
from reticent.api.detect import detect
from reticent.api.evaluate import evaluate
from reticent.api.options import (
    AuditOptions,
    DataPlantOptions,
    DataSectionOptions,
    DetectOptions,
    EvaluateOptions,
    SummarizeOptions,
    TrainOptions,
)
from reticent.api.summarize import summarize
from reticent.api.train import train
from reticent.console import log
from reticent.corpora.options import FillOptions, SplitOptions, SynthOptions
from reticent.errors import InputError, ReticentError, needs, suggest, unexpected
from reticent.options import Options
from reticent.runs.files import read_json, write_json, writing
from reticent.runs.folder import FORMAT, MANIFEST, SUMMARY, RunFolder, new_manifest, refuse_changes
from reticent.runs.hashes import hash_files, hash_values
from reticent.studies.grid import Cell, in_shard, make_cells
from reticent.studies.spec import DataSpec, Settings, Spec, read_spec
from reticent.studies.tables import Result
from reticent.tables.hub import is_hub_name
from reticent.tables.options import TableOptions

_COMMANDS: dict[str, type[Options]] = {
    "train": TrainOptions,
    "audit": AuditOptions,
    "evaluate": EvaluateOptions,
    "summarize": SummarizeOptions,
}
_STEPS: dict[str, type[Options]] = {
    "detect": DetectOptions,
    "fill": FillOptions,
    "gretel": TableOptions,
    "plant": DataPlantOptions,
    "section": DataSectionOptions,
    "split": SplitOptions,
}
_FUNCTIONS: dict[str, Callable[..., Summary]] = {
    "train": train,
    "audit": audit,
    "evaluate": evaluate,
    "summarize": summarize,
}
_PATHS = ("known_file", "chat_template", "prompts", "json_schema")


def study(
    file: StrPath, *, out: StrPath | None = None, dry_run: bool = False, shard: str | None = None
) -> Summary:
    """Run the grid that a YAML file describes, and write its report, tables and figures into `out`.

    Args:
        file: The study. Paths in it are relative to it.
        out: The study's folder. The same call again does only what is missing.
        dry_run: Only validate the study and list its cells.
        shard: "I/N" does the I-th of N shares. Whichever shard ends last writes the whole report.

    Returns:
        The `cells`, each with its `status`, their `counts`, and the `report`'s path.
    """
    path = out_path(file)
    spec = read_spec(path)
    with _at(str(path)):
        cells = make_cells(spec)
        _validate(spec, cells)
    own = in_shard(cells, shard)
    if dry_run:
        return _summary(own, {cell.folder: {"status": "planned"} for cell in own})
    if out is None:
        raise InputError("Name the study's folder with --out, or pass --dry-run.")
    with needs("study", "A study's report"):
        import matplotlib  # noqa: F401
    runner = _Runner(spec, path.parent, out_path(out))
    for number, cell in enumerate(own, 1):
        runner.run(cell, f"[{number}/{len(own)}]")
    return runner.report(cells)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _options(cell: Cell) -> Settings:
    """Flags may be spelled with hyphens."""
    shared, own = (
        {name.replace("-", "_"): value for name, value in each.items()} for each in (cell.shared, cell.options)
    )
    return {name: value for name, value in shared.items() if name in _COMMANDS[cell.command].model_fields} | own


def _steps(records: DataSpec) -> list[tuple[str, Settings]]:
    return [
        (name, {key.replace("-", "_"): value for key, value in (given or {}).items()})
        for step in records.prepare
        for name, given in step.items()
    ]


def _validate(spec: Spec, cells: list[Cell]) -> None:
    every = {name for options in _COMMANDS.values() for name in options.model_fields}
    for name, records in spec.data.items():
        with _at(f"data.{name}"):
            if (records.path is None) == (records.synth is None):
                raise InputError("give either a path or synth.")
            SynthOptions.parse({key.replace("-", "_"): value for key, value in (records.synth or {}).items()})
            for step, given in _steps(records):
                if step not in _STEPS:
                    raise InputError(
                        f"there is no step '{step}'.{suggest(step, _STEPS)} Use {', '.join(_STEPS)}."
                    )
                _STEPS[step].parse(given)
            for key in (key.replace("-", "_") for key in spec.options | records.options):
                if key not in every:
                    raise InputError(f"options: there is no option '{key}'.{suggest(key, every)}")
    for cell in cells:
        with _at(f"{cell.command} for methods.{cell.labels['method']} on {cell.labels['data']}"):
            settings = _COMMANDS[cell.command].parse(_options(cell))
            if isinstance(settings, TrainOptions) and (settings.method in ("unlearn", "dpo")) != bool(
                cell.adapter
            ):
                raise InputError("unlearn and dpo need a start, and no other training method takes one.")


def _summary(cells: list[Cell], states: dict[str, dict[str, str]]) -> Summary:
    rows = [
        {"command": cell.command, "folder": cell.folder}
        | {k: v for k, v in cell.labels.items() if k != "group"}
        | states[cell.folder]
        for cell in cells
    ]
    counts = Counter(planned=0, done=0, reused=0, failed=0, waiting=0)
    counts.update(row["status"] for row in rows)
    return {"format": FORMAT, "command": "study", "counts": dict(counts), "cells": rows}


class _Runner:
    """Does what a study's folder lacks. Shards share the folder, so locks guard what they have in common."""

    def __init__(self, spec: Spec, home: Path, out: Path) -> None:
        self._spec, self._home, self._out = spec, home, out
        self._states: dict[str, dict[str, str]] = {}
        self._data = cache(self._prepare)
        for name, records in spec.data.items():
            if records.path and not is_hub_name(Path(records.path)) and not self._local(records.path).exists():
                raise InputError(
                    f"data.{name}: there is no file {self._local(records.path)}. Paths are relative to the study."
                )
        manifest = new_manifest("study", {}, {})
        if not (out / MANIFEST).exists() and not (out / ".lock").exists():
            refuse_changes(RunFolder(out), manifest)
        with self._locked(out):
            refuse_changes(RunFolder(out), manifest)
            write_json(out / MANIFEST, manifest)

    @contextmanager
    def _locked(self, folder: Path) -> Iterator[None]:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / ".lock")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _local(self, name: str) -> Path:
        return self._home / Path(name).expanduser()

    def _resolved(self, options: Settings) -> Settings:
        return {
            name: self._local(value) if name in _PATHS and value else value for name, value in options.items()
        }

    def _prepare(self, name: str) -> tuple[Path, str]:
        """A data set's records and their hash. Its steps run once, however many cells and shards need them."""
        records = self._spec.data[name]
        source = (
            Path(records.path or "")
            if is_hub_name(Path(records.path or ""))
            else self._local(records.path or "")
        )
        own = (
            sorted(p for p in source.rglob("*") if p.is_file())
            if records.path and source.is_dir()
            else [source] * source.is_file()
        )
        stamp = hash_values(
            [records.synth, records.prepare, str(source) * is_hub_name(source), hash_files(own)]
        )
        steps = (
            [("synth", {k.replace("-", "_"): v for k, v in records.synth.items()})]
            if records.synth is not None
            else []
        )
        folder = self._out / "private" / f"{name}-{stamp[:12]}"
        with writing(self._out):
            folder.parent.mkdir(mode=0o700, exist_ok=True)
        with self._locked(folder):
            for number, (step, options) in enumerate(steps + _steps(records), 1):
                made = folder / f"{number}-{step}.jsonl"
                if not made.exists():
                    function = detect if step == "detect" else getattr(recipes, step)
                    function(*([] if step == "synth" else [source]), out=made, **self._resolved(options))
                source = made
        return source, stamp

    def _stamp(self, cell: Cell) -> str:
        """A hash of all that a cell was given, by which a finished one is recognized without opening its model."""
        model = self._out / cell.adapter if cell.adapter else self._local(cell.model)
        files = sorted(path for path in model.glob("*") if path.suffix in (".safetensors", ".bin"))
        files += [
            value
            for value in self._resolved(_options(cell)).values()
            if isinstance(value, Path) and value.is_file()
        ]
        weights = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return hash_values(
            [cell.command, _options(cell), cell.model, weights, self._data(cell.labels["data"])[1]]
        )

    def _stamp_path(self, cell: Cell) -> Path:
        folder = self._out / cell.folder
        return folder.with_name(f".{folder.name}.json")

    def _is_finished(self, cell: Cell) -> bool:
        stored = self._stamp_path(cell)
        return (
            (self._out / cell.folder / SUMMARY).exists()
            and stored.exists()
            and read_json(stored).get("stamp") == self._stamp(cell)
        )

    def run(self, cell: Cell, position: str) -> None:
        """Run one cell unless it is finished. Its failure is recorded, and ends nothing else."""
        try:
            if cell.adapter and self._states[cell.adapter]["status"] == "failed":
                raise InputError("Its adapter could not be trained.")
            if self._is_finished(cell):
                self._states[cell.folder] = {"status": "reused"}
                return
            log.info("%s %s %s", position, cell.command, cell.folder)
            local = self._local(cell.model)
            model = self._out / cell.adapter if cell.adapter else local if local.is_dir() else cell.model
            data, function = self._data(cell.labels["data"])[0], _FUNCTIONS[cell.command]
            function(data, model=model, out=self._out / cell.folder, **self._resolved(_options(cell)))
            self._states[cell.folder] = {"status": "done"}
            write_json(self._stamp_path(cell), {"stamp": self._stamp(cell)})
        except Exception as error:
            if os.environ.get("RETICENT_TRACEBACK") and not isinstance(error, ReticentError):
                raise
            message = str(error) if isinstance(error, ReticentError) else unexpected(error)
            log.error("%s failed: %s", cell.folder, message)
            self._states[cell.folder] = {"status": "failed", "error": message}
            with suppress(ReticentError):
                write_json(self._stamp_path(cell), self._states[cell.folder])

    def _elsewhere(self, cell: Cell) -> dict[str, str]:
        """The state of another shard's cell."""
        stored = read_json(self._stamp_path(cell)) if self._stamp_path(cell).exists() else {}
        if "error" in stored:
            return stored
        return {"status": "reused" if stored and self._is_finished(cell) else "waiting"}

    def report(self, cells: list[Cell]) -> Summary:
        """Write the report of all that is finished, in any shard."""
        from reticent.studies.output import write_study

        with self._locked(self._out):
            states = {cell.folder: self._states.get(cell.folder) or self._elsewhere(cell) for cell in cells}
            folders = (
                (cell, RunFolder(self._out / cell.folder))
                for cell in cells
                if states[cell.folder]["status"] in ("done", "reused")
            )
            results = [
                Result(cell.command, cell.labels, folder, folder.summary(), folder.manifest())
                for cell, folder in folders
            ]
            summary: dict[str, Any] = _summary(cells, states)
            summary["report"] = str(write_study(self._out, self._spec.title, results, summary))
            write_json(self._out / SUMMARY, summary)
        return summary
