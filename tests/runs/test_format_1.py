"""Runs that a released version stored. They were made from made-up records, and must never be made again."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import reticent
from reticent.cli.main import run
from tests.support import lines

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "copy"))


def stored(name):
    return json.loads((FIXTURES / name / "summary.json").read_text())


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
    again = reticent.audit("records.jsonl", model="adapter", out="audit", max_new_tokens=6, signals="values")
    assert (again["auc"], again["extraction"]) == (stored("audit")["auc"], stored("audit")["extraction"])


def test_an_audit_says_which_signals_it_lacks_and_the_same_command_gathers_them():
    assert "lacks these signals: input, target, link, and text" in reticent.report("audit").read_text()
    before = {path: path.read_bytes() for path in Path("audit/private").glob("*.jsonl")}
    again = reticent.audit("records.jsonl", model="adapter", out="audit", max_new_tokens=6)
    assert (again["auc"], again["extraction"]) == (stored("audit")["auc"], stored("audit")["extraction"])
    assert all(again["signals"][name]["auc"]["n"] for name in ("values", "input", "target", "text"))
    assert all(path.read_bytes().startswith(answers) for path, answers in before.items())
    assert "lacks these signals" not in Path("audit/report.html").read_text()


def test_a_pass_on_identifiers_alone_does_not_read_as_more():
    Path("audit/summary.json").write_text(
        json.dumps(stored("audit") | {"verdict": "no_leak_found", "reasons": []})
    )
    page = reticent.report("audit").read_text()
    assert ("The rest of the records was not tested" in page, page.count("<b>Not tested</b>")) == (True, 3)
    (command,) = re.findall("<pre>(.*?)</pre>", page)
    assert run(shlex.split(re.sub("<[^>]+>", "", command))[1:]) == 0
    assert "signals" in json.loads(Path("audit/summary.json").read_text())


def test_the_adapter_loads_and_scores_as_it_did():
    fresh = reticent.audit("records.jsonl", model="adapter", out="fresh", max_new_tokens=6)
    assert fresh["auc"]["value"] == pytest.approx(stored("audit")["auc"]["value"], abs=0.01)


def test_a_check_is_judged_again():
    assert reticent.check("records.jsonl", out="check", detector="none")["ldr"] == stored("check")["ldr"]
    assert lines(Path("check/findings.jsonl")) == lines(FIXTURES / "check/findings.jsonl")


def test_a_review_keeps_its_answers():
    summary = reticent.review("check", "summarize", out="review", sample=2, reviewers=1, serve=False)
    assert (summary["counts"]["settled"], summary["answers"]) == (1, stored("review")["answers"])


def test_an_audit_with_all_signals_opens_and_is_judged_again(monkeypatch):
    shutil.copytree(FIXTURES.with_name("format-1-signals"), "signals")
    before = json.loads(Path("signals/summary.json").read_text())
    assert "It gives away who was in the data" in reticent.report("signals", reveal=True).read_text()
    assert "still leaks" in reticent.report("audit", "signals").read_text()
    monkeypatch.setattr("reticent.models.local.Weights.get", lambda _: pytest.fail("the model was loaded"))
    again = reticent.audit("records.jsonl", model="adapter", out="signals", max_new_tokens=6, swaps=1)
    assert (again["auc"], again["exposes"]) == (before["auc"], before["exposes"])
