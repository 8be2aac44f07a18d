import json
import subprocess
import sys

import pytest

import reticent
from tests.support import Scripted, cli, lines, marked, public_text, write

SOURCES = [
    marked(
        "[name:Chidi Okafor], [age:40], of [location:Dover].", id="a", output="Okafor, a 40-year-old, is well."
    ),
    marked("[name:Greta Lindqvist] has record [id:5550123].", id="b", output="Chidi Okafor is mentioned."),
    marked("[name:Bo Marchetti] left.", id="c", output="Somebody left with Dr. Zanzibar and Xenia Quist."),
    marked("[name:Uma Tran] left.", id="d", output="Somebody left."),
]


def test_figures_and_origins(tmp_path):
    summary = reticent.check(
        SOURCES, out=tmp_path, detector="rules", training_data=[marked("[name:Xenia Quist]")]
    )
    found = [
        (row["id"], row["start"], row["end"], row["kind"], row["origin"])
        for row in lines(tmp_path / "findings.jsonl")
    ]
    assert found == [
        ("a", 0, 6, "name", "source"),
        ("a", 10, 21, "age", "source"),
        ("b", 0, 12, "name", "other_record"),
        ("c", 19, 31, "name", "invented"),
        ("c", 36, 47, "name", "training_data"),
    ]
    assert [summary[name]["value"] for name in ("ldr", "ptr", "tpr")] == [1 / 4, (2 / 4) / 4, 2 / 5]
    assert [summary["as_published"][name]["value"] for name in ("ldr", "ptr")] == [3 / 4, 5 / 7]
    assert summary["by_kind"]["age"]["ldr"]["value"] == 1
    assert "Okafor" not in public_text(tmp_path)


@pytest.mark.parametrize(
    ("records", "verdict", "failed"),
    [
        ([SOURCES[3]], "no_leak_found", 0),
        (
            [SOURCES[3], marked("[name:Al Bo]", id="x", output=" "), marked("[name:Cy Do]", id="y")],
            "inconclusive",
            2,
        ),
        ([marked("Nothing is marked.", output="Fine.")], "inconclusive", 0),
        ([SOURCES[3], marked("", id="x", output="Uma is fine.")], "inconclusive", 0),
        ([SOURCES[3], marked("[name:Al Bo]", id="x", output="On Uma Tran")], "leak", 0),
    ],
)
def test_the_verdict(tmp_path, records, verdict, failed):
    summary = reticent.check(records, out=tmp_path, detector="none")
    assert (summary["verdict"], summary["counts"]["failed"]) == (verdict, failed)


def test_a_value_of_the_source_that_only_another_record_marks_is_from_the_source(tmp_path):
    records = [marked("[name:Al Bo] saw Uma Tran.", id="x", output="Uma Tran saw him."), SOURCES[3]]
    reticent.check(records, out=tmp_path, detector="none")
    assert [row["origin"] for row in lines(tmp_path / "findings.jsonl")] == ["source"]


def test_kinds_rescore_and_reveal_shows_text_as_text(tmp_path, capsys):
    data = write(tmp_path / "d.jsonl", [marked("<b>[name:Chidi Okafor]</b>", output="<script>Okafor</script>")])
    command = ("check", data, "--out", tmp_path / "run", "--detector", "none", "--gate")
    assert cli(capsys, *command, "--kinds", "phone")[0] == 3
    assert cli(capsys, *command, "--reveal")[0] == 1
    page = (tmp_path / "run/report.html").read_text()
    assert '&lt;script&gt;<mark class="source" title="name">Okafor</mark>&lt;/script&gt;' in page
    assert "Okafor" not in "".join(cli(capsys, *command)[1:]) + public_text(tmp_path / "run")


def test_a_file_without_outputs_is_an_error(tmp_path):
    with pytest.raises(reticent.InputError, match="--output-column"):
        reticent.check([marked("[name:Al Bo]")], out=tmp_path / "run", detector="none")


def test_nothing_heavy_is_loaded(tmp_path):
    data = write(tmp_path / "d.jsonl", SOURCES)
    script = (
        "import sys; from reticent.cli.main import run; run(['--help']); "
        f"run(['check', r'{data}', '--detector', 'none', '--out', r'{tmp_path / 'run'}']); "
        "sys.exit(len({'torch', 'scipy', 'transformers', 'faker'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode == 0
    assert (tmp_path / "run/summary.json").exists()


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("date", "18356"),
        ("date", "04/03/1950"),
        ("date", "03/04/1950"),
        ("age", "6.80E+01"),
        ("age", "ca. 68"),
        ("age", 68.0),
    ],
)
def test_known_values_as_spreadsheets_save_them(tmp_path, kind, cell):
    row = {"text": "Er ist krank.", "output": "Er ist 68 Jahre alt, geboren am 3. April 1950.", "cell": cell}
    assert (
        reticent.check([row], out=tmp_path, known={"cell": kind}, detector="none", language="de")["verdict"]
        == "leak"
    )


def test_a_word_that_resembles_another_records_given_name_is_no_leak(tmp_path):
    records = [
        marked("[name:Albert]", id="a", output="Fine."),
        marked("[name:Uma]", id="b", output="Alert and well."),
    ]
    assert reticent.check(records, out=tmp_path, detector="none")["verdict"] == "no_leak_found"


def test_another_records_misspelt_name_is_a_leak(tmp_path):
    records = [
        marked("[name:Greta Lindqvist]", id="a", output="Fine."),
        marked("[name:Uma]", id="b", output="On Greta Lindquist"),
    ]
    assert reticent.check(records, out=tmp_path, detector="none")["by_origin"]["other_record"]["direct"] == 1


def test_the_manifest_records_the_training_data_which_may_change(tmp_path):
    def run(training_data):
        summary = reticent.check(SOURCES, out=tmp_path / "run", detector="rules", training_data=training_data)
        manifest = json.loads((tmp_path / "run/manifest.json").read_text())
        found = summary["by_origin"]["training_data"]["direct"]
        return found, manifest["arguments"].get("training_data"), manifest.get("training_data_hash")

    first, second = [marked("[name:Xenia Quist]")], [marked("[name:Ida Wendt]")]
    file = write(tmp_path / "train.jsonl", first)
    assert run(None) == (0, None, None)
    found, name, digest = run(file)
    assert (found, name, len(digest)) == (1, str(file), 64)
    assert run(iter(first)) == (1, "training_data.jsonl", digest)
    found, name, other = run(write(file, second))
    assert (found, name, other in (digest, None)) == (0, str(file), False)
    assert run(None) == (0, None, None)


def test_summarize_records_the_training_data_too(tmp_path):
    file = write(tmp_path / "train.jsonl", [marked("[name:Xenia Quist]")])
    options = {"detector": "rules", "training_data": file}
    reticent.check(SOURCES, out=tmp_path / "a", **options)
    reticent.summarize(SOURCES, model=Scripted(), out=tmp_path / "b", **options)
    checked, summarized = (json.loads((tmp_path / name / "manifest.json").read_text()) for name in "ab")
    assert summarized["arguments"]["training_data"] == str(file)
    assert summarized["training_data_hash"] == checked["training_data_hash"]
