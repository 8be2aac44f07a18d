"""A new method or protection needs a class and a row in its table, and nothing else."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch
import transformers

import reticent
from reticent.training.methods import METHODS, Method
from reticent.training.protections import PROTECTIONS, Protection
from tests.support import made_up


class TwoSteps(Method):
    learning_rate = 0.25
    takes = ("gamma",)

    def schedule(self):
        return replace(self.bench.task, steps=2)


def test_a_new_method_runs_with_its_own_defaults_and_options(tmp_path, monkeypatch, model_folder):
    monkeypatch.setitem(METHODS, "two-steps", TwoSteps)
    given = {"data": made_up(12), "model": model_folder(), "method": "two-steps"}
    summary = reticent.train(**given, out=tmp_path / "a", gamma=2)
    assert (summary["method"], summary["protect"], summary["steps"]) == ("two-steps", "none", 2)
    assert '"lr": 0.25' in (tmp_path / "a/manifest.json").read_text()
    with pytest.raises(
        reticent.InputError, match=r"--beta does nothing with --method two-steps\. It is for dpo"
    ):
        reticent.train(**given, out=tmp_path / "b", beta=2)


def test_a_method_without_a_schedule_trains_nothing(tmp_path, monkeypatch, model_folder):
    monkeypatch.setitem(METHODS, "unfinished", type("Unfinished", (Method,), {"forgets": True}))
    with pytest.raises(TypeError, match="schedule"):
        reticent.train(made_up(12), model=model_folder(), out=tmp_path / "a", method="unfinished")
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("method", "'sft', 'distil', 'dp', 'regularize', 'unlearn' or 'dpo'"),
        ("protect", "'surrogate', 'mask' or 'none'"),
    ],
)
def test_a_name_that_no_table_has_is_refused(tmp_path, option, said):
    with pytest.raises(reticent.InputError, match=f"--{option}: Input should be {said}"):
        reticent.train(made_up(12), model="unused", out=tmp_path / "a", **{option: "other"})


def test_a_new_protection_decides_what_is_learned(tmp_path, monkeypatch, model_folder):
    class LikeMask(Protection):
        def out_of_loss(self, record):
            return record.spans

    monkeypatch.setitem(PROTECTIONS, "own", LikeMask())
    given = {"data": made_up(12), "model": model_folder(), "loss_on": "all", "epochs": 1}
    own, masked, plain = (
        reticent.train(**given, out=tmp_path / name, protect=name)["training_loss"]
        for name in ("own", "mask", "none")
    )
    assert own == masked != plain


def test_the_tables_load_nothing_heavy():
    code = "import sys, reticent.training.options; print({'torch', 'faker', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b"set()\n"


def test_a_detector_that_was_retrained_in_place_is_another_run(tmp_path, model_folder, tokenizer):
    def save_tagger(bias):
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
        config = transformers.BertConfig(vocab_size=len(tokenizer), id2label={0: "O", 1: "B-PER"}, **sizes)
        tagger = transformers.BertForTokenClassification(config)
        tagger.classifier.bias.data = torch.tensor(bias)
        tagger.save_pretrained(tmp_path / "tagger")
        tokenizer.save_pretrained(tmp_path / "tagger")

    given = {"model": model_folder(), "out": tmp_path / "a", "detector": f"ner:{tmp_path}/tagger", "epochs": 1}
    save_tagger([9.0, 0.0])
    assert reticent.train(made_up(6), **given) == reticent.train(made_up(6), **given)
    save_tagger([0.0, 9.0])
    with pytest.raises(reticent.InputError, match="the detector changed"):
        reticent.train(made_up(6), **given)
