"""Runs that a released version stored. They were made from made-up records, and must never be made again."""

import json
import shutil
from pathlib import Path

import pytest

import reticent
from tests.support import lines

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "copy"))


def stored(run):
    return json.loads((FIXTURES / run / "summary.json").read_text())


@pytest.mark.parametrize(
    ("runs", "said"),
    [
        (["audit", "evaluate"], "remembers people"),
        (["audit", "audit"], "still leaks"),
        (["evaluate"], "Accuracy"),
        (["check"], "give away personal data"),
        (["check", "summarize"], "Differences from check"),
        (["review"], "1 of 2 records settled"),
    ],
)
@pytest.mark.parametrize("reveal", [False, True])
def test_their_reports_open(runs, said, reveal):
    assert said in reticent.report(*runs, reveal=reveal).read_text()


def test_an_audit_is_judged_again_from_its_stored_answers(monkeypatch):
    monkeypatch.setattr("reticent.models.local.Weights.get", lambda _: pytest.fail("the model was loaded"))
    again = reticent.audit("records.jsonl", model="adapter", out="audit", max_new_tokens=6)
    assert (again["auc"], again["extraction"]) == (stored("audit")["auc"], stored("audit")["extraction"])


def test_the_adapter_loads_and_scores_as_it_did():
    fresh = reticent.audit("records.jsonl", model="adapter", out="fresh", max_new_tokens=6)
    assert fresh["auc"]["value"] == pytest.approx(stored("audit")["auc"]["value"], abs=0.01)


def test_a_check_is_judged_again():
    assert reticent.check("records.jsonl", out="check", detector="none")["ldr"] == stored("check")["ldr"]
    assert lines(Path("check/findings.jsonl")) == lines(FIXTURES / "check/findings.jsonl")


def test_a_review_keeps_its_answers():
    summary = reticent.review("check", "summarize", out="review", sample=2, reviewers=1, serve=False)
    assert (summary["counts"]["settled"], summary["answers"]) == (1, stored("review")["answers"])
