import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent import InputError, Known, Record
from reticent.tables.arms import read_arms
from reticent.tables.ids import public_id
from reticent.tables.options import TableOptions
from tests.support import read, write


def known(cell, kind):
    return [each.value for each in read([{"text": "x", "cell": cell}], known={"cell": kind})[0].known]


@pytest.mark.parametrize(
    ("kind", "cell", "expected"),
    [
        ("phone", "020 7946 0018; 020 7946 0555", ["020 7946 0018", "020 7946 0555"]),
        ("phone", "020 7946 0018 / +44 7700 900123", ["020 7946 0018", "+44 7700 900123"]),
        ("phone", "212-555-0111,212-555-0122", ["212-555-0111", "212-555-0122"]),
        ("phone", "212-555-0111 212-555-0122", ["212-555-0111", "212-555-0122"]),
        ("phone", "home: (212) 555-0111, 212-555-0122 (cell)", ["(212) 555-0111", "212-555-0122"]),
        ("phone", "030/1234567", ["030/1234567"]),
        ("phone", "212-555-0111 ext. 12", ["212-555-0111 ext. 12"]),
        ("email", "Ada <ada@x.example>, o'neil@y.example", ["ada@x.example", "o'neil@y.example"]),
        ("name", "Ada Okafor and Bo Lund", ["Ada Okafor", "Bo Lund"]),
        ("name", "Okafor, Ada\nLund, Bo", ["Okafor, Ada", "Lund, Bo"]),
        ("name", "['Ada Okafor', 'Bo']", ["Ada Okafor", "Bo"]),
        ("name", {"given": ["Ada", "N."], "family": "Okafor"}, ["Ada N. Okafor"]),
        ("name", "Nan", ["Nan"]),
        ("name", "UNKNOWN", []),
        ("name", "[redacted]", []),
        ("id", "A1234567, B7654321", ["A1234567", "B7654321"]),
        ("id", "4711, 4712", ["4711", "4712"]),
        ("age", 68.4, ["68"]),
        ("date", 9500, ["1926-01-03"]),
        ("id", "1,234,567", ["1,234,567"]),
        ("account", "DE89 3704 0044 0532 0130 00", ["DE89 3704 0044 0532 0130 00"]),
        ("address", "4 Mill Lane,\nDover; 9 High St", ["4 Mill Lane,\nDover", "9 High St"]),
        ("organization", "Lund and Sons, Ltd", ["Lund and Sons, Ltd"]),
        ("secret", "a;b|c d", ["a;b|c d"]),
        ("date", 19500403, ["19500403"]),
        ("date", "195004031230", ["1950-04-03"]),
        ("date", 639_100_800, ["1990-04-03"]),
        ("date", 639_093_600_000, ["1990-04-02", "1990-04-03"]),
    ],
)
def test_the_values_in_a_cell(kind, cell, expected):
    assert known(cell, kind) == expected


@given(st.dates(datetime.date(1900, 1, 1), datetime.date(2060, 1, 1)))
def test_any_day_in_milliseconds(day):
    assert day.isoformat() in known((day - datetime.date(1970, 1, 1)).days * 86_400_000, "date")


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("phone", "ask Okafor"),
        ("name", "#REF!"),
        ("name", "P-00123"),
        ("phone", "020 7946 0018 020 7946 0555"),
        ("email", "Okafor"),
    ],
)
def test_a_value_that_is_not_of_its_kind_is_named_and_kept(caplog, kind, cell):
    assert known(cell, kind) == [cell]
    assert f"'cell' holds something that is no {kind} in 1 record, first at record 1" in caplog.text
    assert "Okafor" not in caplog.text


def test_a_subjects_values_reach_all_their_rows(tmp_path, caplog):
    rows = [
        {"text": "a", "subject": "p", "who": None, "seen": "2001-02-03"},
        {"text": "b", "subject": "q", "who": None, "seen": None},
        {"text": "c", "subject": "p", "who": "Zoë Okafor", "seen": "2004-05-06"},
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", encoding="cp1252", index=False)
    for data in (iter(rows), tmp_path / "a.csv"):
        assert [[k.value for k in r.known] for r in read(data, known=["who=name", "seen=date"])] == [
            ["2001-02-03", "Zoë Okafor"],
            [],
            ["Zoë Okafor", "2004-05-06"],
        ]
    assert caplog.text.count("Windows-1252") == 1


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for cells in rows:
        book.active.append(cells)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    rows = [["Ward 4"], ["who", "text"], ["Ada", "a"], [None, "b"], [None, "c"]]
    records = read(workbook(tmp_path / "a.xlsx", rows, ["A1:B1", "A3:A4"]), known="who=name")
    assert [record.known for record in records] == [(Known("name", "Ada"),), (Known("name", "Ada"),), ()]


def test_a_formula_without_its_value_is_refused_where_it_is_read(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [["text", "who"], ["Ada", "=A2"]])
    assert read(path)[0].extra == {"who": None}
    with pytest.raises(InputError, match="row 2: in the column 'who', a cell holds a formula"):
        read(path, known="who=name")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            saved = b'<c r="B2" t="str"><f>A2</f><v>Ada</v>'
            new.writestr(
                name, old.read(name).replace(b"<v />", b"<v></v>").replace(b'<c r="B2"><f>A2</f><v></v>', saved)
            )
    assert read(tmp_path / "b.xlsx", known="who=name")[0].known == (Known("name", "Ada"),)


def test_a_join_forgives_zeros_and_case_unless_two_people_differ_only_in_them(tmp_path):
    people = tmp_path / "people.csv"
    people.write_text("id,patient\n7,Ada\nX9,Bo\n8,Cy\n08,Di\n")
    records = read([{"id": key, "text": "x"} for key in ("007", "x9", "008", "08")], known_file=people)
    assert [[k.value for k in record.known] for record in records] == [["Ada"], ["Bo"], [], ["Di"]]


def test_arms_know_what_was_not_read(tmp_path):
    people = tmp_path / "people.csv"
    people.write_text("id,patient\na,Ada\nc,Cy\nd,Di\n")
    rows = [
        {"id": "a", "text": "one", "remark": "She came in late.", "task": "Write it up briefly."},
        {"id": "b", "text": "two", "task": "Write it up briefly."},
        {"id": "c", "text": "", "task": "Write it up briefly."},
        {"id": "d", "text": "one", "split": "test", "task": "Write it up briefly."},
    ]
    arms = read_arms(rows, None, TableOptions(known_file=people))
    assert (arms.tested, arms.records, arms.gaps) == (1, 3, {"no_partner": 1, "no_text": 1})
    assert arms.unread_columns == ("'remark'",)
    assert [each["code"] for each in arms.doubts(0.95)] == [
        "unread_columns",
        "coverage",
        "no_partner",
        "no_text",
    ]
    assert read_arms(rows, None, TableOptions(known_file=people, ignore_column="Remark")).doubts(0.3) == []
    assert read_arms([{"text": "a", "output": "b"}], None, TableOptions()).unread_columns == ("'output'",)
    with pytest.raises(InputError, match=r"'born' \(--known\) has no value"):
        read_arms([{"text": "a", "born": ""}], None, TableOptions(known="born=date"))


@pytest.mark.parametrize(
    ("record_id", "hidden"),
    [
        ("2125550111", True),
        ("tel-212.555.0111", True),
        ("646-555-0100", True),
        ("someone@x.example", True),
        ("letters/ZMOELLER-2", True),
        ("Greta_Lindqvist", True),
        ("lund_2", True),
        ("0098765", True),
        ("zm_19500403", True),
        ("note-17", False),
        ("Discharge_Note_3", False),
        ("cough-2", False),
        ("9f1c2e7a-41d3-4b6e-8c55-0a1b2c3d4e5f", False),
        ("123456", False),
    ],
)
def test_an_id_that_gives_somebody_away_is_hidden(record_id, hidden):
    values = {"name": "Zoë Möller", "phone": "+1 212 555 0111", "id": "MRN-98765", "date": "1950-04-03"}
    record = Record(record_id, "Note: Lund saw a cough.", known=tuple(Known(*each) for each in values.items()))
    assert public_id(record).startswith("hidden-") == hidden


@pytest.mark.parametrize("record_id", ["2125550111", "okafor", "a@x.example"])
def test_an_error_shows_no_id_but_a_serial_number(tmp_path, record_id):
    with pytest.raises(InputError, match="line 1: 'spans'"):
        read(write(tmp_path / "a.jsonl", [{"id": record_id, "text": "x", "spans": 3}]))
