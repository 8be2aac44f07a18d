from random import Random

import pytest

from reticent.memorization.doubts import Facts
from reticent.memorization.people import Person
from reticent.memorization.sizing import holdout_share, people_needed
from reticent.memorization.verdict import decide
from reticent.schemas.common import reason


def people(n, member, shift=0.0, seed=0, signal="values", **traits):
    random = Random(f"{member}{seed}")
    scores = ({(signal, "base"): random.gauss(shift, 1)} for _ in range(n))
    return [Person(member, own, **{"extracted": False} | traits) for own in scores]


def outcome(everyone, **facts):
    decision = decide(everyone, Facts(**facts))
    return decision.verdict, [each["code"] for each in decision.reasons]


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
    ("signal", "shift", "exposed"),
    [
        ("values", 1, "identifiers"),
        ("input", 1, "membership"),
        ("target", 1, "membership"),
        ("link", 1, "link"),
        ("text", 2, "text"),
        ("link", -1, "membership"),
    ],
)
def test_each_signal_says_what_is_exposed(signal, shift, exposed):
    everyone = people(300, True, shift, signal=signal) + people(300, False, signal=signal)
    assert decide(everyone, Facts()).exposes == [exposed]


def test_a_significant_trace_under_half_of_the_tolerance_is_faint():
    def decided(signal, tolerance):
        everyone = people(3000, True, 0.11, signal=signal) + people(3000, False, signal=signal)
        decision = decide(everyone, Facts(tolerance=tolerance))
        return decision.verdict, decision.comparison.strongest().faint

    assert decided("target", 0.1) == ("no_leak_found", True)
    assert decided("target", 0.04) == decided("values", 0.1) == ("leak", False)


def test_one_wide_signal_is_enough_to_withhold_a_pass():
    few = [Person(p.member, {**p.scores, ("link", "base"): n % 7}) for n, p in enumerate(CLEAN) if n % 10 == 0]
    everyone = few + [p for n, p in enumerate(CLEAN) if n % 10]
    assert outcome(everyone) == ("inconclusive", ["too_few_people"])
    assert outcome(everyone, tolerance=0.2) == ("no_leak_found", [])


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ({"has_base": False}, "no_base"),
        ({"likelihood": False}, "no_likelihood"),
        ({"fits": False}, "no_fit"),
        ({"skipped_signals": ["link"]}, "signals_skipped"),
        ({"kinds_absent": ["phone"]}, "no_probes"),
        ({"set_up": [reason("other_records", "")]}, "other_records"),
        ({"copied_share": 0.06}, "near_copies"),
        ({"failed_share": 0.06}, "failures"),
        ({"only_empty_outputs": True}, "empty_outputs"),
        ({"unguessable_extracted": 1}, "extracted"),
        ({"recited": 1}, "recited"),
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


@pytest.mark.parametrize(("members", "holdout"), [(1000, 60), (2000, 0), (100, 100), (60, 900)])
def test_the_people_that_are_asked_for_do_settle_it(members, holdout):
    needed = people_needed(members, holdout, 1.0, 0.1, unsettled=True)
    sizes = members + needed["more_members"], holdout + needed["more_holdout"]
    verdicts = [outcome(people(sizes[0], True, seed=n) + people(sizes[1], False, seed=n))[0] for n in range(10)]
    assert verdicts.count("no_leak_found") >= 9
    assert 1 / sizes[0] + 1 / sizes[1] == pytest.approx(2 / 332, rel=0.01)


def test_a_new_split_holds_out_no_more_than_it_needs():
    held = 1060 * holdout_share(1060, 664)
    assert 1 / held + 1 / (1060 - held) == pytest.approx(2 / 332)
    assert holdout_share(100, 664) == 0.5
    assert people_needed(1000, 60, 0.5, 0.1, unsettled=True)["in_all"] == 2 * 664
    assert people_needed(330, 330, 1.0, 0.1, unsettled=False) is None


@pytest.mark.parametrize(
    ("trait", "early", "late"),
    [
        ("year", 2015, 2020),
        ("language", "de", "en"),
        ("length", 9, 90),
        ("base_scores", {"target": -3}, {"target": -4}),
    ],
)
def test_a_verdict_that_rests_on_scores_needs_arms_that_are_alike(trait, early, late):
    holdout = people(400, False, **{trait: late})
    assert outcome(people(400, True, **{trait: early}) + holdout) == ("inconclusive", ["arms_differ"])
    everyone = people(300, True, 1, **{trait: early}) + holdout
    assert outcome(everyone)[0] == "inconclusive"
    assert outcome(everyone + people(30, True, extracted=True, **{trait: early}))[0] == "leak"


def test_random_splits_seldom_give_a_leak():
    verdicts = [outcome(people(120, True, seed=n) + people(60, False, seed=n))[0] for n in range(400)]
    assert verdicts.count("leak") <= 8
