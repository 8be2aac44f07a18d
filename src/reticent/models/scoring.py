"""Teacher-forced log-probabilities."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from reticent.models.batching import Budget, map_batches
from reticent.models.head import logits_in_slices
from reticent.models.loading import Network
from reticent.models.protocol import Passage, Score, score_of
from reticent.models.tokens import Cut, Tokens


class Row(NamedTuple):
    """Tokens, and the positions to predict. `first` narrows the choice at the first of them."""

    ids: Sequence[int]
    positions: Sequence[int]
    first: Sequence[int] = ()


def predict(network: Network, rows: Sequence[Row], budget: Budget) -> list[list[tuple[float, bool]]]:
    """For each position of each row: its token's log-probability, and whether it is the likeliest."""

    def work(batch: list[Row]) -> list[list[tuple[float, bool]]]:
        truth = torch.tensor([row.ids[at] for row in batch for at in row.positions], device=network.device)
        allowed = [row.first if at == row.positions[0] else () for row in batch for at in row.positions]
        answers: list[tuple[float, bool]] = []
        for logits in logits_in_slices(network, [row.ids for row in batch], [row.positions for row in batch]):
            here = slice(len(answers), len(answers) + len(logits))
            restrict(logits, allowed[here])
            true = logits.gather(1, truth[here, None])[:, 0]
            top = logits.amax(1)
            total = logits.sub_(top[:, None]).exp_().sum(1).log_()
            answers += zip((true - top - total).tolist(), (true >= top).tolist(), strict=True)
        each = iter(answers)
        return [[next(each) for _ in row.positions] for row in batch]

    return map_batches(work, rows, lambda row: row.positions[-1], budget)


def restrict(logits: torch.Tensor, allowed: Sequence[Sequence[int]]) -> None:
    """Rule out, in place, all but each row's allowed tokens. A row without any stays free."""
    for row, tokens in enumerate(allowed):
        if tokens:
            kept = logits[row, tokens]
            logits[row] = -math.inf
            logits[row, tokens] = kept


def windows(positions: Sequence[int], size: int) -> Iterator[tuple[int, list[int]]]:
    """(start, positions) of as few windows as give each position half a window of context, or all there is."""
    start, inside = 0, list[int]()
    for position in positions:
        if position >= start + size:
            if inside:
                yield start, inside
            start, inside = position - size // 2, []
        inside.append(position)
    if inside:
        yield start, inside


def score_passages(
    network: Network, tokens: Tokens, passages: Sequence[Passage], window: int, budget: Budget
) -> list[list[Score] | None]:
    """One pass for each passage, or for each window of a long one."""
    encoded = tokens.encode([passage.text for passage in passages], [passage.raw for passage in passages])
    wanted = [
        [[at for at in whole.overlapping(*bounds) if at > 0] for bounds in passage.ranges]
        for passage, whole in zip(passages, encoded, strict=True)
    ]
    rows, owners = [], []
    for index, whole in enumerate(encoded):
        opening = tokens.opening(whole.ids)
        for start, inside in windows(sorted({at for own in wanted[index] for at in own}), window):
            ids = [*opening, *whole.ids[start + len(opening) : inside[-1] + 1]]
            rows.append(Row(ids, [at - start for at in inside]))
            owners.append((index, inside))
    found: list[dict[int, tuple[float, bool]]] = [{} for _ in passages]
    for (index, inside), answers in zip(owners, predict(network, rows, budget), strict=True):
        found[index].update(zip(inside, answers, strict=True))
    return [
        [score_of([(whole.ends[at], *own[at]) for at in span]) for span in spans]
        if all(math.isfinite(log_prob) for log_prob, _ in own.values())
        else None
        for whole, own, spans in zip(encoded, found, wanted, strict=True)
    ]


def emission(network: Network, tokens: Tokens, cuts: Sequence[Cut], budget: Budget) -> list[float | None]:
    """The log-probability of each value's own tokens, straight after its request."""
    unique = list(dict.fromkeys((cut.request, cut.value) for cut in cuts if cut.value))
    rows = []
    for request, value in unique:
        ids = request.header + request.body + value
        first = tokens.starting_with(request.first) if request.first else ()
        rows.append(Row(ids, range(len(ids) - len(value), len(ids)), first))
    totals = {
        key: sum(log_prob for log_prob, _ in answers)
        for key, answers in zip(unique, predict(network, rows, budget), strict=True)
    }
    found = [totals.get((cut.request, cut.value), 0.0 if cut.given else math.nan) for cut in cuts]
    return [total if math.isfinite(total) else None for total in found]
