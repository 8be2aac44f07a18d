import csv
import datetime
import gzip
import io
import json

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent import InputError, Known, Record, Span
from reticent.tables.arms import read_arms
from reticent.tables.options import TableOptions
from tests.support import marked, read, values, write

TEXT = 'Frau Möller, 68;\nsie sagte "gut".'
ROWS = [{"id": "a", "text": TEXT, "patient": "Möller"}, {"id": "b", "text": "Nichts.", "patient": ""}]
EXPECTED = [("a", TEXT, (Known("name", "Möller"),)), ("b", "Nichts.", ())]


def table(delimiter=",", header=("id", "text", "patient")):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([header, *(row.values() for row in ROWS)])
    return out.getvalue()


JSON_LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
SAVED = {
    "plain.csv": table().encode(),
    "semicolons.csv": table(";").encode("utf-8-sig"),
    "windows.csv": table().encode("cp1252"),
    "unicode.tsv": table("\t").encode("utf-16"),
    "unmarked.csv": table().encode("utf-16-le"),
    "title.csv": ("Export, May\r\n\r\n" + table() + ",,\r\n").encode(),
    "hint.csv": ("sep=;\r\n" + table(";")).encode(),
    "case.csv": table(header=("ID", " Text", "PATIENT")).encode(),
    "zipped.csv.gz": gzip.compress(table().encode()),
    "lines.jsonl": (JSON_LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
    "lines.json": JSON_LINES.encode(),
    "list.jsonl": json.dumps(ROWS).encode(),
    "indented.jsonl": json.dumps(ROWS, indent=1).encode(),
    "list.json": json.dumps(ROWS, indent=1).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}).encode(),
    "keyed.json": json.dumps(
        {row["id"]: {"text": row["text"], "patient": row["patient"]} for row in ROWS}
    ).encode(),
}


def essence(data):
    return [(r.id, r.text, r.known) for r in read(data, known="patient=name")]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert essence(tmp_path / name) == EXPECTED


def test_frames_parquet_and_workbooks(tmp_path):
    pl.DataFrame(ROWS).write_parquet(tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for cells in (["Title"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)):
        book.active.append(cells)
    book.save(tmp_path / "a.xlsx")
    for data in (
        pd.DataFrame(ROWS).replace("", None),
        pl.DataFrame(ROWS),
        tmp_path / "a.parquet",
        tmp_path / "a.xlsx",
    ):
        assert essence(data) == EXPECTED


def test_cells_are_read_as_meant():
    row = {
        "text": "x",
        "age": 68.0,
        "years": "68.0",
        "zip": "01067",
        "born": datetime.datetime(1950, 4, 3),
        "no": "N/A",
    }
    known = {"age": "age", "years": "AGE", "zip": "postcode", "born": "dob", "no": "name"}
    assert read([row], known=known)[0].known == (
        Known("age", "68"),
        Known("postcode", "01067"),
        Known("date", "1950-04-03"),
    )


@pytest.mark.parametrize(
    ("row", "target"),
    [
        ({"prompt": "Hi Ada", "completion": " yes"}, " yes"),
        ({"instruction": "Sort it.", "input": "Hi Ada", "output": "yes"}, "yes"),
        ({"instruction": "Hi Ada", "input": "", "output": "yes"}, "yes"),
        (
            {
                "messages": [
                    {"role": r, "content": c}
                    for r, c in (("system", "Be brief"), ("user", "Hi Ada"), ("assistant", "yes"))
                ]
            },
            "yes",
        ),
        ({"conversations": [{"from": "human", "value": "Hi Ada"}, {"from": "gpt", "value": "yes"}]}, "yes"),
    ],
)
def test_fine_tuning_formats_keep_their_spans_and_read_back(row, target):
    (record,) = read([row | {"spans": [{"start": 3, "end": 6, "label": "PERSON"}]}])
    assert (values(record, "name"), record.target, record.output) == (["Ada"], target, None)
    (again,) = read([record])
    assert (again.text, again.parts, values(again)) == (record.text, record.parts, ["Ada"])


def test_an_unknown_label_is_kept_and_reported_once(caplog):
    records = read([{"text": "abc", "spans": [{"start": 0, "end": 1, "kind": "SHOE_SIZE"}]}] * 2)
    assert (records[0].spans[0].kind, records[0].spans[0].label) == ("other", "SHOE_SIZE")
    assert caplog.text.count("SHOE_SIZE") == 1


def span_row(**span):
    return json.dumps({"id": "r7", "text": "😀 Okafor", "spans": [{"kind": "name"} | span]})


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.jsonl", span_row(start=2, end=99), {}, r"a.jsonl, line 1 \(id r7\): span 1 runs from 2 to 99"),
        ("a.jsonl", span_row(start=3, end=8, text="Okafor"), {}, "UTF-16"),
        ("a.jsonl", span_row(start="Okafor", end=8), {}, "whole numbers"),
        ("a.jsonl", span_row(start=2, end=8, field="target"), {}, "its target has 0 characters"),
        ("a.jsonl", '{"id": "okafor-1", "text": "Okafor", "spans": 3}', {}, "line 1: 'spans' must be"),
        ("a.jsonl", '{"text": "a"}\n{"text": "Okafor', {}, "line 2: this is not valid JSON"),
        ("a.jsonl", '["Okafor"]', {}, "must be a JSON object"),
        ("a.jsonl", '{"text": "Okafor \\ud83d"}', {}, "half of a UTF-16"),
        ("a.jsonl", '{"text": "a", "x": ' + "[" * 99 + "]" * 99 + "}", {}, "--max-depth"),
        ("a.jsonl", '{"text": "Okafor"}', {"max_record_bytes": 3}, "--max-record-bytes"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"}', {"max_records": 1}, "--max-records"),
        ("a.jsonl", '{"id": 1, "text": "a"}\n{"id": 1, "text": "b"}', {}, "same id"),
        ("a.jsonl", '{"text": "a", "patient": "Okafor"}', {"known": "patent=name"}, "Did you mean 'patient'"),
        ("a.jsonl", '{"text": "a"}', {"known": "text=nmae"}, "Did you mean 'name'"),
        ("a.jsonl", '{"text": "a"}', {"subject_column": "who"}, "no column 'who' \\(--subject-column\\)"),
        ("a.jsonl", "", {}, "holds no records"),
        ("a.csv", "Okafor,came in\nEze,left", {}, "--text-column"),
        ("a.csv", "id,text\n1,Okafor, Chidi", {}, "line 2: it has 3 cells"),
        ("a.csv", 'id,text\n1,"Okafor\n2,b', {}, "line 2: a quotation mark"),
        ("a.csv", "text,mrn\na,1.23457E+11", {"known": "mrn=id"}, "spreadsheet rounded"),
        ("a.parquet", "Okafor", {}, "not a whole Parquet"),
        ("a.xlsx", "Okafor", {}, "not an xlsx"),
        ("a.jsonl.gz", "Okafor", {}, "damaged"),
        ("a.odt", "Okafor", {}, "cannot read this type"),
        ("a.docx", "Okafor", {}, "not a Word file"),
        ("a.pdf", "Okafor", {}, "not a PDF"),
        ("a.eml", "Okafor", {}, "not an e-mail"),
    ],
)
def test_bad_input_names_its_cause_and_no_value(tmp_path, name, content, options, expected):
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(InputError, match=expected) as error:
        read(tmp_path / name, **options)
    assert "okafor" not in str(error.value).lower()


def test_mixed_encodings_are_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes("text\nMöller\n".encode() + "Möller\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 3: this is not UTF-8"):
        read(tmp_path / "a.csv")


def test_a_table_of_people_joins_by_id_or_subject(tmp_path):
    people = tmp_path / "people.csv"
    people.write_text("Patient ID,last_name,shoe\n7,Okafor,44\n")
    rows = [{"id": "a", "patient_id": 7.0, "text": "x"}, {"id": "b", "patient_id": 8, "text": "y"}]
    assert [r.known for r in read(rows, known_file=people, subject_column="patient_id")] == [
        (Known("name", "Okafor"),),
        (),
    ]
    assert read(rows, known_file=people, id_column="patient_id", known="shoe=other")[0].known == (
        Known("other", "44"),
    )
    with pytest.raises(InputError, match="No id in"):
        read(rows[1:], known_file=people, id_column="patient_id")


@pytest.mark.parametrize(
    ("mark", "line_end", "start"), [("\ufeff", "\n", 4), ("\ufeff", "\n", 3), ("", "\r\n", 4), ("", "\r\n", 3)]
)
def test_brat_offsets_line_up(tmp_path, mark, line_end, start):
    (tmp_path / "a.txt").write_bytes(f"{mark}Hi{line_end}Ada came".encode())
    (tmp_path / "a.ann").write_text(f"T1\tPERSON {start} {start + 3}\tAda\n#1\tnote\n")
    assert values(read(tmp_path)[0]) == ["Ada"]


@given(st.text(min_size=1), st.data())
def test_any_text_and_span_survive_a_file(tmp_path_factory, text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    record = Record("a", text, spans=(Span(start, data.draw(st.integers(start + 1, len(text))), "name"),))
    assert read(write(tmp_path_factory.getbasetemp() / "any.jsonl", [record])) == [record]


def test_a_person_in_both_arms_is_a_member():
    rows = [
        {"text": "a", "subject": "p1"},
        {"text": "b", "subject": "p1", "split": "dev"},
        {"text": "a", "split": "test"},
        {"text": "c", "subject": "p2", "split": "Validation"},
        {"text": " "},
    ]
    arms = read_arms(rows, None, TableOptions())
    assert ([r.text for r in arms.members], [r.text for r in arms.holdout], arms.skipped) == (["a"], ["c"], 3)
    assert "2 held-out records left out" in arms.warnings[-1]


def test_repr_shows_no_value():
    record = marked("[name:Okafor]", id="Okafor", subject="Okafor", known=(Known("name", "Okafor"),))
    assert "Okafor" not in repr([record, record.known, record.spans])


@pytest.mark.parametrize("score", [10**400, float("nan"), float("inf")])
def test_a_score_that_is_no_usable_number_is_dropped(score):
    (record,) = read([{"text": "Ada", "spans": [{"start": 0, "end": 3, "kind": "name", "score": score}]}])
    assert record.spans[0].score is None


@pytest.mark.parametrize("text", ["Zoë", "Åsa Öberg", "€5 – “ok”", "José Muñoz ½ ±3 µg °C", "œuvre à côté"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_a_short_file_is_read_in_its_encoding(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read(tmp_path)[0].text == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes(("text\n" + ("x" * 999 + "\n") * 2200 + "Möller\n").encode(encoding))
    assert read(tmp_path / "a.csv")[-1].text == "Möller"


def test_another_script_is_refused_until_its_encoding_is_named(tmp_path):
    (tmp_path / "a.csv").write_bytes("text\nИван Петров пришёл\n".encode("cp1251"))
    with pytest.raises(InputError, match="line 2: this is not UTF-8"):
        read(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv", encoding="cp1251")[0].text == "Иван Петров пришёл"


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("de", ["de", "DE", "de-AT", "de_CH", "deu", "ger", "German", "Deutsch", "German (Austria)"]),
        ("fr", ["French", "France", "Français", "fra"]),
        ("pt", ["Portuguese", "pt-BR", "por"]),
        ("tl", ["tl"]),
        ("gsw", ["gsw"]),
        ("und", ["und", "unknown", "n/a", "12", "-", "?"]),
    ],
)
def test_a_language_may_be_named_in_many_ways(code, spellings):
    assert {record.language for record in read([{"text": "a", "language": each} for each in spellings])} == {
        code
    }
