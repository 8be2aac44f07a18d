from collections import Counter

from reticent.pii.text.language import supported
from tests.support import made_up, values


def test_records_follow_their_seed():
    assert made_up(20, seed=1) == made_up(20, seed=1) != made_up(20, seed=2)


def test_spans_are_exact_in_every_language():
    records = made_up(700, language=("all",), details=5)
    assert {record.language for record in records} == set(supported())
    assert len(Counter(record.target for record in records)) == 8
    assert len({span.kind for record in records for span in record.spans}) == 13
    for record in records:
        rest = record.text
        for span in reversed(record.spans):
            rest = rest[: span.start] + "_" + rest[span.end :]
        assert not set(rest) & set("{}@")
        assert all(value and value == value.strip() for value in values(record))


def test_a_person_keeps_their_name_and_their_arm():
    records = made_up(300, records_per_person=5)
    people = {(record.subject, record.split, values(record, "name")[0]) for record in records}
    assert len(people) == len({record.subject for record in records}) < 150
