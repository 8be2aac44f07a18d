from importlib.resources import files

import pytest

from reticent import InputError
from reticent.kinds import KIND_SPECS, kind_of
from reticent.pii.replacement.fakes import Fakes
from reticent.pii.replacement.scrub import scrub_record
from reticent.pii.replacement.surrogates import with_surrogates
from reticent.pii.text.language import language, supported
from reticent.pii.text.pack import LanguagePack
from tests.support import marked, values

SWEDISH = (files("reticent.pii.text") / "languages/sv.toml").read_text("utf-8")


@pytest.mark.parametrize("code", supported())
@pytest.mark.parametrize("spec", KIND_SPECS.values(), ids=lambda spec: spec.name)
def test_a_kind_has_a_title_a_wording_and_a_stand_in(spec, code):
    record = marked(f"x [{spec.name}:Qwzrk Vbnm] x", language=code)
    assert spec.title[0].isupper()
    assert spec.word.islower()
    assert values(scrub_record(record, "generic")) == [language(code).pack.generic[spec.name]]
    (stand_in,) = values(with_surrogates(record, 0), spec.name)
    assert stand_in.strip() not in ("", "Qwzrk Vbnm")
    assert spec.provider is None or hasattr(Fakes(code, 0).faker, spec.provider)


def test_no_label_belongs_to_two_kinds():
    for kind, spec in KIND_SPECS.items():
        assert {kind_of(label) for label in (kind, *spec.aliases.split())} == {kind}


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("titles =", "titels =", "sv.toml: there is no key 'titels'. Did you mean 'titles'"),
        ("years_as_age =", "year_as_age =", "Did you mean 'years_as_age'"),
        ('filler = "', 'filer = "', r"\[fields\]: there is no key 'filer'"),
        ('amount = "', 'amont = "', r"\[generic\]: there is no key 'amont'"),
        ('url = "en webbadress"', "", "add the wording for url"),
        ("years_as_age = true", 'years_as_age = "yes"', "'years_as_age': Input should be a valid boolean"),
        ('years = "år"', 'years = ["år"]', "'years': Input should be a valid string"),
        ("stopwords =", "currencies =", "'stopwords' is missing"),
        ("(?:SE?-)?", "(?:SE?-", "not a regular expression"),
        ("[fields]", "[fields", "not TOML"),
    ],
)
def test_a_fault_in_a_pack_is_named(right, wrong, said):
    with pytest.raises(InputError, match=said):
        LanguagePack.parse(SWEDISH.replace(right, wrong, 1), "sv.toml")


@pytest.mark.parametrize("method", ["terms", "own_terms", "phrases", "own_phrases", "endings", "labels"])
@pytest.mark.parametrize("code", ["en", "ja"])
def test_a_mistyped_key_in_code_is_an_error(method, code):
    with pytest.raises(KeyError, match="titels"):
        getattr(language(code), method)("titels")
