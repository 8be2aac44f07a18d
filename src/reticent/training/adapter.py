"""Making a LoRA adapter, and saving it so that plain PEFT loads it."""

import warnings
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors.torch import save

from reticent.models.loading import Network
from reticent.runs.files import atomic, write_json
from reticent.training.options import TrainingOptions


def add_lora(network: Network, options: TrainingOptions) -> Network:
    """The network with a new adapter on all its linear layers."""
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
        wrapped = peft.get_peft_model(network, config)
    if options.gradient_checkpointing:
        # The reentrant kind computes no gradient at all when the embeddings are frozen.
        wrapped.gradient_checkpointing_enable({"use_reentrant": False})
    return wrapped


def save_adapter(network: Network, base_name: str, folder: Path) -> None:
    """Write the adapter's weights, and then the configuration that makes the folder an adapter."""
    weights = peft.get_peft_model_state_dict(network, save_embedding_layers=False)
    with atomic(folder / "adapter_model.safetensors") as partial:
        partial.write_bytes(save({name: w.contiguous() for name, w in weights.items()}, {"format": "pt"}))
    config: dict[str, Any] = network.peft_config["default"].to_dict()
    config = {name: sorted(value) if isinstance(value, set) else value for name, value in config.items()}
    write_json(
        folder / "adapter_config.json", config | {"base_model_name_or_path": base_name, "inference_mode": True}
    )
