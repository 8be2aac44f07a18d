"""Losses. Each gives one number for each example, which no other example of the batch affects."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid

from reticent.models.head import logits_at
from reticent.models.loading import Network
from reticent.training.examples import Example

Loss = Callable[[Network, Sequence[Example]], Tensor]

_FLOOR = -2.0


def _logits(network: Network, examples: Sequence[Example]) -> Tensor:
    return logits_at(network, [e.ids for e in examples], [e.positions for e in examples])


def _truth(network: Network, examples: Sequence[Example]) -> Tensor:
    return torch.tensor([e.ids[at] for e in examples for at in e.positions], device=network.device)


def _each(losses: Tensor, examples: Sequence[Example], reduce: Callable[[Tensor], Tensor]) -> Tensor:
    return torch.stack([reduce(own) for own in losses.split([len(e.positions) for e in examples])])


def _nll(network: Network, examples: Sequence[Example]) -> Tensor:
    return cross_entropy(_logits(network, examples), _truth(network, examples), reduction="none")


def sft(network: Network, examples: Sequence[Example]) -> Tensor:
    """The mean negative log-likelihood of each example's positions."""
    return _each(_nll(network, examples), examples, torch.mean)


def undial(student: Tensor, teacher: Tensor, truth: Tensor, gamma: float) -> Tensor:
    """Cross-entropy to softmax(teacher logits - gamma * onehot(truth)), for each position."""
    lowered = teacher.scatter_add(1, truth[:, None], torch.full_like(teacher[:, :1], -gamma))
    return cross_entropy(student, lowered.softmax(1), reduction="none")


def distil(student: Tensor, teacher: Tensor, truth: Tensor, discount: float) -> Tensor:
    """Cross-entropy to the teacher, plus `discount` times how much likelier the student finds the true token.

    A record's true tokens also reach the student through the teachers that saw it, by way of other people's records.
    The second term takes that back. It ends at a floor, since it would otherwise have no minimum.
    """
    own, taught = student.log_softmax(1), teacher.log_softmax(1)
    ahead = (own.gather(1, truth[:, None]) - taught.gather(1, truth[:, None]))[:, 0]
    return discount * ahead.clamp(min=_FLOOR) - (taught.exp() * own).sum(1)


def dpo(policy: Tensor, reference: Tensor, beta: float) -> Tensor:
    """Each argument is log p(chosen) - log p(rejected), for each pair."""
    return -logsigmoid(beta * (policy - reference))


class Frozen:
    """The model as it is now. Only its trainable weights are copied, never the base."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._start = [weight.detach().clone() for weight in self._weights]

    @contextmanager
    def _in_place(self) -> Iterator[Network]:
        current, training = [weight.data for weight in self._weights], self._network.training
        try:
            for weight, start in zip(self._weights, self._start, strict=True):
                weight.data = start
            with torch.no_grad():
                yield self._network.eval()
        finally:
            for weight, data in zip(self._weights, current, strict=True):
                weight.data = data
            self._network.train(training)

    def restore(self) -> None:
        """Give the network these weights again."""
        with torch.no_grad():
            for weight, start in zip(self._weights, self._start, strict=True):
                weight.copy_(start)

    def undial(self, gamma: float) -> Loss:
        """UnDial's loss, with this model as the teacher."""
        return self._teaching(partial(undial, gamma=gamma))

    def distil(self, discount: float) -> Loss:
        """The student's loss, with this model as the teacher."""
        return self._teaching(partial(distil, discount=discount))

    def _teaching(self, formula: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Loss:
        def loss(network: Network, examples: Sequence[Example]) -> Tensor:
            with self._in_place() as teacher:
                taught = _logits(teacher, examples)
            losses = formula(_logits(network, examples), taught, _truth(network, examples))
            return _each(losses, examples, torch.mean)

        return loss

    def dpo(self, beta: float) -> Loss:
        """DPO's loss, with this model as the reference. Each example is the chosen one of a pair."""

        def margins(network: Network, pairs: Sequence[Example]) -> Tensor:
            both = [*pairs, *(pair.rejected for pair in pairs if pair.rejected)]
            chosen, rejected = (-_each(_nll(network, both), both, torch.sum)).chunk(2)
            return chosen - rejected

        def loss(network: Network, pairs: Sequence[Example]) -> Tensor:
            with self._in_place() as frozen:
                reference = margins(frozen, pairs)
            return dpo(margins(network, pairs), reference, beta)

        return loss
