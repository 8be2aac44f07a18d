"""Losses. Each gives one number for each example, which no other example of the batch affects."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from reticent.models.head import logits_at
from reticent.models.loading import Network
from reticent.training.examples import Example

Loss = Callable[[Network, Sequence[Example]], Tensor]


def sft(network: Network, examples: Sequence[Example]) -> Tensor:
    """The mean negative log-likelihood of each example's positions."""
    truth = torch.tensor([e.ids[at] for e in examples for at in e.positions], device=network.device)
    logits = logits_at(network, [e.ids for e in examples], [e.positions for e in examples])
    losses = cross_entropy(logits, truth, reduction="none")
    return torch.stack([own.mean() for own in losses.split([len(e.positions) for e in examples])])
