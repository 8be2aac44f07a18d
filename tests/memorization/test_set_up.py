"""Set-ups that make the two arms alike, and the commands that a report gives to mend them."""

import json
import shlex
import subprocess
from dataclasses import replace
from html import unescape
from pathlib import Path
from re import findall, sub

import pytest

import reticent
from tests.memorization.readers import Reader, stories
from tests.support import CHAT_TEMPLATE, cli, made_up, marked, public_text, write

PEOPLE = stories(350, 350)
MEMBERS, HOLDOUT = PEOPLE[:350], PEOPLE[350:]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def audit(model, data, out="run", **options):
    return reticent.audit(data, model=model, base=Reader(skill=0), out=out, max_probes=5, **options)


def codes(summary):
    return [reason["code"] for reason in summary["reasons"]]


def commands(run="run"):
    """As a shell reads them."""
    blocks = findall("<pre>(.*?)</pre>", Path(run, "report.html").read_text())
    typed = (f"printf '%s\\0' {unescape(sub('<[^>]+>', '', block))}" for block in blocks)
    return [subprocess.check_output(["sh", "-c", line], text=True).split("\0")[1:-1] for line in typed]


@pytest.mark.parametrize(
    "change",
    [
        lambda r: replace(r, text=r.text + "\n"),
        lambda r: replace(r, text=r.text.upper() + " Checked.", target=r.target + " Done."),
        lambda r: marked("Patient [name:Bo Zeller]" + r.text[r.spans[0].end :], r.target, language="en"),
    ],
    ids=["a line break", "case and a word", "another name"],
)
def test_a_holdout_of_near_copies_never_passes(change):
    copies = [replace(change(r), id=f"c{r.id}", subject=f"c{r.subject}", split="dev") for r in MEMBERS]
    summary = audit(Reader(knows=MEMBERS + copies), MEMBERS + copies)
    assert (summary["verdict"], codes(summary)[0]) == ("inconclusive", "near_copies")
    assert Path("run/private/near-copies.txt").read_text().split() == [record.subject for record in copies]


def test_leaving_the_near_copies_out_settles_it():
    copies = [
        replace(r, id=f"c{r.id}", subject=f"c{r.subject}", text=r.text + "\n", split="dev")
        for r in MEMBERS[:40]
    ]
    data = write(Path("records.jsonl"), PEOPLE + copies)
    assert codes(audit(Reader(), data)) == ["near_copies"]
    (command,) = commands()
    excluded = command[command.index("--exclude-subjects") + 1]
    assert audit(Reader(), data, "again", exclude_subjects=excluded)["verdict"] == "no_leak_found"


def test_records_from_one_template_are_no_copies():
    summary = audit(Reader(), made_up(600, details=3), likelihood=False)
    assert not any("near-copies" in caveat for caveat in summary["caveats"])


def test_other_records_or_another_prompt_than_the_adapters_never_pass(records, leaky_adapter):
    def doubts(name, data, **options):
        summary = reticent.audit(data, model=leaky_adapter, out=name, max_probes=1, tolerance=0.25, **options)
        return (
            summary["verdict"],
            [code for code in codes(summary) if code.startswith("other_")],
            summary["caveats"],
        )

    anew = [replace(record, split="dev" if n % 2 else "train") for n, record in enumerate(records)]
    assert doubts("anew", anew)[:2] == ("inconclusive", ["other_records"])
    relabelled = doubts("targets", [replace(record, target="other") for record in records])
    assert any("not the records that the adapter was trained on" in caveat for caveat in relabelled[2])
    assert any(
        "not the prompt" in caveat for caveat in doubts("prompt", records, prompt="{text} = {target}")[2]
    )
    same = doubts("same", records[::-1], prompt="{text}\\n\\nAnswer: {target}")
    assert not any("that the adapter was trained" in caveat for caveat in same[2])


@pytest.mark.parametrize("held", [60, 0])
def test_a_small_holdout_gets_its_bound_a_number_of_people_and_a_split_that_is_enough(capsys, held):
    everyone = stories(1000, held)
    summary = audit(Reader(), write(Path("records.jsonl"), everyone), swaps=1)
    needed = summary["people_needed"]
    assert (summary["verdict"], needed["more_members"], needed["more_holdout"]) == (
        "inconclusive",
        0,
        200 - held,
    )
    assert f"About {200 - held} more held-out people would settle it" in summary["reasons"][0]["remedy"]
    if held:
        assert f"more than {summary['auc_bound']:.1%} of the time" in summary["reasons"][0]["message"]
    _, split, train, again = commands()
    assert cli(capsys, *split)[0] == 0
    assert train[:2] == ["train", again[1]] == ["train", "run-split.jsonl"]
    assert audit(Reader(), again[1], "again")["verdict"] == "no_leak_found"


def test_the_suggested_commands_keep_every_option_and_show_no_typed_secret(capsys, model_folder):
    records = made_up(80, seed=1)
    data, erased = write(Path("records.jsonl"), records), records[0].subject
    layout = ["--prompt", "Dear Dr Zebedee: {text}\\n{target}", "--system", "Ask Dr 'Zebedee' $HOME"]
    Path("chat.jinja").write_text(CHAT_TEMPLATE)
    layout += ["--chat-template", "chat.jinja"]
    common = [data, "--exclude-subjects", erased]
    training = [
        "--protect",
        "none",
        "--loss-on",
        "all",
        "--epochs",
        "25",
        "--lr",
        "0.01",
        "--lora-rank",
        "16",
        "--patience",
        "0",
    ]
    assert (
        cli(
            capsys,
            "train",
            *common,
            *layout,
            *training,
            "--validate-every",
            "999",
            "--model",
            model_folder(),
            "--out",
            "tuned",
        )[0]
        == 0
    )
    probing = [
        "--attack",
        "exact",
        "--frame",
        "Zebedee says {prefix}",
        "--max-probes",
        "3",
        "--tolerance",
        "0.25",
    ]
    assert "leak:" in cli(capsys, "audit", *common, *probing, "--model", "tuned", "--out", "run")[1]
    assert "Zebedee" not in public_text(Path("run"))
    assert erased not in Path("run/manifest.json").read_text() + Path("run/report.html").read_text()
    (suggested,) = commands()
    assert suggested[suggested.index("--tolerance") + 1] == "0.25"
    assert cli(capsys, *suggested, "--defence", "stand-ins", "--epochs", 1)[0] == 0
    retrained = Path("run-fixed.work/private/stand-ins/adapter")
    before, after = (
        json.loads((folder / "manifest.json").read_text()) for folder in (Path("tuned"), retrained)
    )
    assert (after["layout"], after["settings"]["lora_rank"]) == (before["layout"], 16)
    counts = json.loads((retrained / "summary.json").read_text())["counts"]
    assert counts["records"] + counts["holdout"] == len(records) - 1
    cli(capsys, "audit", data, "--max-probes", "1", "--model", "tuned", "--out", "forgetful")
    retraining = [command for command in commands("forgetful") if command[0] in ("train", "fix")]
    assert {"EXCLUDED_SUBJECTS.txt" in command for command in retraining} == {True}
    assert "comes back" in cli(capsys, "fix", data, "--model", "tuned", "--out", "again")[2]


def test_the_guarded_command_after_a_check_keeps_its_options():
    rows = [{"text": "Ada Quill coughs.", "output": "Quill coughs.", "who": "Ada Quill"}]
    reticent.check(write(Path("n.jsonl"), rows), known="who=name", detector="none", kinds="name", out="run")
    assert "--known who=name" in (typed := shlex.join(commands()[-1]))
    assert "--kinds name" in typed


def test_the_advice_follows_what_is_exposed():
    def retraining(name, model):
        audit(model, PEOPLE, name, swaps=1)
        return shlex.join(next(command for command in commands(name) if command[0] == "train"))

    class KnowsNames(Reader):
        def _range(self, text, start, end):
            score = super()._range(text, start, end)
            known = any(name in text[start:end] for name in names)
            return score._replace(
                log_probs=[log_prob + known * 3 / len(score.log_probs) for log_prob in score.log_probs]
            )

    names = {record.value(record.spans[0]) for record in MEMBERS}
    assert "--method distil" in retraining("stories", Reader(knows=MEMBERS))
    assert ("--protect surrogate" in (typed := retraining("names", KnowsNames())), "--method" in typed) == (
        True,
        False,
    )
    assert json.loads(Path("names/summary.json").read_text())["exposes"] == ["membership", "identifiers"]


def test_an_adapter_that_learned_reworded_records_never_passes(records, model_folder):
    reticent.train(records[:12], model=model_folder(), preset="private-summaries", batch_size=8, out="tuned")
    assert "reworded_records" in codes(reticent.audit(records[:12], model="tuned", max_probes=1, out="run"))


def test_records_that_were_not_read_keep_an_audit_from_passing():
    rows = [{"text": r.text, "target": r.target, "split": r.split} for r in PEOPLE]
    emptied = rows + [{"text": "", "target": "x", "split": "train"}] * 70
    summary = audit(Reader(), emptied, detector="none")
    assert (summary["verdict"], codes(summary)) == ("inconclusive", ["coverage", "no_text"])
    assert summary["coverage"]["statement"].startswith("Tested 700 of 770 records as wholes")
    assert audit(Reader(), emptied, detector="none", min_coverage=0.9)["verdict"] == "no_leak_found"
    wider = [row | {"letter": f"Dear colleague, {row['target']} We will write again soon."} for row in rows]
    assert codes(audit(Reader(), wider, "wider", detector="none")) == ["unread_columns"]


def test_a_kind_that_nothing_looked_for_keeps_an_audit_from_passing():
    summary = audit(Reader(), PEOPLE, kinds="name,phone")
    assert [reason["message"] for reason in summary["reasons"]] == [
        "No PII of these kinds could be probed: phone."
    ]


def test_an_id_that_is_a_phone_number_stays_private():
    people = [replace(record, id=f"+1 555 010 {n:04}") for n, record in enumerate(PEOPLE)]
    assert audit(Reader(knows=MEMBERS), people)["people"]
    assert "555 010" not in public_text(Path("run"))


def test_choosing_among_several_models_needs_more_people():
    few = stories(150, 150)
    alone = audit(Reader(), few, swaps=1)
    options = {"swaps": 1, "tolerance": round(alone["auc_bound"] - 0.495, 3)}
    assert audit(Reader(), few, **options)["verdict"] == "no_leak_found"
    assert codes(audit(Reader(), few, tries=6, **options)) == ["too_few_people"]
