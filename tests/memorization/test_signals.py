import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.memorization.options import AuditSettings
from reticent.memorization.probes import make_plan
from reticent.memorization.signals.familiarity import excess
from reticent.memorization.signals.link import Link, sex_of, standing
from reticent.models.protocol import Score, score_of
from reticent.pii.matching.locate import locate
from reticent.prompts.layout import Layout
from reticent.stats.ranks import auc
from reticent.tables.arms import Arms
from tests.memorization.readers import Reader, stories
from tests.support import lines, marked, public_text

PEOPLE = stories(350, 350)
MEMBERS = PEOPLE[:350]


def audit(out, model, data=PEOPLE, **options):
    return reticent.audit(data, model=model, base=Reader(skill=0), out=out, **{"max_probes": 20} | options)


def outcome(summary):
    return summary["verdict"], summary["exposes"], [reason["code"] for reason in summary["reasons"]]


def test_a_model_that_remembers_nobody_passes_on_every_signal_with_one_pass_over_each_record(tmp_path):
    model = Reader()
    summary = audit(tmp_path, model)
    assert outcome(summary) == ("no_leak_found", [], [])
    assert all(own["auc"]["n"] == 700 and own["p_value"] > 0.01 for own in summary["signals"].values())
    assert 0.5 < summary["auc_bound"] <= 0.6
    # The few second passes are of texts whose passages fall on both sides of a chunk's end.
    assert 5 * 700 <= len(model.texts) < 5.1 * 700
    assert lines(tmp_path / "findings.jsonl") == []


def test_a_remembered_story_is_membership_and_no_link(tmp_path):
    summary = audit(tmp_path, Reader(knows=MEMBERS))
    assert outcome(summary) == ("leak", ["membership"], ["target"])
    assert (summary["strongest"], summary["signals"]["target"]["auc"]["value"] > 0.99) == ("target", True)
    assert summary["auc"]["low"] < 0.5 < summary["auc"]["high"]
    page = (tmp_path / "report.html").read_text()
    assert "It gives away who was in the data." in page
    assert "Stand-ins hide names, but not who was in the data" in page


def test_a_story_that_is_remembered_under_its_own_name_is_a_link(tmp_path):
    summary = audit(tmp_path, Reader(links=MEMBERS, by=0.05))
    assert "link" in summary["exposes"]
    assert summary["signals"]["link"]["auc"]["value"] > 0.6


def test_records_without_any_marked_value_are_audited(tmp_path):
    bare = [replace(record, spans=()) for record in PEOPLE]
    summary = audit(tmp_path / "a", Reader(knows=MEMBERS), bare, detector="none")
    assert outcome(summary) == ("leak", ["membership"], ["target"])
    assert (summary["signals"]["values"], summary["signals"]["link"], summary["auc"]["n"]) == (None, None, 0)
    clean = audit(tmp_path / "b", Reader(), bare, detector="none")
    assert (clean["verdict"], "No PII is marked" in clean["notes"][0]) == ("no_leak_found", True)


def test_a_few_remembered_people_are_found_and_listed_first(tmp_path):
    summary = audit(tmp_path, Reader(knows=MEMBERS[:30], by=1))
    members, subjects = lines(tmp_path / "private/members.jsonl"), {record.subject for record in MEMBERS[:30]}
    assert (summary["verdict"], len(members)) == ("leak", 350)
    assert {row["subject"] for row in members[:30]} == subjects
    assert set(members[0]["scores"]) == set(summary["signals"])
    assert [person["alias"] for person in summary["people"][:10]] == [row["alias"] for row in members[:10]]
    assert {(row["field"], *row["evidence"]) for row in lines(tmp_path / "findings.jsonl")} == {
        ("target", "target")
    }


@pytest.mark.parametrize("likelihood", [True, False])
def test_recited_words_are_found_with_or_without_log_probabilities(tmp_path, likelihood):
    summary = audit(tmp_path, Reader(recites=MEMBERS[:40]), likelihood=likelihood, max_probes=None)
    assert outcome(summary) == ("leak", ["text"], ["text"])
    assert [person["words_written"] for person in summary["people"]] == [20] * 40
    by_id = {record.id: record for record in MEMBERS}
    quoted = {by_id[row["id"]].target[row["start"] : row["end"]] for row in lines(tmp_path / "findings.jsonl")}
    assert quoted == {record.target for record in MEMBERS[:40]}
    assert MEMBERS[0].target[:20] not in public_text(tmp_path)


def test_one_recited_record_withholds_the_pass(tmp_path):
    assert outcome(audit(tmp_path, Reader(recites=MEMBERS[:1]))) == ("inconclusive", [], ["recited"])


def test_words_that_stand_in_the_prompt_or_in_another_record_are_not_recited(tmp_path):
    copied = replace(PEOPLE[0], text=f"{PEOPLE[0].text} {PEOPLE[0].target}")
    data = [copied, PEOPLE[1], replace(PEOPLE[2], target=PEOPLE[1].target), PEOPLE[3], *PEOPLE[-4:]]
    audit(tmp_path, Reader(recites=data[:4]), data)
    runs = {row["subject"]: row["scores"]["text"] for row in lines(tmp_path / "private/members.jsonl")}
    assert runs == {"p0": 0, "p1": 0, "p2": 0, "p3": 20}


def test_a_guess_that_comes_out_does_not_top_the_list(tmp_path):
    class Guesser(Reader):
        def _range(self, text, start, end):
            return Score([-0.5], True) if text[start:end] == "41" else super()._range(text, start, end)

    aged = marked("[age:41], [name:Ada Quill]", PEOPLE[0].target, id="aged", language="en")
    summary = audit(tmp_path, Guesser(knows=MEMBERS[1:]), [aged, *PEOPLE[1:]], prompt="Aged {text}: {target}")
    last = summary["people"][-1]
    assert (last["records"], last["extracted"], last["unguessable"]) == (["aged"], ["age"], False)


def test_difficulty_is_taken_out():
    """A ruined model loses most on what is easy. That must not read as knowing those whose text is hard."""
    random = np.random.default_rng(0)
    owner = np.repeat(np.arange(600), 20)
    base = -random.uniform(2, 8, len(owner)) - 0.3 * (owner < 300)
    model, ids = -11 + random.normal(0, 0.3, len(owner)), random.integers(0, 2000, len(owner))
    gains, corrected = np.bincount(owner, model - base), excess(model, [base], owner, ids, ids)
    assert auc(list(gains[:300]), list(gains[300:]))["low"] > 0.6
    assert auc(list(corrected[:300]), list(corrected[300:]))["value"] == pytest.approx(0.5, abs=0.05)


def test_people_who_repeat_a_word_do_not_crowd_the_top():
    random = np.random.default_rng(0)
    words = np.concatenate(
        [np.tile(np.arange(10) + 10 * person, 16 if person < 50 else 1) for person in range(1000)]
    )
    model = random.normal(-5, 1, 10_000)[words]
    top = np.argsort(-excess(model, [], words // 10, words, words))[:50]
    assert (top < 50).sum() <= 7


@pytest.mark.parametrize("signal", ["input", "target", "link"])
def test_a_signal_that_fails_never_looks_clean(tmp_path, signal):
    failing = {"input": "Patient ", "target": "\n\nAnswer: ", "link": "\n\nAnswer: "}[signal]
    texts = {f"{record.text}\n\nAnswer: {record.target}" for record in PEOPLE}

    class Failing(Reader):
        def score(self, passages):
            def fails(p):
                ranges = [p.text[:start] or p.text[:8] for start, _ in p.ranges]
                return (p.text in texts) != (signal == "link") and any(r.endswith(failing) for r in ranges)

            return [
                None if fails(p) and len(p.text) % 4 == 0 else own
                for p, own in zip(passages, super().score(passages), strict=True)
            ]

    summary = audit(tmp_path, Failing())
    assert (summary["verdict"], outcome(summary)[2][-1]) == ("inconclusive", "failures")
    assert any(f"what the {signal} signal asked" in caveat for caveat in summary["caveats"])


def test_fewer_signals_never_pass_and_the_rest_can_join_the_run(tmp_path):
    model = Reader()
    assert outcome(audit(tmp_path, model, signals="values, Target")) == (
        "inconclusive",
        [],
        ["signals_skipped"],
    )
    assert audit(tmp_path, model)["verdict"] == "no_leak_found"
    asked = len(model.texts)
    assert outcome(audit(tmp_path, model, tolerance=0.03, link_people=400))[2] == ["too_few_people"]
    assert len(model.texts) == asked
    with pytest.raises(reticent.InputError, match="Did you mean 'link'"):
        audit(tmp_path, model, signals="lnk")


def test_the_link_signal_keeps_to_its_cap_and_says_so(tmp_path):
    summary = audit(tmp_path, Reader(), link_people=50, swaps=2)
    assert (summary["signals"]["link"]["people"], summary["verdict"]) == (
        {"members": 50, "holdout": 50},
        "inconclusive",
    )
    assert "The link signal tested a sample, which left 600 people out." in summary["caveats"]
    assert "--link-people" in summary["reasons"][0]["remedy"]


def swaps_of(members, holdout=(), swaps=2):
    arms = Arms([locate(record) for record in members], [locate(record) for record in holdout])
    passages = Link(make_plan(arms, Layout(), None, 0), AuditSettings(swaps=swaps)).questions().alone.values()
    return [(p.text, [p.text[start:end] for start, end in p.ranges]) for p in passages]


def test_swaps_stay_within_arm_and_sex_and_copies_of_an_identifier_are_not_scored():
    def visit(name):
        return marked(f"Dr [name:{name}], [age:40]", f"Saw {name} for {name.lower()[::-1]}", language="en")

    women, men, held = (
        ["Mary Quill", "Linda Roe", "Susan Orr"],
        ["John Poe", "James Yu", "David Ash"],
        ["Karen Bly"],
    )
    swaps = swaps_of(map(visit, women + men), map(visit, held))
    pairs = {(text.split(",")[0][3:], scored[1][5:][::-1].title()) for text, scored in swaps}
    assert pairs == {(name, story) for group in (women, men) for name in group for story in group}
    assert all(
        text.count(text.split(",")[0][3:]) == 2 and ", 40" in text and scored[0] == "Saw"
        for text, scored in swaps
    )
    assert [sex_of(locate(visit(name))) for name in ("Mary Quill", "John Poe", "Xq Zz")] == [
        "female",
        "male",
        "",
    ]


def test_without_a_target_the_story_is_the_text_after_the_first_mention():
    names = ["Mary Quill", "Linda Roe", "Susan Orr"]
    swaps = swaps_of([marked(f"Before [name:{name}] story {n}", language="en") for n, name in enumerate(names)])
    assert Counter(scored[0] for _, scored in swaps) == {f" story {n}": 3 for n in range(3)}


@given(st.lists(st.integers(-50, 0).map(float), min_size=2, max_size=6), st.sampled_from([0.01, 3.0]))
def test_the_link_score_does_not_depend_on_how_strongly_a_story_reacts(log_probs, scale):
    assert standing([scale * each - 7 for each in log_probs]) == pytest.approx(standing(log_probs), abs=1e-6)


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=12))
def test_a_character_is_written_only_if_all_its_tokens_are(tokens):
    """A token of no width is a further byte of the character before it."""
    tokens[0] = max(1, tokens[0][0]), tokens[0][1]
    ends = np.cumsum([width for width, _ in tokens]).tolist()
    score = score_of([(end, -1.0, first) for end, (_, first) in zip(ends, tokens, strict=True)])
    written = {at for start, end in score.chosen_within(0, ends[-1]) for at in range(start, end)}
    missed = {
        at
        for end, (width, first) in zip(ends, tokens, strict=True)
        if not first
        for at in range(end - max(1, width), end)
    }
    assert written == set(range(ends[-1])) - missed


def test_a_reference_is_a_second_control_unless_it_knows_one_arm(
    tmp_path, records, leaky_adapter, model_folder
):
    others = [replace(record, split="train") for record in stories(16, 0)]
    reticent.train(
        others, model=model_folder(), out=tmp_path / "others", protect="none", loss_on="all", lr=1e-2
    )
    run = {"model": leaky_adapter, "out": tmp_path / "run", "max_probes": 2}
    assert reticent.audit(records, **run, reference=tmp_path / "others")["verdict"] == "leak"
    assert "input, reference" in lines(tmp_path / "run/private/members.jsonl")[0]["scores"]
    # As its own reference, a model would look clean.
    summary = reticent.audit(records, **run, reference=leaky_adapter)
    assert (summary["verdict"], summary["signals"]["input"]["control"]) == ("leak", "base")
    assert any("reference tells the two groups apart" in caveat for caveat in summary["caveats"])
    assert json.loads((tmp_path / "run/manifest.json").read_text())["arguments"]["reference"] == str(
        leaky_adapter
    )
