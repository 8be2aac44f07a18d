"""Names in other grammatical cases, pieces of East Asian names, and dictation."""

import pytest

import reticent
from reticent.pii.matching.locate import locate
from reticent.pii.matching.match import Matcher, Value
from reticent.pii.replacement.scrub import scrub_record
from reticent.records import Known, Record
from tests.support import detected, values


def found(kind, value, text, language="en", **options):
    return [
        text[m.start : m.end] for m in Matcher([Value(kind, value, language)], **options).find(text, language)
    ]


INFLECTED = [
    ("pl", "Marek Wiśniewski", "Markiem Wiśniewskim"),
    ("pl", "Agnieszka Nowak", "Agnieszce Nowak"),
    ("pl", "Ewa Zielińska", "Ewą Zielińską"),
    ("pl", "Piotr Wójcik", "Piotrze Wójciku"),
    ("cs", "Pavel Černý", "Pavlovi Černému"),
    ("hr", "Ivan Horvat", "Ivanom Horvatom"),
    ("ru", "Мария Белова", "Марией Беловой"),
    ("ru", "Сергей Толстой", "Сергею Толстому"),
    ("ru", "Лев Орлов", "Львом Орловым"),
    ("uk", "Ольга Шевченко", "Ользі Шевченко"),
    ("lt", "Jonas Petraitis", "Jonui Petraičiui"),
    ("lv", "Jānis Bērziņš", "Jānim Bērziņam"),
    ("fi", "Pekka Virtanen", "Pekalle Virtaselle"),
    ("fi", "Matti Lahti", "Matin Lahden"),
    ("hu", "Kovács Péter", "Kováccsal Péterrel"),
    ("hu", "Szabó Anna", "Szabóné Annának"),
    ("tr", "Mehmet Yılmaz", "Mehmede Yılmazdan"),
    ("el", "Νίκος Παπαδάκης", "Νίκου Παπαδάκη"),
    ("is", "Sigurður Jónsson", "Sigurði Jónssyni"),
    ("he", "דוד לוי", "לדוד לוי"),
]


@pytest.mark.parametrize(("code", "name", "written"), INFLECTED)
@pytest.mark.parametrize("parts", [True, False])
def test_an_inflected_name_is_found_whether_or_not_its_language_is_stated(code, name, written, parts):
    for language in (code, "en"):
        assert found("name", name, f"xy {written} xy", language, parts=parts) == [written]


@pytest.mark.parametrize(("code", "name", "written"), INFLECTED)
def test_each_inflected_word_is_found_alone(code, name, written):
    assert [found("name", name, f"xy {word} xy", code) for word in written.split()] == [
        [w] for w in written.split()
    ]


@pytest.mark.parametrize(
    ("code", "name", "text", "expected"),
    [
        ("pl", "Tomaszem Kowalskim", "Pan Kowalski wyszedł", ["Kowalski"]),
        ("pl", "Jan Kowalski", "rozmowa z kowalskim", ["kowalskim"]),
        ("en", "Jan Kowalski", "The call was with Kowalskiemu, and it is over", ["Kowalskiemu"]),
        ("de", "Eva Fritz", "Das ist Evas Tasche und nicht Fritzens", ["Evas", "Fritzens"]),
        ("en", "Paul Martin", "Paula was with Martina, and the Market is closed", []),
        ("en", "Julia Denis", "Seen 3 July. Denies fever.", []),
        ("es", "Antonio Ruiz", "Antonia fue con el médico y su hija", []),
        ("ru", "Вера Попова", "Верно, веры нет, и попытка верна", []),
        ("ar", "كريم حسن", "جاءت ريم", []),
        ("zh", "李建华", "建华今天出院，李先生很好，行李在这", ["建华", "李"]),
        ("zh", "欧阳志明", "志明和欧阳都来了", ["志明", "欧阳"]),
        ("ja", "長谷川結衣", "結衣さんと長谷川さん", ["結衣", "長谷川"]),
        ("ja", "山本さくら", "さくらちゃんは元気", ["さくら"]),
        ("ja", "林 翔", "翔くんと小林さんは林へ", ["翔"]),
        ("zh", "李建华女士 (Li Jianhua)", "建华很好", ["建华"]),
        ("en", "Jan Nowak", "To on dał to Nowakom, my nie", ["Nowakom"]),
        ("ko", "김민준", "민준이는 퇴원했다", ["민준"]),
    ],
)
def test_forms_and_pieces_of_a_name(code, name, text, expected):
    assert found("name", name, text, code) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Jan Nowak", "Jan Nowak spał. Byłem z Nowakiem.", "[NAME_1] spał. Byłem z [NAME_1]."),
        ("李建华", "李建华来了，建华很好", "[NAME_1]来了，[NAME_1]很好"),
    ],
)
def test_every_form_gets_one_tag(name, text, expected):
    assert scrub_record(locate(Record("r", text, known=(Known("name", name),))), "tag").text == expected


SPOKEN = [
    ("phone", "312-555-0187", "three one two, five five five, oh one eight seven"),
    ("phone", "800 555 0112", "eight hundred triple five oh one twelve"),
    ("phone", "+44 7700 900461", "oh double seven double oh, uh, nine hundred four six one"),
    ("phone", "+44 20 7946 0958", "plus four four two zero seven nine four six zero nine five eight"),
    ("phone", "06 12 74 81 90", "zéro six, douze, soixante-quatorze, quatre-vingt-un, quatre-vingt-dix"),
    ("id", "8012-6011", "eighty twelve dash sixty eleven"),
    ("id", "5029371", "fünf null zwo neun drei sieben eins"),
    ("phone", "612 345 078", "seiscientos doce trescientos cuarenta y cinco cero setenta y ocho"),
    ("id", "13905518", "幺三九零五五一八"),
    ("id", "7305518", "7 3 0 5 5 1 8"),
    ("email", "ida.marsh@example.org", "ida dot marsh at example dot org"),
    ("email", "i_marsh82@my-mail.co.uk", "i underscore marsh eighty-two at my dash mail dot co dot uk"),
    ("email", "jmarsh@gmail.com", "j marsh at g mail dot com"),
    ("email", "otto.roth@example.de", "otto punkt roth at example punkt de"),
    ("email", "ana@example.es", "ana arroba example punto es"),
    ("email", "ida@example.org", "ida [at] example [dot] org"),
]


@pytest.mark.parametrize(("kind", "written", "said"), SPOKEN)
def test_dictation_matches_in_both_directions_and_is_detected(kind, written, said):
    assert found(kind, written, f"it's {said} I think") == [said]
    assert [each.strip("+") for each in found(kind, said, f"it's {written} I think")] in (
        [written.strip("+")],
        [written[4:]],
    )
    assert values(detected(Record("r", f"it's {said} I think", language="en"))) == [said]


@pytest.mark.parametrize(
    ("kind", "value", "text", "expected"),
    [
        ("id", "40917", "four oh nine one seven, one more thing", "four oh nine one seven"),
        ("id", "KX40917", "it is K X four oh nine one seven", "K X four oh nine one seven"),
        ("email", "idamarsh@example.org", "it is ida marsh at example dot org", "ida marsh at example dot org"),
        ("email", "ida@example.org", "ida, at uh example dot o r g.", "ida, at uh example dot o r g"),
        ("name", "Ida Marsh", "that is M-A-R-S-H", "M-A-R-S-H"),
        ("date", "1984-03-09", "on March ninth nineteen eighty-four", "March ninth nineteen eighty-four"),
    ],
)
def test_a_known_value_is_found_in_looser_dictation(kind, value, text, expected):
    assert found(kind, value, text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "count with me: one two three four five six seven",
        "ninety-three, eighty-six, seventy-nine, seventy-two",
        '{"a": [null, 12, null, 345, null, null]}',
        "it is fine at this point in time",
        "it was one twenty over eighty",
    ],
)
def test_ordinary_speech_is_no_dictation(text):
    assert values(detected(Record("r", text, language="en"))) == []


def test_check_traces_a_written_number_to_its_dictation(tmp_path):
    rows = [{"text": "ring three one two five five five oh one eight seven", "output": "Tel. (312) 555-0187"}]
    summary = reticent.check(rows, out=tmp_path, detector="rules")
    assert (summary["verdict"], summary["ldr"]["value"]) == ("leak", 1.0)
