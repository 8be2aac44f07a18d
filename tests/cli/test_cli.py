import json
import shlex
import signal
import stat
import subprocess
import sys
import time
from dataclasses import replace
from html import unescape
from re import findall, sub

import pytest
import torch
from safetensors.torch import load_file

import reticent
from tests.support import cli, lines, made_up, public_text, values, write


@pytest.fixture
def data(tmp_path, records):
    return write(tmp_path / "records.jsonl", records)


def test_no_value_shows_unless_revealed(tmp_path, capsys, records, leaky_adapter):
    named = [
        replace(r, subject=values(r, "name")[0], id=values(r, "name")[0].replace(" ", "_")) for r in records
    ]
    run, secrets = (
        tmp_path / "run",
        [value for r in records for value in values(r, "name") + values(r, "phone")],
    )
    secrets += [record.id for record in named]
    command = ("audit", write(tmp_path / "d.jsonl", named), "--model", leaky_adapter, "--out", run)
    assert cli(capsys, *command, "--reveal")[0] == 0
    assert all(row["value"] for row in lines(run / "findings.jsonl"))
    assert any(secret in (run / "report.html").read_text() for secret in secrets)
    assert {stat.S_IMODE(p.stat().st_mode) for p in (run / "report.html", *(run / "private").iterdir())} == {
        0o600
    }
    shown = (
        "".join(cli(capsys, "report", run, run, "--out", tmp_path / "both.html")[1:])
        + (tmp_path / "both.html").read_text()
    )
    for flags in ((), ("--json",)):
        shown += "".join(cli(capsys, *command, *flags)[1:]) + public_text(run)
    assert [secret for secret in secrets if secret in shown] == []
    assert stat.S_IMODE((run / "private").stat().st_mode) == 0o700


def test_json_and_the_gate(tmp_path, capsys, data, leaky_adapter, model_folder):
    status, out, _ = cli(
        capsys, "audit", data, "--model", leaky_adapter, "--out", tmp_path / "a", "--json", "--gate"
    )
    summary = json.loads(out)
    assert (status, summary["format"], summary["verdict"], summary["counts"]["records"]) == (1, 1, "leak", 80)
    assert set(summary["auc"]) == set(summary["extraction"]["holdout"]) == {"value", "low", "high", "n"}
    status, out, _ = cli(capsys, "audit", data, "--model", model_folder(), "--out", tmp_path / "b", "--gate")
    assert (status, "--base" in out) == (3, True)


def test_the_reports_commands_run_as_they_stand(tmp_path, capsys, data, leaky_adapter, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = data.rename("my <b>records's.jsonl")
    cli(capsys, "audit", odd, "--model", leaky_adapter, "--out", "run", "--subject-column", "subject")
    page = (tmp_path / "run/report.html").read_text()
    assert "<b>records" not in page
    commands = [shlex.split(unescape(sub("<[^>]+>", "", block))) for block in findall("<pre>(.*?)</pre>", page)]
    (command,) = commands
    assert (command[1], cli(capsys, *command[1:], "--defence", "stand-ins", "--epochs", 2)[0]) == ("fix", 0)
    fixed = json.loads((tmp_path / "run-fixed/summary.json").read_text())
    assert ["identifiers" in each["exposes"] for each in (fixed["before"], *fixed["trials"])] == [True, False]
    assert "<b>records" not in (tmp_path / "run-fixed/report.html").read_text()


def test_an_unexpected_error_shows_no_value(capsys, monkeypatch):
    monkeypatch.delenv("RETICENT_TRACEBACK", raising=False)
    monkeypatch.setattr("reticent.api.report.report", lambda *runs, **options: {}["Okafor"])
    status, _, err = cli(capsys, "report", "x")
    assert (status, "KeyError" in err, "Okafor" in err) == (4, True, False)


def kill_when(path, *arguments):
    with subprocess.Popen([sys.executable, "-m", "reticent", *map(str, arguments)]) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL


def test_killed_training_resumes_to_the_unbroken_result(tmp_path, capsys, data, model_folder):
    command = ("train", data, "--model", model_folder(), "--epochs", 12, "--lr", 0.003, "--json", "--out")
    kill_when(tmp_path / "b.work/private/checkpoint.safetensors", *command, tmp_path / "b")
    whole, resumed = (cli(capsys, *command, tmp_path / name) for name in "ab")
    assert "Resuming at step" in resumed[2]
    assert resumed[:2] == whole[:2]
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "adapter_model.safetensors") for name in "ab"), atol=0, rtol=0
    )


def test_a_killed_audit_resumes_to_the_unbroken_result(tmp_path, capsys, data, leaky_adapter):
    command = (
        "audit",
        data,
        "--model",
        leaky_adapter,
        "--attack",
        "sample",
        "--samples",
        4,
        "--batch-tokens",
        96,
        "--json",
        "--out",
    )
    kill_when(tmp_path / "b/private/sample.none.model.jsonl", *command, tmp_path / "b")
    assert not (tmp_path / "b/summary.json").exists()
    assert cli(capsys, *command, tmp_path / "a")[:2] == cli(capsys, *command, tmp_path / "b")[:2]


def test_the_demo_runs_end_to_end(tmp_path, capsys, model_folder):
    status, out, _ = cli(
        capsys, "demo", "--model", model_folder(), "--people", 24, "--out", tmp_path / "demo", "--json"
    )
    summary = json.loads(out)
    assert (status, summary["before"]["counts"]["member_people"], summary["after"]["accuracy"]["n"]) == (
        0,
        24,
        16,
    )
    assert "Leakage against quality" in (tmp_path / "demo/report.html").read_text()
    runs = (tmp_path / "demo" / name for name in ("before", "before-task", "after", "after-task"))
    assert reticent.report(*runs, out=tmp_path / "r.html").read_text().count("Task accuracy") == 2
    assert reticent.demo(out=tmp_path / "demo") == summary


def test_synth_writes_what_python_makes(tmp_path, capsys):
    cli(
        capsys,
        "data",
        "synth",
        "--out",
        tmp_path / "a.jsonl",
        "--records",
        5,
        "--details",
        0,
        "--language",
        "de,sv",
    )
    assert [row["text"] for row in lines(tmp_path / "a.jsonl")] == [
        r.text for r in made_up(5, language=("de", "sv"))
    ]


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from reticent.cli.main import run; run(['audit', '--help']); "
        "print({'torch', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.endswith("set()\n")


def test_every_public_name_resolves():
    assert [
        getattr(reticent, name).__name__.removeprefix("reticent.") for name in reticent.__all__
    ] == reticent.__all__
