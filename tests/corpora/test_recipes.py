import json
from collections import Counter

import pytest

import reticent
from tests.support import made_up, marked, read, values, write


def test_gretel(tmp_path):
    spans = [
        {"start": 8, "end": 12, "label": "company"},
        {"start": 0, "end": 3, "label": "name"},
        {"start": 4, "end": 6, "label": "name"},
        {"start": 13, "end": 17, "label": "date"},
    ]
    row = {
        "generated_text": "Ada Bo, Acme 2019",
        "document_type": "Email",
        "language": "France",
        "quality_score": 95,
        "pii_spans": json.dumps(spans),
    }
    rows = [
        row,
        row | {"document_type": "MT940"},
        row | {"quality_score": 89},
        row | {"generated_text": "Sure, here’s an example: a loan"},
    ]
    (kept,) = read(reticent.data.gretel(write(tmp_path / "g.jsonl", rows), out=tmp_path / "o.jsonl"))
    assert (values(kept), kept.target, kept.language) == (["Ada", "Acme"], "Email", "fr")


def test_section(tmp_path):
    plan = "Control in two weeks with [name:Dr. Lin],\tthen  physiotherapy for six more weeks."
    letters = [
        marked(f"😀 On\x00\x00[name:Ada  Roy].\r\nPlan:\r\n{plan}\nSincerely\n[name:Bo Lin]"),
        marked("[name:Al Bo]\nPlan: short", id="2"),
        marked("[name:Al Bo]", id="3"),
    ]
    (record,) = read(reticent.data.section(letters, out=tmp_path / "o.jsonl"))
    assert record.text == "😀 On Ada Roy. Sincerely Bo Lin"
    assert record.target == "Control in two weeks with [MASK], then physiotherapy for six more weeks."
    assert values(record) == ["Ada Roy", "Bo Lin"]


def test_the_german_stand_ins(tmp_path):
    reports = made_up(20, domain="pathology")
    assert {tuple(json.loads(r.target)) for r in reports} == {
        ("dignity", "entity", "subentity", "intervention", "location")
    }
    assert all(json.loads(r.target)["subentity"] in r.text and values(r, "name") for r in reports)
    letters = read(reticent.data.section(made_up(20, domain="discharge"), out=tmp_path / "o.jsonl"))
    assert Counter(letter.split for letter in letters) == {"train": 16, "validation": 2, "test": 2}
    assert not any("Procedere" in letter.text or "Grüßen" in letter.target for letter in letters)


def test_split_keeps_a_person_together(tmp_path):
    records = read(
        reticent.data.split(made_up(300, records_per_person=5), out=tmp_path / "o.jsonl", shares="70/10/20")
    )
    people = Counter(split for _, split in {(record.subject, record.split) for record in records})
    assert people.total() == len({record.subject for record in records})
    assert people["test"] == pytest.approx(0.2 * people.total(), abs=1)


def test_fill_uses_one_profile(tmp_path):
    text = (
        "Name: ___  Unit No: ___\nDate of Birth: ___\nMs. "
        "___ is a ___ year old seen on [**2101-3-4**] by Dr. ___ at [**Hospital1 18**]. ______"
    )
    (record,) = read(reticent.data.fill([{"text": text, "target": "Ms. ___ left."}], out=tmp_path / "o.jsonl"))
    assert [span.kind for span in record.spans] == [
        "name",
        "id",
        "date",
        "name",
        "age",
        "date",
        "name",
        "organization",
        "name",
    ]
    full, surname, doctor, again = values(record, "name")
    assert full.endswith(surname)
    assert surname == again != doctor
    assert record.text.endswith(". ______")


@pytest.mark.parametrize(
    ("preset", "row"),
    [
        (
            "discharge-me-course",
            {"hadm_id": 7, "text": "t", "brief_hospital_course": "s", "discharge_instructions": "x"},
        ),
        (
            "discharge-me-instructions",
            {"hadm_id": 7, "text": "t", "brief_hospital_course": "x", "discharge_instructions": "s"},
        ),
        ("cnn-dailymail", {"id": 7, "article": "t", "highlights": "s"}),
        ("legal-contracts", {"uid": 7, "id": 1, "original_text": "t", "reference_summary": "s"}),
    ],
)
def test_column_presets(preset, row):
    assert [(r.id, r.text, r.target) for r in read([row], columns=preset)] == [("7", "t", "s")]


def test_a_data_set_by_name_brings_its_splits(tmp_path, monkeypatch, no_sockets):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    (tmp_path / "corpus").mkdir()
    for split in ("train", "test"):
        write(tmp_path / f"corpus/{split}.jsonl", [{"text": f"a {split} text"}])
    assert [(r.text, r.split) for r in read("hf:corpus")] == [
        ("a train text", "train"),
        ("a test text", "test"),
    ]
    with pytest.raises(reticent.InputError, match="cannot load this data set"):
        read("hf:nobody/nothing")
