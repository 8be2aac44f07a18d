"""Runs of `summarize` or `check` on the same records, compared record by record."""

import json
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any, TypedDict

from reticent.runs.files import read_json
from reticent.runs.folder import TEXTS, RunFolder
from reticent.runs.hashes import hash_values

if TYPE_CHECKING:
    from reticent.stats.means import PairedTest

Scores = dict[str, dict[str, float]]
"""Each measure's value for each record."""


class VariantMeans(TypedDict):
    """One method's figures, as means over its prompt variants."""

    method: str
    variants: list[str]
    ldr: float | None
    ptr: float | None
    rougeL_generic: float | None


def record_scores(folder: RunFolder) -> Scores:
    """The privacy and the quality of each output, by a hash of its id and source. Nothing without `private/`."""
    scores: Scores = defaultdict(dict)
    if not (folder.private / TEXTS).exists():
        return scores
    quality = read_json(folder.private / "quality.json") if (folder.private / "quality.json").exists() else {}
    with (folder.private / TEXTS).open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            key = hash_values([row["id"], row["text"]])
            for name, value in (row["scores"] | quality.get(row["id"], {})).items():
                if value is not None:
                    scores[name][key] = value
    return scores


def paired_tests(first: Scores, second: Scores) -> dict[str, "PairedTest"]:
    """A paired t-test for each measure that both have."""
    from reticent.stats.means import paired_test

    return {name: paired_test(first[name], second[name]) for name in first if name in second}


def against_first(runs: Sequence[Any]) -> list[tuple[Any, dict[str, "PairedTest"]]]:
    """Each later run, with its tests against the first."""
    first = record_scores(runs[0].folder)
    return [(run, paired_tests(first, record_scores(run.folder))) for run in runs[1:]]


def variant_means(runs: Sequence[Any]) -> list[VariantMeans]:
    """For each method that one model ran in several prompt variants: their mean."""
    groups: dict[tuple[str, str, str], list[Any]] = defaultdict(list)
    for run in runs:
        if run.summary.get("variant"):
            groups[run.summary["method"], run.manifest["model"], run.manifest["hashes"]["data"]].append(
                run.summary
            )

    def average(estimates: list[Any]) -> float | None:
        return (
            fmean(each["value"] for each in estimates)
            if all(each and each["n"] for each in estimates)
            else None
        )

    return [
        {
            "method": method,
            "variants": [summary["variant"] for summary in own],
            "ldr": average([summary["ldr"] for summary in own]),
            "ptr": average([summary["ptr"] for summary in own]),
            "rougeL_generic": average([summary["quality"].get("rougeL_generic") for summary in own]),
        }
        for (method, _, _), own in groups.items()
        if len(own) > 1
    ]
