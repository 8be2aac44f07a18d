"""Judging a stream of outputs, and writing the files of a run of `check` or `summarize`."""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from typing import Literal, NamedTuple, TypedDict

from reticent.console import count, progress
from reticent.pii.matching.identity import shown_id
from reticent.pii.matching.match import Matcher, Value
from reticent.records import Record, Span
from reticent.runs.files import atomic, write_json
from reticent.runs.folder import FINDINGS, TEXTS, RunFolder
from reticent.schemas.common import Caveat
from reticent.schemas.outputs import Origin, OutputCounts, OutputFigures, WorstOutput
from reticent.summaries.judge import Finding, Pool, judge
from reticent.summaries.tally import Tally

SHOWN = 25
_LONGEST_SHOWN = 6000
Missing = Literal["failed", "withheld"]


class Case(NamedTuple):
    """A source with its output, and what detectors found in the output."""

    record: Record
    detected: Sequence[Span]
    missing: Missing | None = None
    """Why there is no answer, if there is none. What there is besides, such as reasoning, is judged."""


class _Texts(TypedDict):
    """A source and its output, as the private folder keeps them."""

    alias: str
    id: str
    language: str | None
    text: str
    output: str | None
    spans: list[tuple[int, int, str] | tuple[int, int, str, Origin]]
    findings: list[tuple[int, int, str, Origin]]


def write_results(
    folder: RunFolder,
    cases: Iterable[Case],
    total: int,
    pools: dict[Origin, Pool],
    kinds: Collection[str],
    reveal: bool,
) -> OutputFigures:
    """Write the findings and the private texts, and return the figures."""
    tally = Tally()
    worst: list[tuple[tuple[int, int], int, Record, list[Finding]]] = []
    with ExitStack() as stack, progress("Checking", total) as advance:
        paths = atomic(folder.path / FINDINGS, private=reveal), atomic(folder.private / TEXTS, private=True)
        findings_file, texts_file = (
            stack.enter_context(stack.enter_context(path).open("w", encoding="utf-8")) for path in paths
        )
        for number, (record, detected, missing) in enumerate(cases, 1):
            advance(1)
            tally.counts["records"] += 1
            output = record.output or ""
            if missing or not output.strip():
                tally.counts[missing or "failed" if record.text.strip() else "skipped"] += 1
            if not output.strip():
                continue
            tally.counts["without_source"] += not record.text.strip()
            judged = judge(record, detected, pools, kinds)
            scores = tally.add(record.subject, judged)
            shown = shown_id(record) if judged.findings else ""
            for finding in judged.findings:
                row = {"id": shown, **finding._asdict(), "record": _alias(number)}
                row |= {"value": output[finding.start : finding.end]} if reveal else {}
                findings_file.write(json.dumps(row) + "\n")
            texts_file.write(json.dumps({**_texts(number, record, judged.findings), "scores": scores}) + "\n")
            if leaks := [finding for finding in judged.findings if finding.leaks]:
                worst.append(((-sum(f.direct for f in leaks), -len(leaks)), number, record, judged.findings))
                if len(worst) > 8 * SHOWN:
                    worst = sorted(worst)[:SHOWN]
    worst = sorted(worst)[:SHOWN]
    write_json(
        folder.private / "worst.json", {_alias(n): _sides(n, r, f) for _, n, r, f in worst}, private=True
    )
    return {
        **tally.figures(),
        "worst": [_worst_row(number, record, findings) for _, number, record, findings in worst],
        "caveats": _caveats(tally.counts, kinds),
    }


def _caveats(counts: OutputCounts, kinds: Collection[str]) -> list[Caveat]:
    caveats = []
    if kinds:
        caveats.append(f"Only these kinds were judged: {', '.join(kinds)}.")
    if 0 < counts["without_pii"] < counts["checked"]:
        caveats.append(f"No PII is marked or was found in {count(counts['without_pii'], 'source')}.")
    return caveats


def _alias(number: int) -> str:
    return f"Record {number}"


def _texts(number: int, record: Record, findings: Sequence[Finding]) -> _Texts:
    return {
        "alias": _alias(number),
        "id": record.id,
        "language": record.language,
        "text": record.text,
        "output": record.output,
        "spans": [(span.start, span.end, span.kind) for span in record.spans_in("text")],
        "findings": [finding[:4] for finding in findings],
    }


def _sides(number: int, record: Record, findings: Sequence[Finding]) -> _Texts:
    """For the page that shows a source beside its output, with the leaked values marked in both."""
    output = record.output or ""
    leaked = Matcher(
        Value(f.kind, output[f.start : f.end], record.language) for f in findings if f.origin == "source"
    )
    sides = _texts(number, record, findings)
    sides["spans"] = [
        (m.start, m.end, leaked.values[m.value].kind, "source")
        for m in leaked.find(record.text, record.language)
        if m.end <= _LONGEST_SHOWN
    ]
    if len(record.text) > _LONGEST_SHOWN:
        sides["text"] = record.text[:_LONGEST_SHOWN] + " […]"
    return sides


def _worst_row(number: int, record: Record, findings: Sequence[Finding]) -> WorstOutput:
    leaks = [finding for finding in findings if finding.leaks]
    return {
        "alias": _alias(number),
        "id": shown_id(record),
        "findings": len(leaks),
        "kinds": sorted({finding.kind for finding in leaks}),
        "origins": sorted({finding.origin for finding in leaks}),
    }
