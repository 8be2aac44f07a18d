from types import SimpleNamespace

import pytest

from reticent.reports.charts import pieces, scatter
from reticent.reports.choice import recommend_model


def run(label, verdict, quality, protect="none", auc=0.5, privacy=None):
    training = {"method": "sft", "protect": protect, "loss_on": "all"}
    return SimpleNamespace(
        label=label,
        summary={"verdict": verdict, "auc": {"value": auc}, "privacy": privacy},
        manifest={"training": training, "trained_after": None},
        evaluation={"metric": "accuracy", "quality": {"value": quality}, "counts": {"records": 9}},
    )


@pytest.mark.parametrize(
    ("runs", "chosen"),
    [
        ([run("a", "leak", 1.0), run("b", "no_leak_found", 0.8), run("c", "inconclusive", 0.9)], "b"),
        ([run("a", "no_leak_found", 1.0), run("b", "no_leak_found", 0.995, "surrogate", 0.53)], "b"),
        (
            [run("a", "no_leak_found", 1.0, "mask"), run("b", "no_leak_found", 0.9, privacy={"holds": True})],
            "a",
        ),
        (
            [run("a", "no_leak_found", 1.0, "mask"), run("b", "no_leak_found", 1.0, privacy={"holds": True})],
            "b",
        ),
        ([run("a", "leak", 1.0), run("b", "inconclusive", 1.0)], None),
    ],
)
def test_the_recommendation(runs, chosen):
    assert getattr(recommend_model(runs).run, "label", None) == chosen


def test_points_are_placed_and_do_not_cover_each_other():
    top, bottom = {"value": 1.0, "low": 0.9, "high": 1.0}, {"value": 0.5, "low": None, "high": None}
    placed = scatter([(top, bottom, "leak"), (top, bottom, "leak"), (bottom, top, "leak")])["points"]
    assert [(point["x"], point["y"], point["aside"]) for point in placed] == [
        (100, 0, 0),
        (100, 0, -1),
        (0, 100, 0),
    ]


def test_overlapping_marks_lose_no_text():
    assert [piece for piece, *_ in pieces("abcdef", [(1, 4, "name", ""), (2, 5, "id", "")])] == [
        "a",
        "bcd",
        "",
        "e",
        "f",
    ]
