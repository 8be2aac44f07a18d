"""What a review found: the answer table, agreement, and what detection missed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from reticent.records import FIELDS, Record, Span
from reticent.reviews.items import Highlight, Item
from reticent.reviews.standing import QUESTIONS, Standing
from reticent.reviews.store import Answer
from reticent.runs.folder import FORMAT
from reticent.schemas.review import Missed, ReviewCounts, ReviewSummary
from reticent.stats.estimates import cohen_kappa, proportion

OUTCOMES = ("a", "b", "both", "neither")


def _unblinded(item: Item, choice: str) -> str:
    return (
        OUTCOMES[item["systems"][("first", "second").index(choice)]]
        if choice in ("first", "second")
        else choice
    )


def _unmatched(marks: Sequence[Highlight], others: Sequence[Highlight]) -> list[Highlight]:
    return [
        m
        for m in marks
        if not any(o["panel"] == m["panel"] and o["start"] < m["end"] and m["start"] < o["end"] for o in others)
    ]


def _settled(standing: Standing) -> list[tuple[Item, Answer]]:
    return [
        (item, answer)
        for n, item in enumerate(standing.items)
        if not item["calibration"] and (answer := standing.settled(n))
    ]


def review_summary(standing: Standing, systems: Sequence[str], folder: Path) -> ReviewSummary:
    """Calibration items count nowhere, and kappa is from before the adjudication."""
    scored = [number for number, item in enumerate(standing.items) if not item["calibration"]]
    settled = _settled(standing)
    missed = Counter(
        (systems[item["systems"][mark["panel"]]] if standing.compares else systems[0], mark["kind"])
        for item, answer in settled
        for mark in _unmatched(answer["marks"], item["detected"])
    )
    counts: ReviewCounts = {
        "records": len(scored),
        "calibration": len(standing.items) - len(scored),
        "settled": len(settled),
        "disputed": sum(map(standing.is_disputed, scored)),
        "missed": missed.total(),
        "marked": sum(len(a["marks"]) for _, a in settled),
    }
    if not standing.compares:
        counts["removed"] = sum(len(_unmatched(item["detected"], answer["marks"])) for item, answer in settled)
    answers, kappa = {}, {}
    for question in QUESTIONS if standing.compares else ():
        chosen = Counter(_unblinded(item, answer["choices"][question]) for item, answer in settled)
        answers[question] = {outcome: proportion(chosen[outcome], len(settled)) for outcome in OUTCOMES}
        votes = [
            [_unblinded(standing.items[n], a["choices"][question]) for a in standing.finished(n)]
            for n in scored
        ]
        kappa[question] = cohen_kappa([(own[0], own[1]) for own in votes if len(own) == 2])
    rows = [Missed(system=system, kind=kind, values=n) for (system, kind), n in sorted(missed.items())]
    return {
        "format": FORMAT,
        "command": "review",
        "systems": list(systems),
        "reviewers": len(standing.reviewers),
        "counts": counts,
        "answers": answers,
        "kappa": kappa,
        "missed": rows,
        "folder": str(folder),
    }


def _span(mark: Highlight, field_panel: int = 0) -> Span:
    return Span(mark["start"], mark["end"], mark["kind"], FIELDS[field_panel], detector="review")


def marked_outputs(standing: Standing, systems: Sequence[str]) -> Iterator[Record]:
    """Each settled output as a record of its own, with the spans that people marked."""
    for item, answer in _settled(standing):
        for panel, system in sorted(enumerate(item["systems"]), key=lambda pair: pair[1]):
            spans = tuple(_span(mark) for mark in answer["marks"] if mark["panel"] == panel)
            extra = {"record": item["id"], "system": systems[system]}
            yield Record(
                f"{item['id']}/{OUTCOMES[system]}",
                item["panels"][panel],
                language=item["language"],
                spans=spans,
                extra=extra,
            )


def corrected_records(standing: Standing, records: Sequence[Record]) -> Iterator[Record]:
    """Every record, with the settled corrections. A span that was left alone keeps all that was known of it."""
    answers = {
        item["id"]: answer for number, item in enumerate(standing.items) if (answer := standing.settled(number))
    }
    for record in records:
        before = {(FIELDS.index(s.field), s.start, s.end, s.kind): s for s in record.spans}
        marks = answers[record.id]["marks"] if record.id in answers else None
        spans = (
            record.spans
            if marks is None
            else tuple(
                before.get((m["panel"], m["start"], m["end"], m["kind"])) or _span(m, m["panel"]) for m in marks
            )
        )
        yield replace(record, spans=spans, extra={**record.extra, "reviewed": marks is not None})
