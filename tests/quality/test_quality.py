import json

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

import reticent
from reticent.models.options import ModelOptions
from reticent.quality.bertscore import BertScore
from reticent.quality.extract import field_counts, parse_object
from reticent.quality.rouge import ROUGES, rouge
from tests.support import marked

ENGLISH = st.text("abAB 12_-.'\n", max_size=40)


@given(ENGLISH, ENGLISH)
def test_rouge_equals_rouge_scores_on_english(candidate, reference):
    expected = RougeScorer(list(ROUGES)).score(reference, candidate)
    assert rouge(candidate, reference) == {name: score.fmeasure for name, score in expected.items()}


def test_rouge_on_other_scripts():
    assert [rouge(text, text)["rouge2"] for text in ("患者出院了", "пациент здоров", "मरीज़ ठीक है")] == [1, 1, 1]
    assert rouge("schön", "schon")["rouge1"] == 0


def test_bertscore_equals_bert_scores(tmp_path):
    import bert_score

    words = "[PAD] [UNK] [CLS] [SEP] [MASK] the patient went home left a day after she was well .".split()  # noqa: SIM905
    transformers.BertTokenizer(
        vocab={word: n for n, word in enumerate(words)}, model_max_length=32
    ).save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 6,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "max_position_embeddings": 34,
    }
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(tmp_path)
    ours, pair = BertScore(str(tmp_path), ModelOptions()), ("the patient went home .", "she left a day after .")
    assert ours(*pair) == pytest.approx(
        bert_score.score([pair[0]], [pair[1]], model_type=str(tmp_path), num_layers=5)[2].item(), abs=1e-3
    )
    assert ours("", "she left") == 0
    assert (
        ours("the " * 60 + "patient went home", "the " * 60 + "she was well")
        < ours("the " * 60, "the " * 60) - 1e-3
    )


def test_json_fields():
    assert parse_object('```json\n{"a": 1}\n```') == {"a": 1}
    assert [parse_object(text) for text in ("[1]", '{"a": ', "")] == [None] * 3
    predicted, truth = {"a": " Femur", "b": ["x", "y"], "c": "z"}, {"a": "femur", "b": ["x"], "c": None}
    assert [field_counts(predicted, truth, name) for name in "abc"] == [(2, 2), (2, 3), (0, 1)]


def test_a_schema_makes_any_model_write_valid_json(tmp_path, model_folder):
    records = [marked(f"Case {n}", json.dumps({"benign": bool(n % 2)}), id=str(n)) for n in range(8)]
    free, held = (
        reticent.evaluate(
            records,
            model=model_folder(),
            out=tmp_path / str(constrain),
            task="extract",
            constrain=constrain,
            max_new_tokens=24,
        )
        for constrain in (False, True)
    )
    assert (free["valid_json"]["value"], free["f1"]["value"], held["valid_json"]["value"]) == (0, 0, 1)
    assert held["quality"] == held["f1_by_field"]["benign"]


def test_generate_scores_text(tmp_path):
    from benchmarks.fake_model import FakeModel

    records = [marked("One", "all is well", id="1"), marked("Two", "x y", id="2")]
    summary = reticent.evaluate(
        records, model=FakeModel(["all is well"]), out=tmp_path, task="generate", bertscore_model="none"
    )
    assert summary["quality"]["value"] == pytest.approx((2 / 3 + 0) / 2)
