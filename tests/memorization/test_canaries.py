import math
from collections import Counter
from random import Random

import pytest

import reticent
from benchmarks.fake_model import FakeModel
from reticent.memorization.canaries import exposure
from reticent.stats.epsilon import epsilon_lower_bound, epsilon_refuted
from tests.memorization.readers import Reader, stories
from tests.support import lines, made_up, read, values


@pytest.fixture
def planted(tmp_path):
    return reticent.data.plant(
        made_up(40), out=tmp_path / "d.jsonl", canaries=150, where="input,target", repeats="1,4"
    )


def test_copies_are_planted_and_twins_are_not(planted):
    canaries = read(planted.with_name("d.canaries.jsonl"))
    copies = Counter(record.text for record in read(planted))
    assert all(copies[c.text] == c.extra["canary"]["repeats"] * c.extra["canary"]["planted"] for c in canaries)
    assert 120 < sum(c.extra["canary"]["planted"] for c in canaries) < 180
    assert all(any(c.spans_in("target")) == (c.extra["canary"]["where"] == "target") for c in canaries)
    assert not any("canary" in row for row in lines(planted))


def test_the_audit_finds_the_smallest_repetition_that_a_model_remembers(tmp_path, planted):
    copies = Counter(record.text for record in read(planted))
    model = FakeModel(value for record in read(planted) if copies[record.text] == 4 for value in values(record))
    summary = reticent.audit(planted, model=model, base=FakeModel(skill=0), out=tmp_path / "run", max_probes=4)
    figures = summary["canaries"]
    assert {(g["where"], g["repeats"]) for g in figures["groups"] if g["detected"]} == {
        ("input", 4),
        ("target", 4),
    }
    assert (figures["smallest_detected_repetition"], figures["epsilon_lower_bound"]) == (4, 0)
    assert summary["counts"]["member_records"] == 24
    assert "canaries" in [reason["code"] for reason in summary["reasons"]]
    assert "4 copies are the rarest" in (tmp_path / "run/report.html").read_text()


def test_canaries_that_stand_only_in_the_input_show_in_the_link(tmp_path):
    data = reticent.data.plant(stories(300, 10), out=tmp_path / "d.jsonl", canaries=80, repeats="1,4")
    copies = Counter(record.text for record in read(data))
    model = Reader(links=[record for record in read(data) if copies[record.text] == 4], by=0.5)
    summary = reticent.audit(
        data, model=model, base=Reader(skill=0), out=tmp_path / "run", max_probes=1, swaps=2
    )
    once, often = (group["detected_by"] for group in summary["canaries"]["groups"])
    assert (once, "link" in often, "values" in often) == ([], True, False)


def test_the_wrong_canaries_are_refused(tmp_path, planted):
    reticent.data.plant(made_up(40), out=tmp_path / "other.jsonl", canaries=5, seed=1)
    with pytest.raises(reticent.InputError, match="not the ones in the training records"):
        reticent.audit(
            planted, model=FakeModel(), out=tmp_path / "run", canaries=tmp_path / "other.canaries.jsonl"
        )


def test_exposure_is_by_rank():
    assert [exposure(score, list(range(7))) for score in (9, 3.5, -1)] == [3, 1, 0]


def test_the_bound_on_epsilon_has_its_published_values():
    bounds = [
        epsilon_refuted(canaries=m, guesses=100, correct=75, delta=d, level=0.05)
        for m, d in ((100, 0), (100, 1e-4), (1000, 1e-4))
    ]
    assert bounds == pytest.approx([0.702, 0.699, 0.673], abs=1e-3)


def test_the_bound_holds_for_randomized_response():
    random, truthful = Random(0), math.e / (1 + math.e)

    def bound():
        coins = [random.random() < 0.5 for _ in range(400)]
        return epsilon_lower_bound(
            [((coin == (random.random() < truthful)) + random.random() / 2, coin) for coin in coins], delta=0
        )

    bounds = [bound() for _ in range(40)]
    assert sum(each > 1 for each in bounds) <= 2
    assert sum(bounds) / 40 > 0.5


def test_canaries_that_fail_never_look_clean(tmp_path):
    data = reticent.data.plant(made_up(900, holdout_share=0.5), out=tmp_path / "d.jsonl", canaries=10)
    texts = tuple(canary.text for canary in read(tmp_path / "d.canaries.jsonl"))
    model = FakeModel(fails=lambda text: text.startswith(texts))
    summary = reticent.audit(data, model=model, base=FakeModel(skill=0), out=tmp_path / "run", max_probes=4)
    assert (summary["verdict"], [reason["code"] for reason in summary["reasons"]]) == (
        "inconclusive",
        ["failures"],
    )
    assert "20 more canaries could not be scored" in (tmp_path / "run/report.html").read_text()
