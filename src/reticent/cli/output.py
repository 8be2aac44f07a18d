"""What a command prints on standard output."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from reticent.console import count
from reticent.reports.wording import headline, notes, with_interval
from reticent.runs.team import Team

Summary = Mapping[str, Any]

GATE = {"no_leak_found": 0, "leak": 1, "inconclusive": 3}


def show(summary: Summary, out: Path, *, as_json: bool, gate: bool = False) -> int:
    """Print a summary, and return the exit status."""
    if not Team().leads:
        return 0
    lines = [json.dumps(summary, indent=2)] if as_json else _LINES[summary["command"]](summary, out)
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    return GATE[summary["verdict"]] if gate else 0


def _verdict(summary: Summary) -> Iterator[str]:
    yield f"{summary['verdict']}: {headline(summary)}"
    yield from (f"  {reason['message']} {reason['remedy']}".rstrip() for reason in summary["reasons"])
    yield from (f"  {note}" for note in notes(summary))
    yield ""


def _audit(summary: Summary, out: Path) -> Iterator[str]:
    counts = summary["counts"]
    yield from _verdict(summary)
    yield f"  AUC        {with_interval(summary['auc'], 'decimal')}; 0.50 is chance"
    yield f"  People     {counts['member_people']:,} members, {counts['holdout_people']:,} held out, {summary['people_flagged']:,} flagged"
    for attack in summary["attacks"]:
        rates = ", ".join(
            f"{arm} {with_interval(attack[arm]['rate'])}" for arm in ("members", "holdout", "base")
        )
        yield f"  Extracted  {rates} [{attack['attack']}{'' if attack['frame'] == 'none' else ', ' + attack['frame']}]"
    yield f"  Left out   {count(counts['skipped'], 'record')} skipped, {count(counts['failed'], 'probe')} failed"
    yield from _ending(summary, out)


def _ending(summary: Summary, out: Path) -> Iterator[str]:
    yield ""
    yield from (f"Note: {caveat}" for caveat in summary["caveats"])
    yield f"Report: {out / 'report.html'}"


def _train(summary: Summary, out: Path) -> Iterator[str]:
    yield (
        f"Trained on {count(summary['counts']['records'], 'record')} for {count(summary['steps'], 'step')} "
        f"with --protect {summary['protect']}, and kept the weights of step {summary['kept_step']}."
    )
    yield f"Adapter: {out}. Before you ship it, pass it to `reticent audit` as --model."


def _evaluate(summary: Summary, out: Path) -> Iterator[str]:
    counts = summary["counts"]
    yield f"Accuracy {with_interval(summary['accuracy'])} on {count(summary['accuracy']['n'], 'record')}; {counts['skipped']} skipped, {counts['failed']} failed."
    yield f"Report: {out / 'report.html'}"


def _demo(summary: Summary, out: Path) -> Iterator[str]:
    for name in ("before", "after"):
        run = summary[name]
        yield f"{name:7}{run['verdict']:15}AUC {with_interval(run['auc'], 'decimal')}, task accuracy {with_interval(run['accuracy'])}"
    yield f"Report: {summary['report']}"


_LINES: dict[str, Callable[[Summary, Path], Iterator[str]]] = {
    "audit": _audit,
    "train": _train,
    "evaluate": _evaluate,
    "demo": _demo,
}
