"""Few weights for DP to train, in units in which each matters alike.

DP adds the same noise to every weight. So LoRA's A is fixed to the few strongest directions of each layer's input, and
only B is trained, in units that damp the outputs to which the model is touchiest. Both are measured on text that the
base model writes itself, which spends no privacy.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from reticent.models.head import logits_at
from reticent.runs.files import atomic
from reticent.training import losses
from reticent.training.bench import Bench
from reticent.training.examples import Example

_INPUTS, _OUTPUTS = 4, 32
_DAMPING = 0.3
_LENGTH, _FEWEST_TEXTS, _MOST_TEXTS = 64, 4, 64


class _Units(nn.Module):
    """Multiplies by `rest`, but along each of `directions` by `rest` plus its `extra`."""

    def __init__(self, directions: Tensor, extra: Tensor, rest: Tensor) -> None:
        super().__init__()
        self._directions, self._extra, self._rest = directions, extra, rest

    def forward(self, outputs: Tensor) -> Tensor:
        return self._rest * outputs + (outputs @ self._directions * self._extra) @ self._directions.T


class Basis:
    """Changes a new adapter for the training. `fold` makes it plain LoRA again."""

    def __init__(self, bench: Bench) -> None:
        network = bench.network
        self._name = name = network.active_adapter
        layers = {
            path: module
            for path, module in network.named_modules()
            if name in getattr(module, "lora_B", ()) and module is not network.get_output_embeddings()
        }
        found = _stored(bench.private / "basis.safetensors", lambda: _measure(bench, layers), bench)
        self._layers = {path: layer for path, layer in layers.items() if f"{path}/inputs" in found}
        weights = sum(len(found[f"{path}/inputs"]) * len(found[f"{path}/directions"]) for path in self._layers)
        network.requires_grad_(False)
        for path, layer in self._layers.items():
            inputs, inner = found[f"{path}/inputs"], layer.lora_A[name].weight
            # The noise of one step then changes the answers of a large model as much as those of a small one.
            inner.zero_()[: len(inputs)] = inputs / weights**0.5
            units = _Units(*(found[f"{path}/{part}"].to(inner) for part in ("directions", "extra", "rest")))
            layer.lora_B[name] = nn.Sequential(layer.lora_B[name].requires_grad_(True), units)

    @torch.no_grad()
    def fold(self) -> None:
        """A's rows get length 1, so that neither matrix is too small for half precision."""
        for layer in self._layers.values():
            outer, units = layer.lora_B[self._name]
            inner = layer.lora_A[self._name].weight
            lengths = inner.norm(dim=1)
            outer.weight.copy_(units(outer.weight.T).T * lengths)
            inner /= lengths.clamp(min=1e-30)[:, None]
            layer.lora_B[self._name] = outer


def _stored(path: Path, make: Callable[[], dict[str, Tensor]], bench: Bench) -> dict[str, Tensor]:
    """The trained weights mean nothing in another basis, so every process and every resume gets this very one."""
    found = load_file(path) if path.exists() else make()
    if bench.accelerator.is_main_process and not path.exists():
        with atomic(path, private=True) as partial:
            save_file(found, partial)
    return dict(broadcast({key: found[key].to(bench.network.device) for key in sorted(found)}))


def _measure(bench: Bench, layers: dict[str, Any]) -> dict[str, Tensor]:
    """One pass forward and back. The texts are the model's own samples, so the gradients give its Fisher matrix."""
    network, name = bench.network.eval(), bench.network.active_adapter
    found: dict[str, Tensor] = {}

    def watch(path: str, layer: Any) -> list[Any]:
        def on_input(_: nn.Module, given: tuple[Tensor]) -> None:
            # A text's first token has huge activations that tell nothing.
            rows = given[0][:, 1:] if given[0].dim() == 3 else given[0]
            directions, spreads = _strongest(rows, min(_INPUTS, layer.r[name]))
            found[f"{path}/inputs"] = (directions / spreads.sqrt()).T

        def on_output(_: nn.Module, __: object, outputs: Tensor) -> None:
            outputs.register_hook(
                lambda rows: found.update({f"{path}/{k}": v for k, v in _units(rows).items()})
            )

        return [
            layer.lora_A[name].register_forward_pre_hook(on_input),
            layer.lora_B[name].register_forward_hook(on_output),
        ]

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(bench.encoder.options.seed)
        texts = _own_texts(bench)
        hooks = [hook for path, layer in layers.items() for hook in watch(path, layer)]
        try:
            (losses.sft(network, texts).sum() * len(texts[0].positions)).backward()
        finally:
            network.zero_grad()
            for hook in hooks:
                hook.remove()
    return {key: tensor.contiguous().cpu() for key, tensor in found.items()}


@torch.no_grad()
def _own_texts(bench: Bench) -> list[Example]:
    tokenizer, length = bench.encoder.tokens.tokenizer, min(_LENGTH, bench.encoder.max_tokens)
    texts = min(_MOST_TEXTS, max(_FEWEST_TEXTS, bench.budget.tokens // length))
    rows = [[tokenizer.bos_token_id or tokenizer.eos_token_id or 0] for _ in range(texts)]
    for place in range(1, length):
        drawn = torch.multinomial(logits_at(bench.network, rows, [[place]] * texts).softmax(1).cpu(), 1)
        rows = [row + token for row, token in zip(rows, drawn.tolist(), strict=True)]
    return [Example(row, list(range(1, length)), 0) for row in rows]


def _strongest(rows: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The directions along which the rows' mean square is largest, and those mean squares."""
    rows = rows.detach().float().flatten(0, -2)
    most = min(most, min(rows.shape) // 2)
    _, values, directions = torch.svd_lowrank(rows, 2 * most, niter=4)
    return directions[:, :most], (values[:most] ** 2 / len(rows)).clamp(min=1e-20)


def _units(gradients: Tensor) -> dict[str, Tensor]:
    """The arguments of `_Units`: the inverse root of the gradients' covariance, of which the weak part is a mean."""
    directions, spreads = _strongest(gradients, _OUTPUTS)
    width, mean = gradients.shape[-1], gradients.float().square().mean().clamp(min=1e-20)
    weak = ((width * mean - spreads.sum()) / (width - len(spreads))).clamp(min=0)
    rest = (weak + _DAMPING * mean) ** -0.5
    return {"directions": directions, "extra": (spreads + _DAMPING * mean) ** -0.5 - rest, "rest": rest[None]}
