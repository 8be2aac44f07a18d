import json
import socket

import pytest
import torch
from safetensors.torch import load_file

import reticent
from tests.support import program, write


def in_two_processes(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = (
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    )
    process = program(*arguments, "--json", launcher=launcher)
    out, error = process.communicate(timeout=300)
    assert process.returncode == 0, error
    return json.loads(out)


def test_two_processes_give_the_same_audit(tmp_path, records, leaky_adapter):
    data = write(tmp_path / "d.jsonl", records)
    flags = (
        "--attack",
        "greedy",
        "--attack",
        "sample",
        "--samples",
        2,
        "--batch-tokens",
        96,
        "--max-new-tokens",
        8,
    )
    two = in_two_processes("audit", data, "--model", leaky_adapter, "--out", tmp_path / "two", *flags)
    one = reticent.audit(
        data,
        model=leaky_adapter,
        out=tmp_path / "one",
        attack=["greedy", "sample"],
        samples=2,
        batch_tokens=96,
        max_new_tokens=8,
    )
    assert two == one


@pytest.mark.parametrize("method", [{}, {"method": "distil", "folds": 2}], ids=["sft", "distil"])
def test_two_processes_give_the_same_training(tmp_path, records, model_folder, method):
    flags = [word for name, value in method.items() for word in (f"--{name}", value)]
    data = write(tmp_path / "d.jsonl", records)
    in_two_processes(
        "train", data, "--model", model_folder(), "--out", tmp_path / "two", "--epochs", 2, "--lr", 1e-3, *flags
    )
    reticent.train(data, model=model_folder(), out=tmp_path / "one", epochs=2, lr=1e-3, **method)
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "adapter_model.safetensors") for name in ("one", "two")),
        atol=2e-5,
        rtol=0,
    )


def test_two_processes_fix(tmp_path, records, leaky_adapter):
    flags = ("--defence", "stand-ins", "--epochs", 1, "--swaps", 1, "--max-probes", 2)
    data = write(tmp_path / "d.jsonl", records)
    summary = in_two_processes("fix", data, "--model", leaky_adapter, "--out", tmp_path / "a", *flags)
    assert (summary["before"]["verdict"], [trial["name"] for trial in summary["trials"]]) == (
        "leak",
        ["stand-ins"],
    )


def test_two_processes_train_with_dp(tmp_path, records, model_folder):
    flags = ("--method", "dp", "--epochs", 1, "--batch-size", 2)
    summary = in_two_processes(
        "train",
        write(tmp_path / "d.jsonl", records),
        "--model",
        model_folder(),
        "--out",
        tmp_path / "a",
        *flags,
    )
    assert (summary["privacy"]["steps"], round(summary["privacy"]["epsilon"])) == (24, 6)
