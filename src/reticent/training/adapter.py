"""Choosing the weights to train, and saving them so that plain PEFT or transformers loads them."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors.torch import save

from reticent.models.loading import Network, loading
from reticent.runs.files import atomic, write_json, writing
from reticent.training.methods import METHODS
from reticent.training.options import TrainingOptions


@contextmanager
def trainable(network: Network, options: TrainingOptions) -> Iterator[Network]:
    """The network with the weights to train switched on. One that the caller loaded goes back without an adapter."""
    was = {weight: weight.requires_grad for weight in network.parameters()}
    adds = not options.full and not METHODS[options.method].from_adapter
    wrapped = _with_lora(network, options) if adds else network
    if options.full:
        wrapped.requires_grad_(True)
    elif not adds:
        wrapped.set_requires_grad(wrapped.active_adapter)
    if options.gradient_checkpointing:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            # The reentrant kind computes no gradient at all when the embeddings are frozen.
            wrapped.gradient_checkpointing_enable({"use_reentrant": False})
    try:
        yield wrapped
    finally:
        (wrapped.unload() if adds else wrapped).eval()
        for weight, required in was.items():
            weight.requires_grad_(required)


def _with_lora(network: Network, options: TrainingOptions) -> Network:
    config = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=options.lora_rank,
        lora_alpha=options.lora_alpha,
        lora_dropout=options.lora_dropout,
        target_modules="all-linear",
    )
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        torch.manual_seed(options.seed)
        return peft.get_peft_model(network, config)


def save_model(network: Network, tokenizer: Any, folder: Path, scratch: Path) -> None:
    """Write a whole model. Its configuration, which makes the folder a model, arrives last."""
    with writing(folder), tempfile.TemporaryDirectory(dir=scratch) as staged:
        with loading("the model", "save"):
            network.save_pretrained(staged)
            tokenizer.save_pretrained(staged)
        for path in sorted(Path(staged).iterdir(), key=lambda path: path.name == "config.json"):
            with atomic(folder / path.name) as partial:
                shutil.move(path, partial)


def save_adapter(network: Network, base_name: str, folder: Path) -> None:
    """Write the adapter's weights, and then the configuration that makes the folder an adapter."""
    weights = peft.get_peft_model_state_dict(
        network, adapter_name=network.active_adapter, save_embedding_layers=False
    )
    with atomic(folder / "adapter_model.safetensors") as partial:
        partial.write_bytes(save({name: w.contiguous() for name, w in weights.items()}, {"format": "pt"}))
    config = network.peft_config[network.active_adapter].to_dict()
    config = {name: sorted(value) if isinstance(value, set) else value for name, value in config.items()}
    write_json(
        folder / "adapter_config.json", config | {"base_model_name_or_path": base_name, "inference_mode": True}
    )
