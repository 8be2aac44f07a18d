import math
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import reticent
from reticent.training import losses
from reticent.training.distil import folds_by_person
from reticent.training.loop import Loop
from tests.support import cli, public_text, values, write

FAST = {"method": "distil", "folds": 2, "epochs": 2, "lr": 3e-3}


def weights(folder):
    return load_file(folder / "adapter_model.safetensors")


def test_the_losss_known_answer():
    student, teacher = torch.tensor([[0.5, 0.5]]).log(), torch.tensor([[0.25, 0.75]]).log()
    assert float(losses.distil(student, teacher, torch.tensor([0]), 0.1)) == pytest.approx(1.1 * math.log(2))


def test_the_discount_ends_at_a_floor():
    teacher, truth = torch.zeros(1, 2), torch.tensor([0])
    far = torch.tensor([[-9.0, 0.0]])
    assert float(
        losses.distil(far, teacher, truth, 0.5) - losses.distil(far, teacher, truth, 0)
    ) == pytest.approx(-1)


@given(st.lists(st.tuples(st.integers(0, 30), st.none() | st.integers(0, 30)), max_size=40), st.integers(2, 4))
def test_no_subject_and_no_text_is_in_two_folds(rows, number):
    rows = [*rows, *((100 + n, None) for n in range(4))]
    records = [
        reticent.Record(str(n), f"t{text}", subject=(who and f"p{who}") or None)
        for n, (text, who) in enumerate(rows)
    ]
    folds = folds_by_person(records, number, 0)
    assert sorted(record.id for fold in folds for record in fold) == sorted(record.id for record in records)
    keys = [{key for record in fold for key in (record.text, record.subject) if key} for fold in folds]
    assert all(folds)
    assert sum(map(len, keys)) == len(set().union(*keys))


def test_no_record_is_taught_by_a_teacher_that_saw_it(tmp_path, monkeypatch, model_folder, records):
    learned, taught = [], []
    run, step, teach = Loop.run, Loop.step, losses.Frozen.distil

    def running(self, schedule, path):
        learned.append(set())
        return run(self, schedule, path)

    def stepping(self, examples, loss, rate):
        seen = {tuple(example.ids) for example in examples}
        (taught[loss.teacher] if hasattr(loss, "teacher") else learned[-1]).update(seen)
        return step(self, examples, loss, rate)

    def teaching(self, discount):
        loss = teach(self, discount)
        loss.teacher = len(taught)
        taught.append(set())
        return loss

    monkeypatch.setattr(Loop, "run", running)
    monkeypatch.setattr(Loop, "step", stepping)
    monkeypatch.setattr(losses.Frozen, "distil", teaching)
    reticent.train(records, model=model_folder(), out=tmp_path / "a", **FAST | {"folds": 3, "protect": "none"})
    assert [len(own) for own in learned] == [32, 32, 32, 0]
    assert [(len(own), own & seen) for own, seen in zip(taught, learned, strict=False)] == [(16, set())] * 3


@pytest.mark.parametrize("stop", [4, 10, 18], ids=["first teacher", "second teacher", "student"])
def test_an_interrupted_run_equals_an_unbroken_one(tmp_path, monkeypatch, model_folder, records, stop):
    reticent.train(records, model=model_folder(), out=tmp_path / "whole", **FAST)
    step, steps = Loop.step, iter(range(1000))

    def breaking(self, *arguments):
        if next(steps) == stop:
            raise KeyboardInterrupt
        return step(self, *arguments)

    monkeypatch.setattr(Loop, "step", breaking)
    monkeypatch.setattr("reticent.training.loop._SECONDS_BETWEEN_CHECKPOINTS", -1)
    with pytest.raises(KeyboardInterrupt):
        reticent.train(records, model=model_folder(), out=tmp_path / "broken", **FAST)
    reticent.train(records, model=model_folder(), out=tmp_path / "broken", **FAST)
    assert next(steps) == 24 + 1
    torch.testing.assert_close(weights(tmp_path / "whole"), weights(tmp_path / "broken"), atol=0, rtol=0)


def test_the_teachers_stay_behind_and_the_ending_says_what_is_not_covered(
    tmp_path, capsys, model_folder, records
):
    data, out = write(tmp_path / "d.jsonl", records), tmp_path / "a"
    said = cli(
        capsys, "train", data, "--model", model_folder(), "--out", out, "--method", "distil", "--epochs", 1
    )[1]
    assert all(words in said for words in ("--protect surrogate", "guarantees nothing", "reticent fix"))
    assert [path.name for path in out.glob("*.safetensors")] == ["adapter_model.safetensors"]
    assert len(list(Path(f"{out}.work/private").glob("teacher-*"))) == 4
    assert values(records[0], "name")[0] not in public_text(out)


def test_it_needs_a_person_for_each_fold_but_no_marked_pii(tmp_path, model_folder):
    rows = [{"text": f"Visit {n}.", "target": "fine", "subject": f"p{n % 3}"} for n in range(9)]
    options = {"model": model_folder(), "method": "distil", "detector": "none", "epochs": 1}
    with pytest.raises(reticent.InputError, match="about 3 people"):
        reticent.train(rows, out=tmp_path / "a", **options)
    assert reticent.train(rows, out=tmp_path / "b", folds=3, **options)["counts"]["spans"] == 0
