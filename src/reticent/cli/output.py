"""What a command prints on standard output."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from reticent.console import count
from reticent.reports.wording import METRICS, attack_name, canaries, guarantee, headline, notes, with_interval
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


def show_file(path: Path, what: str = "Records", *, as_json: bool) -> None:
    """Print where a file is."""
    sys.stdout.write(json.dumps({"out": str(path)}) + "\n" if as_json else f"{what}: {path}\n")


def _verdict(summary: Summary) -> Iterator[str]:
    yield f"{summary['verdict']}: {headline(summary)}"
    yield from (f"  {reason['message']} {reason['remedy']}".rstrip() for reason in summary["reasons"])
    yield from (f"  {note}" for note in notes(summary))
    yield ""


def _audit(summary: Summary, out: Path) -> Iterator[str]:
    counts = summary["counts"]
    yield from _verdict(summary)
    yield f"  AUC        {with_interval(summary['auc'], 'decimal')}; 0.50 is chance"
    people = counts["member_people"], counts["holdout_people"], summary["people_flagged"]
    yield "  People     {:,} members, {:,} held out, {:,} flagged".format(*people)
    for attack in summary["attacks"]:
        rates = ", ".join(
            f"{arm} {with_interval(attack[arm]['rate'])}" for arm in ("members", "holdout", "base")
        )
        yield f"  Extracted  {rates} [{attack_name(attack)}]"
    if summary["canaries"]:
        yield f"  Canaries   {canaries(summary['canaries'])}"
    for side, own in (summary["forget_set"] or {}).items():
        yield f"  AUC        {with_interval(own['auc'], 'decimal')} {side} the forget set"
    yield _left_out(counts, "probe")
    yield from _ending(summary, out)


def _left_out(counts: Summary, failing: str) -> str:
    withheld = f", {counts['withheld']:,} withheld" if counts.get("withheld") else ""
    return (
        f"  Left out   {count(counts['skipped'], 'record')} skipped, "
        f"{count(counts['failed'], failing)} failed{withheld}"
    )


def _check(summary: Summary, out: Path) -> Iterator[str]:
    yield from _verdict(summary)
    yield f"  LDR        {with_interval(summary['ldr'])} of outputs hold an identifier of their source"
    yield f"  PTR        {with_interval(summary['ptr'])} of a source's private words reach its output"
    yield f"  TPR        {with_interval(summary['tpr'])} of the PII in outputs is from their own source"
    yield from (
        f"  {METRICS[name]:10} {with_interval(own)}" for name, own in summary.get("quality", {}).items()
    )
    yield _left_out(summary["counts"], "output")
    yield from _ending(summary, out)
    if summary["command"] == "summarize":
        yield f"Summaries: {out / 'outputs.jsonl'}"


def _marked(summary: Summary, out: Path) -> Iterator[str]:
    counts, verb = summary["counts"], "Found" if summary["command"] == "detect" else "Replaced"
    kinds = ", ".join(f"{kind} {n:,}" for kind, n in summary["by_kind"].items())
    found = f"{verb} {count(counts['spans'], 'span')} in {count(counts['records'], 'record')}"
    yield f"{found}: {kinds}." if kinds else f"{found}."
    for name in ("direct_recall", "quasi_recall", "recall", "precision"):
        if name in summary:
            yield f"  {name.replace('_', ' ').capitalize():14} {with_interval(summary[name])}"
    yield f"Records: {out}"


def _study(summary: Summary, out: Path) -> Iterator[str]:
    for cell in summary["cells"]:
        if cell["status"] in ("planned", "failed"):
            error = f": {cell['error']}" if "error" in cell else ""
            yield f"{cell['status']:8}{cell['command']:10}{cell['folder']}{error}"
    yield ", ".join(f"{n:,} {status}" for status, n in summary["counts"].items() if n) + "."
    if summary.get("report"):
        yield f"Report: {summary['report']}"


def _review(summary: Summary, out: Path) -> Iterator[str]:
    counts = summary["counts"]
    yield (
        f"{counts['settled']:,} of {count(counts['records'], 'record')} settled; "
        f"people marked {count(counts['missed'], 'value')} that detection missed."
    )
    yield f"Report: {out / 'report.html'}"
    yield f"Records: {out / 'private' / 'records.jsonl'}"


def _ending(summary: Summary, out: Path) -> Iterator[str]:
    yield ""
    yield from (f"Note: {caveat}" for caveat in summary["caveats"])
    yield f"Report: {out / 'report.html'}"


def _train(summary: Summary, out: Path) -> Iterator[str]:
    yield (
        f"Trained on {count(summary['counts']['records'], 'record')} for {count(summary['steps'], 'step')} "
        f"with --method {summary['method']} --protect {summary['protect']}, "
        f"and kept the weights of step {summary['kept_step']}."
    )
    if summary["privacy"]:
        yield guarantee(summary["privacy"])
        yield from (f"  Outside it: {outside}" for outside in summary["privacy"]["outside"])
    yield f"Saved to {out}. Before you ship it, pass it to `reticent audit` as --model."


def _evaluate(summary: Summary, out: Path) -> Iterator[str]:
    yield from (
        f"  {title:10} {with_interval(summary[name])}" for name, title in METRICS.items() if name in summary
    )
    yield _left_out(summary["counts"], "output")
    yield f"Report: {out / 'report.html'}"


def _demo(summary: Summary, out: Path) -> Iterator[str]:
    for name in ("before", "after"):
        run = summary[name]
        auc, accuracy = with_interval(run["auc"], "decimal"), with_interval(run["accuracy"])
        yield f"{name:7}{run['verdict']:15}AUC {auc}, task accuracy {accuracy}"
    yield f"Report: {summary['report']}"


_LINES: dict[str, Callable[[Summary, Path], Iterator[str]]] = {
    "audit": _audit,
    "train": _train,
    "evaluate": _evaluate,
    "demo": _demo,
    "detect": _marked,
    "scrub": _marked,
    "check": _check,
    "summarize": _check,
    "study": _study,
    "review": _review,
}
