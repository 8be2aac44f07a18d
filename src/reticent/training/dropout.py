"""Dropout that depends on the example and not on its batch.

With it, neither the token budget, nor the number of processes, nor a resume changes what is learned.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from reticent.models.loading import Network

_MASKS = 1021


class Masks:
    """A table of masks, from which each token of each example picks by its own random number."""

    def __init__(self, network: Network, rate: float, seed: int) -> None:
        self.picks: Tensor | None = None
        self._rate, self._seed = rate, seed
        self._tables: dict[tuple[int, torch.dtype], Tensor] = {}
        self._device = network.device
        layers = [module for module in network.modules() if hasattr(module, "lora_dropout")]
        for module in network.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        for number, layer in enumerate(layers):
            for name in list(layer.lora_dropout):
                layer.lora_dropout[name] = _Dropout(self, number) if rate else nn.Identity()

    def choose(self, seeds: Sequence[int], width: int) -> None:
        """Prepare for a batch of examples with these seeds and at most `width` tokens."""
        generators = (torch.Generator().manual_seed(seed) for seed in seeds)
        self.picks = torch.stack([torch.randint(2**20, (width,), generator=g) for g in generators]).to(
            self._device
        )

    def table(self, features: int, dtype: torch.dtype) -> Tensor:
        """The masks for inputs of this width, scaled to keep the mean."""
        if (features, dtype) not in self._tables:
            uniform = torch.rand(_MASKS, features, generator=torch.Generator().manual_seed(self._seed))
            self._tables[features, dtype] = ((uniform >= self._rate) / (1 - self._rate)).to(self._device, dtype)
        return self._tables[features, dtype]


class _Dropout(nn.Module):
    def __init__(self, masks: Masks, number: int) -> None:
        super().__init__()
        self._masks, self._number = masks, number

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or self._masks.picks is None:
            return inputs
        if inputs.dim() != 3:  # Some architectures flatten the batch before their feed-forward layers.
            return inputs
        picks = self._masks.picks[: inputs.shape[0], : inputs.shape[1]]
        rows = (picks + self._number * (picks // _MASKS + 1)) % _MASKS
        return inputs * self._masks.table(inputs.shape[2], inputs.dtype)[rows]
