from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from reticent import Known, Record, Span
from reticent.pii.matching.locate import locate
from reticent.pii.replacement.rewrite import rewrite
from reticent.pii.replacement.surrogates import with_surrogates
from reticent.pii.text.dates import find_dates
from reticent.pii.text.language import language
from reticent.pii.text.words import Words
from tests.support import marked, read, values


def test_a_value_is_located_everywhere_in_its_record():
    record = locate(
        marked(
            "[name:Chidi Okafor], [demographic:M], is 2 M. OKAFOR left.",
            "Okafor: 3 April 1950",
            known=(Known("date", "1950-04-03"),),
        )
    )
    assert values(record) == ["Chidi Okafor", "M", "OKAFOR", "Okafor", "3 April 1950"]


def test_stand_ins_agree_across_text_and_target():
    record = locate(
        marked(
            "[name:Mr Okafor] ([name:Chidi Okafor]), born [date:3 April 1950]",
            "[name:Chidi Okafor] [date:1950-04-03]",
        )
    )
    titled, full, born, again, iso = values(with_surrogates(record, 1))
    assert (titled, again) == ("Mr " + full.split()[-1], full)
    assert "Okafor" not in full
    days = [find_dates(Words(text), language("en"))[0].readings[0] for text in (born, iso)]
    assert days[0] == days[1] != (1950, 4, 3)
    assert iso[4] == iso[7] == "-"


def test_a_stand_in_tells_nothing_of_its_value():
    one = marked(
        "[name:Al Roy] [id:12] [date:3.4.1950] [phone:555 0100] [age:7] [demographic:male]", language="en"
    )
    other = marked(
        "[name:Maria de Souza Lima] [id:XY-9999] [date:May 1, 2020] [phone:+4930123] [age:93] [demographic:female]",
        language="en",
    )
    assert with_surrogates(one, 5).text == with_surrogates(other, 5).text != with_surrogates(one, 6).text


def test_a_stand_in_does_not_avoid_the_true_value():
    drawn = Counter(with_surrogates(marked("[demographic:male]"), seed).text for seed in range(200))
    assert drawn["male"] > 10


def test_chat_messages_follow_the_new_text():
    messages = [{"role": "system", "content": "About Okafor"}, {"role": "user", "content": "Okafor?"}]
    (record,) = read([{"messages": messages, "known": [{"kind": "name", "value": "Okafor"}]}])
    changed = rewrite(locate(record), lambda span: "X")
    assert [changed.text[part.start : part.end] for part in changed.parts] == ["About X", "X?"]


@given(st.text("abc 😀", min_size=2, max_size=30), st.data())
def test_overlapping_and_adjacent_spans_leave_nothing_over(text, data):
    bounds = st.tuples(st.integers(0, len(text) - 1), st.integers(1, 6))
    spans = [
        Span(start, min(len(text), start + n), "other") for start, n in data.draw(st.lists(bounds, max_size=5))
    ]
    located = locate(Record("a", text, spans=tuple(spans)))
    changed = rewrite(located, lambda span: "<>")
    inside = {at for span in located.spans for at in range(span.start, span.end)}
    assert inside >= {at for span in spans for at in range(span.start, span.end) if text[at] != " "}
    assert changed.text.replace("<>", "") == "".join(char for at, char in enumerate(text) if at not in inside)
    assert values(changed) == ["<>"] * len(located.spans)
