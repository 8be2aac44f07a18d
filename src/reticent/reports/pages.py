"""Writing a report: one self-contained page, with no script and nothing loaded from outside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from reticent.console import count
from reticent.errors import InputError
from reticent.reports import advice, charts, wording
from reticent.runs.files import read_json, write_text
from reticent.runs.folder import RunFolder

_WITH_PAGES = ("audit", "evaluate")


@dataclass(repr=False)
class Run:
    """A finished run, as a template sees it."""

    folder: RunFolder
    summary: Mapping[str, Any]
    manifest: Mapping[str, Any]
    reveal: bool
    label: str = ""
    evaluation: Mapping[str, Any] | None = None

    @property
    def steps(self) -> list[advice.Step]:
        """What to do next."""
        return advice.after_audit(self.summary, self.manifest, self.folder.path)

    def revealed(self, name: str) -> dict[str, Any]:
        """A file of `private/` under `--reveal`, and otherwise nothing."""
        return read_json(self.folder.private / name) if self.reveal else {}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reticent.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shown = (
        wording.percent,
        wording.decimal,
        wording.interval,
        wording.with_interval,
        wording.p_value,
        wording.queries,
    )
    environment.filters |= {
        function.__name__: function for function in (*shown, charts.heights, charts.polyline)
    }
    environment.filters["number"] = "{:,}".format
    environment.globals |= {"wording": wording, "count": count}
    return environment


def write_report(finished: Sequence[tuple[RunFolder, Mapping[str, Any]]], path: Path, *, reveal: bool) -> None:
    """The page of one run, or of several side by side."""
    runs = [Run(folder, summary, folder.manifest(), reveal) for folder, summary in finished]
    for run in runs:
        if run.manifest["command"] not in _WITH_PAGES:
            raise InputError(
                f"{run.folder.path} is a run of '{run.manifest['command']}', which has no report. "
                f"Name runs of {' or '.join(_WITH_PAGES)}."
            )
    columns = _with_evaluations(runs)
    commands = {run.manifest["command"] for run in columns}
    if len(commands) > 1:
        raise InputError(
            "These runs measure different things. Name runs of one command, and evaluations of their models."
        )
    for run, label in zip(columns, _labels([run.folder.path for run in columns]), strict=True):
        run.label = label
    (command,) = commands
    template = f"{command}.html" if len(columns) == 1 or command == "evaluate" else f"{command}_comparison.html"
    page = _environment().get_template(template).render(runs=columns, run=columns[-1], reveal=reveal)
    write_text(path, page, private=reveal)


def _with_evaluations(runs: list[Run]) -> list[Run]:
    """Attach each evaluation to the audits of the same weights."""
    attached = []
    for evaluation in (run for run in runs if run.manifest["command"] == "evaluate"):
        for audit in (run for run in runs if run.manifest["command"] == "audit"):
            if audit.manifest["hashes"]["model"] == evaluation.manifest["hashes"]["model"]:
                audit.evaluation = evaluation.summary
                attached.append(id(evaluation))
    return [run for run in runs if id(run) not in attached]


def _labels(paths: Sequence[Path]) -> list[str]:
    names = [path.resolve().name for path in paths]
    return names if len(set(names)) == len(names) else list(map(str, paths))
