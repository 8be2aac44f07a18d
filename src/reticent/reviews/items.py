"""What reviewers are shown."""

import json
from collections.abc import Sequence
from random import Random
from typing import TypedDict, TypeVar

from reticent.errors import InputError
from reticent.pii.matching.locate import disjoint
from reticent.records import FIELDS, Record
from reticent.runs.folder import TEXTS, RunFolder
from reticent.seeds import derive

T = TypeVar("T")


class Highlight(TypedDict):
    """A stretch of one panel, in code points."""

    panel: int
    start: int
    end: int
    kind: str


class Item(TypedDict):
    """One record. Of a comparison, only `source` and `panels` reach the browser."""

    id: str
    language: str | None
    calibration: bool
    source: str | None
    panels: list[str]
    systems: list[int]
    """For a comparison, which run wrote each panel."""
    detected: list[Highlight]


class _Output(TypedDict):
    """What a review reads of a row that `check` or `summarize` stored."""

    id: str
    language: str | None
    text: str
    output: str
    findings: list[tuple[int, int, str, str]]


def _draw(candidates: Sequence[T], sample: int, calibration: int, seed: int) -> list[tuple[T, bool]]:
    """The calibration round comes first, and takes at most a fifth of a small file."""
    calibration = min(calibration, max(len(candidates) - sample, len(candidates) // 5))
    drawn = Random(derive(seed, "review")).sample(candidates, min(len(candidates), sample + calibration))
    return [(candidate, number < calibration) for number, candidate in enumerate(drawn)]


def _outputs(folder: RunFolder) -> dict[str, _Output]:
    if folder.summary()["command"] not in ("summarize", "check"):
        raise InputError(f"{folder.path} is not a run of summarize or check. Name two of those.")
    try:
        with (folder.private / TEXTS).open(encoding="utf-8") as lines:
            return {row["id"]: row for row in map(json.loads, lines)}
    except (OSError, ValueError):
        raise InputError(f"{folder.private / TEXTS} is missing or damaged. Repeat the run's command.") from None


def comparison_items(runs: Sequence[RunFolder], sample: int, calibration: int, seed: int) -> list[Item]:
    """Records that both runs answered, each with its outputs in an order of its own."""
    first, second = map(_outputs, runs)
    pairs = [
        (row, second[key]) for key, row in first.items() if key in second and second[key]["text"] == row["text"]
    ]
    if not pairs:
        raise InputError(
            "The two runs answered no record with the same id and text. Name runs on the same records."
        )
    items = []
    for rows, is_calibration in _draw(pairs, sample, calibration, seed):
        # The text goes into the draw, so that knowing the seed does not tell the order.
        systems = Random(derive(seed, rows[0]["id"], rows[0]["output"], rows[1]["output"])).sample([0, 1], 2)
        found = [
            (panel, finding) for panel, system in enumerate(systems) for finding in rows[system]["findings"]
        ]
        marks = [
            Highlight(panel=panel, start=start, end=end, kind=kind) for panel, (start, end, kind, _) in found
        ]
        panels = [rows[system]["output"] for system in systems]
        items.append(
            Item(
                id=rows[0]["id"],
                language=rows[0]["language"],
                calibration=is_calibration,
                source=rows[0]["text"],
                panels=panels,
                systems=systems,
                detected=marks,
            )
        )
    return items


def correction_items(records: Sequence[Record], sample: int, calibration: int, seed: int) -> list[Item]:
    """Records with their spans, for a person to correct."""
    return [
        Item(
            id=record.id,
            language=record.language,
            calibration=is_calibration,
            source=None,
            panels=[record.text, record.target] if record.target else [record.text],
            systems=[],
            detected=[
                Highlight(panel=FIELDS.index(s.field), start=s.start, end=s.end, kind=s.kind)
                for s in disjoint(record.spans)
            ],
        )
        for record, is_calibration in _draw(records, sample, calibration, seed)
    ]
