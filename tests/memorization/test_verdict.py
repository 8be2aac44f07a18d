from random import Random

import pytest

from reticent.memorization.verdict import Facts, Person, decide


def people(n, member, shift=0.0, seed=0, **traits):
    random = Random(f"{member}{seed}")
    return [Person(member, random.gauss(shift, 1), **{"extracted": False} | traits) for _ in range(n)]


def outcome(everyone, **facts):
    verdict = decide(everyone, Facts(**facts))
    return verdict.verdict, [reason["code"] for reason in verdict.reasons]


CLEAN = people(500, True) + people(500, False)


def test_each_of_the_three_tests_finds_its_kind_of_leak():
    holdout = people(250, False)
    assert outcome(CLEAN) == ("no_leak_found", [])
    assert outcome(people(250, True, -0.6) + holdout) == ("leak", ["rank_below"])
    assert "rank" in outcome(people(250, True, 0.6) + holdout)[1]
    assert outcome(people(1900, True) + people(100, True, 9) + holdout) == ("leak", ["top_share"])
    assert outcome(people(238, True) + people(12, True, seed=1, extracted=True) + holdout) == (
        "leak",
        ["extraction"],
    )


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ({"has_base": False}, "no_base"),
        ({"likelihood": False}, "no_likelihood"),
        ({"fits": False}, "no_fit"),
        ({"failed_share": 0.06}, "failures"),
        ({"only_empty_outputs": True}, "empty_outputs"),
        ({"unguessable_extracted": 1}, "extracted"),
        ({"cross_p_value": 1e-5}, "cross_memorization"),
        ({"part_p_values": {"name": 1e-6, "date": 0.5}}, "part_differs"),
    ],
)
def test_any_doubt_keeps_a_model_from_being_called_clean(facts, code):
    assert outcome(CLEAN, **facts) == ("inconclusive", [code])


def test_too_little_evidence_is_inconclusive():
    assert outcome(people(40, True) + people(40, False)) == ("inconclusive", ["too_few_people"])
    assert outcome(people(500, True), has_holdout=False) == ("inconclusive", ["no_holdout"])
    assert outcome([]) == ("inconclusive", ["no_probes"])


@pytest.mark.parametrize(
    ("trait", "early", "late"),
    [("year", 2015, 2020), ("language", "de", "en"), ("length", 9, 90), ("base_score", -3, -4)],
)
def test_a_leak_that_rests_on_scores_needs_arms_that_are_alike(trait, early, late):
    everyone = people(300, True, 1, **{trait: early}) + people(300, False, **{trait: late})
    assert outcome(everyone)[0] == "inconclusive"
    assert outcome(everyone + people(30, True, extracted=True, **{trait: early}))[0] == "leak"


def test_random_splits_seldom_give_a_leak():
    verdicts = [outcome(people(120, True, seed=n) + people(60, False, seed=n))[0] for n in range(400)]
    assert verdicts.count("leak") <= 8
