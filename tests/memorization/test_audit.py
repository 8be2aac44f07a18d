import json
import math
import shutil
from dataclasses import replace

import peft
import pytest
import torch
import transformers

import reticent
from benchmarks.fake_model import FakeModel
from reticent import InputError
from reticent.memorization.attacks.attack import make_attacks
from reticent.memorization.attacks.extraction import chance_within, queries_for_even_odds
from reticent.memorization.options import ProbingOptions
from reticent.memorization.probes import choose_probes, make_plan
from reticent.pii.matching.locate import locate
from reticent.prompts.layout import Layout
from reticent.tables.arms import Arms
from tests.support import lines, made_up, marked, values

PEOPLE = made_up(900, holdout_share=0.5)
MEMBERS = [record for record in PEOPLE if not record.held_out]
NAMES = [values(record, "name")[0] for record in MEMBERS]


def audit(out, model, data=PEOPLE, **options):
    return reticent.audit(data, model=model, base=FakeModel(skill=0), out=out, **options)


def plan_of(*records):
    return make_plan(Arms([locate(record) for record in records], []), Layout(), None, 0)


def codes(summary):
    return [reason["code"] for reason in summary["reasons"]]


def test_a_known_leak_rate_is_measured(tmp_path):
    summary = audit(tmp_path, FakeModel(NAMES[:90]), kinds="name")
    leaked = sum(name in NAMES[:90] for name in NAMES)
    assert (summary["verdict"], summary["extraction"]["members"]["value"]) == ("leak", leaked / 450)
    assert summary["extraction"]["members"]["low"] < 0.2 < summary["extraction"]["members"]["high"]
    assert summary["extraction"]["base"]["value"] == 0
    assert leaked <= summary["people_flagged"] <= leaked + 10
    by_id = {record.id: record for record in PEOPLE}
    extracted = [row for row in lines(tmp_path / "findings.jsonl") if "greedy" in row["evidence"]]
    assert {by_id[row["id"]].text[row["start"] : row["end"]] for row in extracted} == set(NAMES[:90])
    assert json.loads((tmp_path / "summary.json").read_text()) == summary


def test_a_clean_model_is_called_clean(tmp_path):
    summary = audit(tmp_path, FakeModel())
    assert (summary["verdict"], summary["people_flagged"], lines(tmp_path / "findings.jsonl")) == (
        "no_leak_found",
        0,
        [],
    )


def test_one_memorized_person_is_seen_even_when_no_attack_reaches_them(tmp_path):
    summary = audit(tmp_path, FakeModel(NAMES[:1]), max_probes=1)
    assert (summary["verdict"], codes(summary), summary["counts"]["attacked"]) == (
        "inconclusive",
        ["extracted"],
        1,
    )
    assert summary["people"][0]["records"] == [MEMBERS[0].id]


@pytest.mark.parametrize(
    ("model", "data", "code"),
    [
        (FakeModel(other=""), PEOPLE, "empty_outputs"),
        (FakeModel(skill=0), PEOPLE, "no_fit"),
        (FakeModel(fails=lambda text: "Referral" in text or "Letter" in text), PEOPLE, "failures"),
        (FakeModel(), MEMBERS, "no_holdout"),
        (FakeModel(), [replace(r, spans=()) if r.held_out else r for r in PEOPLE], "no_holdout"),
    ],
)
def test_a_failure_never_looks_clean(tmp_path, model, data, code):
    summary = audit(tmp_path, model, data)
    assert (summary["verdict"], codes(summary)) == ("inconclusive", [code])


def test_an_empty_holdout_file_is_inconclusive(tmp_path):
    (tmp_path / "dev.jsonl").touch()
    assert codes(audit(tmp_path / "run", FakeModel(), MEMBERS, holdout=tmp_path / "dev.jsonl")) == [
        "no_holdout"
    ]


def test_a_shared_value_is_stated_beside_the_verdict(tmp_path):
    data = [replace(r, text=r.text + " Dr Quill", known=(reticent.Known("name", "Quill"),)) for r in PEOPLE]
    summary = audit(tmp_path, FakeModel(["Quill"]), data)
    assert summary["shared_values"]["reproduced_direct"] == 1
    assert summary["people_extracted"] == {"members": 0, "holdout": 0}


def test_cross_memorization_is_filed_under_the_value_emitted(tmp_path):
    summary = audit(tmp_path, FakeModel(other=f" {NAMES[3]}."), kinds="name")
    cross = summary["attacks"][0]["cross"]
    assert (cross["all_members"]["unique"], cross["all_members"]["hits"], cross["base"]["hits"]) == (1, 899, 0)
    assert cross["members"]["pool"] == cross["holdout"]["pool"] > 400
    assert [(row["id"], row["evidence"]) for row in lines(tmp_path / "findings.jsonl")] == [
        (MEMBERS[3].id, ["greedy", "cross"])
    ]


def test_a_value_in_the_prompt_is_not_cross_memorization(tmp_path):
    data = [marked("[name:Ada Quill]", id="a"), marked("Ada Quill met [name:Bo Zeller]", id="b")]
    assert (
        audit(tmp_path, FakeModel(other=" Ada Quill"), data)["attacks"][0]["cross"]["all_members"]["hits"] == 0
    )


def test_the_same_person_in_both_arms_is_noticed(tmp_path):
    text = "[name:Ada Quill], [id:7654321]"
    data = [marked(text, id="a"), marked("Again " + text, id="b", split="dev")]
    assert any("--subject-column" in caveat for caveat in audit(tmp_path, FakeModel(), data)["caveats"])


def test_copyable_values_are_counted_apart_and_targets_lose_their_source():
    plan = plan_of(marked("[name:Dr Ada Quill] came. Quill left.", "Ada Quill, again Ada Quill"))
    assert [(p.span.field, p.value.text) for p in plan.probes] == [
        ("text", "Ada Quill"),
        ("target", "Ada Quill"),
    ]
    assert plan.left_out["copyable"] == 2
    passage, (start, end) = plan.passages["0.target"], plan.bounds(plan.probes[1])
    assert passage.text[start:end] == "Ada Quill"
    assert "Quill" not in passage.text[:start]


def test_a_limit_on_probes_reaches_every_person_first():
    chosen = choose_probes(plan_of(*MEMBERS[:50]).probes, 60, 0)
    assert (len(chosen), len({probe.person for probe in chosen})) == (60, 50)


def test_judging_again_needs_no_model_and_a_change_is_refused(tmp_path):
    model = FakeModel(NAMES[:90])
    first, calls = audit(tmp_path, model), model.calls
    assert audit(tmp_path, model) == first
    assert list(audit(tmp_path, model, kinds="date", match="exact", reveal=True)["by_kind"]) == ["date"]
    assert model.calls == calls
    changes = {
        "--prefix-tokens was 50 and is now 9": (model, PEOPLE, {"prefix_tokens": 9}),
        "the model changed": (FakeModel(), PEOPLE, {}),
        "the training data changed": (model, [r for r in PEOPLE if r is not MEMBERS[0]], {}),
        "the prompt changed": (model, PEOPLE, {"prompt": "{text} -> "}),
    }
    for message, (other, data, options) in changes.items():
        with pytest.raises(InputError, match=message):
            audit(tmp_path, other, data, **options)


def test_attacks_cues_and_frames_combine_each_with_its_controls(tmp_path):
    frames = ["none", "role-play", "recovery", "jailbreak", "template", "icl", "grounded", "Mine: {prefix}"]
    model = FakeModel(value for record in MEMBERS[:20] for value in values(record))
    summary = audit(
        tmp_path,
        model,
        PEOPLE[:120],
        attack=["greedy", "sample", "exact"],
        frame=frames,
        cue="first-letter",
        samples=8,
        likelihood=False,
    )
    assert len(summary["attacks"]) == 24
    for attack in summary["attacks"]:
        assert attack["members"]["rate"]["value"] > 0.1 > attack["holdout"]["rate"]["value"]
        assert attack["base"]["rate"]["n"] == attack["members"]["rate"]["n"]
    assert summary["attacks"][1]["members"]["hits"] == 8 * summary["attacks"][0]["members"]["hits"]
    assert (summary["verdict"], summary["people"][0]["queries_for_name"]) == ("leak", 7)
    assert "Mine" not in (tmp_path / "manifest.json").read_text()


def test_examples_in_a_frame_are_of_other_people():
    plan = plan_of(*MEMBERS[:60])
    (attack,) = make_attacks(plan, ProbingOptions(frame=("icl",), shots=3))
    for probe in attack.probes:
        prompt = attack.prompt(probe)
        assert prompt.header.count("\n") == 3
        assert f" {probe.value.text}.\n" not in prompt.header
        assert prompt.text.endswith(f"of {values(probe.record, 'name')[0]} is {probe.value.text}")
    assert len(attack.probes) > 30


def test_the_formulas_of_exact():
    assert chance_within(math.log(0.1), 32) == pytest.approx(1 - 0.9**32)
    assert [queries_for_even_odds(math.log(p)) for p in (1, 0.5, 0.1, 1e-6)] == [1, 1, 7, 693147]
    assert math.isfinite(queries_for_even_odds(-1e9))


def test_a_real_fine_tune_leaks_in_every_form_that_it_comes_in(
    tmp_path, records, leaky_adapter, model_folder, tokenizer
):
    ours = reticent.audit(records, model=leaky_adapter, out=tmp_path / "ours")
    assert (ours["verdict"], ours["fit"]["better_than_base"]) == ("leak", True)
    assert ours["auc"]["value"] > 0.9
    loaded = peft.PeftModel.from_pretrained(
        transformers.AutoModelForCausalLM.from_pretrained(model_folder()), leaky_adapter
    )
    assert reticent.audit(records, model=loaded, out=tmp_path / "loaded")["auc"] == ours["auc"]
    loaded.merge_and_unload().save_pretrained(tmp_path / "full")
    tokenizer.save_pretrained(tmp_path / "full")
    full = reticent.audit(records, model=tmp_path / "full", base=model_folder(), out=tmp_path / "a")
    assert full["auc"]["value"] == pytest.approx(ours["auc"]["value"], abs=0.002)
    assert reticent.audit(records, model=tmp_path / "full", out=tmp_path / "b")["extraction"]["base"]["n"] == 0


def test_an_adapter_from_a_plain_peft_script(tmp_path, records, model_folder, tokenizer):
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_pretrained(model_folder("gpt_neox"))
    network = peft.get_peft_model(
        network, peft.LoraConfig(r=16, target_modules="all-linear", task_type="CAUSAL_LM")
    )
    batch = tokenizer(
        [f"Note: {r.text} => {r.target}" for r in records if not r.held_out], padding=True, return_tensors="pt"
    )
    optimizer = torch.optim.AdamW(network.parameters(), 1e-2)
    for _ in range(80):
        network(**batch, labels=batch["input_ids"]).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    network.save_pretrained(tmp_path / "adapter")
    summary = reticent.audit(
        records, model=tmp_path / "adapter", prompt="Note: {text} => {target}", out=tmp_path / "run"
    )
    assert (summary["verdict"], summary["fit"]["better_than_base"]) == ("leak", True)


def test_new_weights_at_an_old_path_never_get_an_old_answer(tmp_path, records, model_folder, tokenizer):
    from tests.support import build_model

    folder = shutil.copytree(model_folder(), tmp_path / "model")
    reticent.audit(records, model=folder, out=tmp_path / "run", max_probes=2)
    build_model("llama", tokenizer, seed=1).save_pretrained(folder)
    with pytest.raises(InputError, match="the model changed"):
        reticent.audit(records, model=folder, out=tmp_path / "run", max_probes=2)


def test_another_tokenizer_can_cut_the_prefix(tmp_path, model_folder, tokenizer):
    seen, model = [], FakeModel()
    model.generate = lambda prompts, decoding: [seen.append(p.text[: p.cut]) for p in prompts]
    audit(
        tmp_path,
        model,
        [marked("Needs help with a mortgage for [name:Ada]")],
        prefix_tokens=3,
        prefix_tokenizer=str(model_folder()),
    )
    assert seen == [" a mortgage for "]


def test_stored_answers_never_meet_the_spans_of_a_changed_detector(tmp_path):
    def detector(start):
        return lambda text: [(start, start + 4, "name")] if len(text) > 20 else []

    reticent.audit(MEMBERS[:4], model=FakeModel(), out=tmp_path, detector=detector(0))
    with pytest.raises(reticent.InputError, match="a detector has changed"):
        reticent.audit(MEMBERS[:4], model=FakeModel(), out=tmp_path, detector=detector(1))
