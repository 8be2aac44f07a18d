import datetime
import unicodedata

import pytest
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import fuzz

from reticent.pii.matching.match import Matcher, Value
from reticent.pii.matching.near import NearIndex
from reticent.pii.text.language import guess_language, supported
from reticent.pii.text.words import Words
from tests.support import made_up


def found(kind, value, text, language="en", **options):
    matches = Matcher([Value(kind, value, language)], **options).find(text, language)
    return [text[m.start : m.end] + "?" * m.partial for m in matches]


@pytest.mark.parametrize(
    ("kind", "value", "text", "expected"),
    [
        ("name", "Okafor", "😀 İß e\u0301 Okafor's", "Okafor"),
        ("name", "Möller", "Herr MOELLER", "MOELLER"),
        ("name", "MOELLER", "Herr Mo\u0308ller", "Mo\u0308ller"),
        ("name", "Möller", "Mr Moller", "Moller"),
        ("name", "Groß", "Mr GROSS came", "GROSS"),
        ("name", "Chidi Okafor", "Re: Okafor, Chidi.", "Okafor, Chidi"),
        ("name", "Chidi Okafor", "Chidi N. Okafor Jr. came", "Chidi N. Okafor"),
        ("name", "Chidi Okafor", "Chidi\u00a0Oka\u00adf\u200bor", "Chidi\u00a0Oka\u00adf\u200bor"),
        ("name", "Chidi Okafor", "Chidi Okafer came", "Chidi Okafer"),
        ("name", "Dr. Chidi Okafor", "then okafor left", "okafor?"),
        ("name", "Anne-Marie Roy", "Anne\u2011Marie Roy", "Anne\u2011Marie Roy"),
        ("name", "Bill", "Then Bill paid the bill", "Bill"),
        ("name", "Bill Brown", "so mr. brown has brown hair", "brown?"),
        ("name", "Bill", "hi bill , here is the bill", "bill"),
        ("name", "山田太郎", "患者の山田太郎さんは", "山田太郎"),
        ("name", "山田 太郎", "山田さんは", "山田?"),
        ("address", "12 Rowan Street, Leeds", "at 12 Rowan Street now", "12 Rowan Street?"),
        ("phone", "+49 30 1234567", "Tel. 030/123 45 67.", "030/123 45 67"),
        ("phone", "030 1234567", "call +49 (0)30 1234567", "+49 (0)30 1234567"),
        ("phone", "(952) 664-1376", "on +19526641376", "+19526641376"),
        ("id", "AB-123456", "no. ａｂ１２３４５６", "ａｂ１２３４５６"),
        ("id", "MRN-1015952", "chart 1015952", "1015952"),
        ("account", "DE89370400440532013000", "DE89 3704 0044 0532 0130 00", "DE89 3704 0044 0532 0130 00"),
        ("postcode", "1067", "01067 Dresden", "01067"),
        ("date", "2019-04-03", "on April 3rd, 2019 at", "April 3rd, 2019"),
        ("date", "2019-04-03", "on the third of April 2019", "third of April 2019"),
        ("date", "2019-04-03", "on 03-APR-19", "03-APR-19"),
        ("date", "2019-04-03", "am 3.4.19", "3.4.19"),
        ("date", "2019-04-03", "は2019年4月3日に", "2019年4月3日"),
        ("age", "40", "a forty-year-old took 40 mg", "forty-year-old"),
        ("age", "42 years", "aged forty-two", "forty-two"),
        ("age", "40", "Okafor, 40, said", "40"),
        ("email", "ann@example.org", "<ANN@example.org>.", "ANN@example.org"),
        ("url", "https://www.example.org/ann/", "see example.org/ann", "example.org/ann"),
        ("secret", "!x7$Kq#", "it is !x7$Kq# now", "!x7$Kq#"),
    ],
)
def test_matched(kind, value, text, expected):
    assert found(kind, value, text) == [expected]


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("name", "Eve", "In the evening"),
        ("name", "Bill Marin", "Pay the bill with a margin"),
        ("name", "Bill", "PAY THE BILL"),
        ("name", "Dr. Jan van Berg", "The Dr. took a van"),
        ("name", "", "Anything"),
        ("age", "40", "He took 40 mg for 40 years, and it is 40.5"),
        ("age", "40", "140 years old"),
        ("email", "ann@example.org", "bob@example.org, joann@example.org, jo.ann@example.org"),
        ("id", "123456", "123, 456 and 1234567 and 12 of 3456"),
        ("phone", "030 1234567", "030 is not 1234567"),
        ("date", "3 April 2019", "4 March 2019, 3 April 2018 and April 2019"),
        ("secret", "ab$12", "ab 12"),
        ("demographic", "M", "I'm 2 m tall"),
    ],
)
def test_not_matched(kind, value, text):
    assert found(kind, value, text) == []


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "die zweiundsiebzigjährige Frau"),
        ("de", "ein 72-jähriger"),
        ("es", "varón de setenta y dos años"),
        ("fr", "âgé de soixante-douze ans"),
        ("it", "un settantaduenne"),
        ("nl", "tweeënzeventig jaar oud"),
        ("sv", "en 72-årig man"),
    ],
)
def test_ages_in_each_language(language, text):
    assert len(found("age", "72", text, language)) == 1
    assert found("age", "27", text, language) == []


def test_a_length_of_time_is_no_age():
    assert found("age", "3", "desde hace 3 años, de 3 años de evolución", "es") == []


def test_the_exact_rule_is_a_substring():
    assert found("name", "Eve  Ng", "stEVE\nngozi", rule="exact") == ["EVE\nng"]
    assert found("name", "Chidi Okafor", "Okafor, Chidi", rule="exact") == []


def test_many_names_match_whole_in_any_order():
    assert found("name", "Chidi Okafor", "Okafor, Chidi; Chidi N. Okafor; Okafor", parts=False)[:2] == [
        "Okafor, Chidi",
        "Chidi N. Okafor",
    ]
    assert found("name", "Chidi Okafor", "Mr Okafor", parts=False) == []


@given(
    st.dates(datetime.date(1900, 1, 1), datetime.date(2099, 1, 1)),
    st.sampled_from([*supported(), "pl"]),
    st.sampled_from(["long", "medium"]),
)
def test_a_day_is_found_in_its_language_and_the_next_day_is_not(day, language, style):
    text = f"x {format_date(day, style, locale=language)} y"
    assert len(found("date", day.isoformat(), text, language)) == 1
    assert found("date", (day + datetime.timedelta(1)).isoformat(), text, language) == []


@given(st.text(), st.text(), st.sampled_from(["NFC", "NFD", "NFKC"]))
def test_offsets_survive_any_unicode(before, after, form):
    name = unicodedata.normalize(form, "Zoë Øyås")
    text = f"{before} ; {name} ; {after}"
    (match,) = Matcher([Value("name", "Zoë Øyås")]).find(text)
    assert (match.start, match.end) == (len(before) + 3, len(before) + 3 + len(name))


@given(st.text(), st.text(), st.sampled_from(["name", "date", "age", "phone", "id", "email", "url", "address"]))
def test_no_value_or_text_breaks_the_matcher(value, text, kind):
    text = f"{text} {value}"
    assert all(0 <= m.start < m.end <= len(text) for m in Matcher([Value(kind, value)]).find(text))


@given(st.text())
def test_words_are_in_order_and_apart(text):
    words = Words(text)
    bounds = [bound for place in words.places for bound in place]
    assert bounds == sorted(bounds)
    assert len(words.places) == len(words.keys)


PHRASE = st.lists(st.text("ab", min_size=1, max_size=6), min_size=1, max_size=6)


@given(st.lists(PHRASE, max_size=6), PHRASE)
def test_near_matches_equal_a_double_loop(phrases, keys):
    values, index = [" ".join(phrase) for phrase in [*phrases, [*keys, "a"]]], NearIndex()
    for owner, value in enumerate(values):
        index.add(value, owner)
    expected = {
        (first, stop, owner)
        for owner, value in enumerate(values)
        for first in range(len(keys))
        for stop in range(first + 1, len(keys) + 1)
        if len(value) >= 5 and fuzz.ratio(value, " ".join(keys[first:stop])) >= 89.999
    }
    assert {hit[:3] for hit in index.find(keys)} == expected


def test_the_language_is_guessed():
    records = made_up(140, language=("all",), details=6)
    assert sum(guess_language(record.text) == record.language for record in records) >= 126
