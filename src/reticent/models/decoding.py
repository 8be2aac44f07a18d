"""Greedy and sampled decoding that computes nothing twice.

A header runs once for a batch, a prompt once for all its samples, and finished rows leave. The model's
own generation settings (top-k, top-p, penalties) are never read.
"""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor

from reticent.models.cache import fewest_moves, make_room
from reticent.models.loading import Network
from reticent.models.protocol import Decoding
from reticent.models.scoring import restrict
from reticent.models.tokens import Request, Tokens
from reticent.seeds import derive

_FEWEST_COLUMNS = 64


class _Batch:
    """Rows that are being continued: their cache, their mask, and the logits of their next tokens."""

    def __init__(self, network: Network, requests: Sequence[Request], pass_tokens: int) -> None:
        self._network = network
        self._cache: Any = None
        device = network.device
        header, bodies = requests[0].header, [request.body for request in requests]
        width = max(map(len, bodies))
        if not header or len(header) < 4 or any(len(body) < width for body in bodies):
            # Padding after a header would stretch the distances that a sliding window measures.
            header, bodies, width = (), [header + body for body in bodies], width + len(header)
        self._mask = torch.ones(1, 0, dtype=torch.long, device=device)
        if header:
            self._forward(torch.tensor([header], device=device), torch.ones(1, len(header), device=device))
            self.select(torch.zeros(len(bodies), dtype=torch.long, device=device))
        else:
            self._mask = self._mask.expand(len(bodies), 0)
        ids = torch.tensor([[0] * (width - len(body)) + list(body) for body in bodies], device=device)
        lengths = torch.tensor([len(body) for body in bodies], device=device)
        real = torch.arange(width, device=device) >= width - lengths[:, None]
        columns = max(_FEWEST_COLUMNS, pass_tokens // len(bodies))
        for start in range(0, width, columns):
            self._forward(ids[:, start : start + columns], real[:, start : start + columns])

    def _forward(self, ids: Tensor, real: Tensor) -> None:
        self._mask = torch.cat([self._mask, real.long()], dim=1)
        output = self._network(
            input_ids=ids,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(1)[:, -ids.shape[1] :] - 1).clamp_(min=0),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache = output.cache
        self.logits: Tensor = output.logits[:, -1].float()

    def reserve(self, rows: int, new_tokens: int) -> None:
        """Make room for all that is to come."""
        make_room(self._cache, rows, self._mask.shape[1] + new_tokens)

    def select(self, rows: Tensor) -> None:
        """Go on with these rows, which may repeat."""
        self._cache.reorder_cache(rows)
        self._mask = self._mask[rows]

    def append(self, tokens: Tensor) -> None:
        """Add a token to each row."""
        self._forward(tokens[:, None], torch.ones_like(tokens)[:, None])


def _draw(logits: Tensor, rows: Tensor, uniform: Tensor) -> Tensor:
    """For each of `rows`, the token at which that row's distribution function passes `uniform`."""
    cumulative = logits.softmax(1).cumsum_(1)
    goal = uniform * cumulative[rows, -1]
    low, high = torch.zeros_like(rows), torch.full_like(rows, logits.shape[1] - 1)
    for _ in range(logits.shape[1].bit_length()):
        middle = (low + high) // 2
        passed = cumulative[rows, middle] > goal
        low, high = torch.where(passed, low, torch.minimum(middle + 1, high)), torch.where(passed, middle, high)
    return high


def continue_requests(
    network: Network,
    tokens: Tokens,
    requests: Sequence[Request],
    decoding: Decoding,
    stops: Collection[int],
    pass_tokens: int,
) -> list[list[list[int]] | None]:
    """The new tokens of each draw of each request. All requests must have the same header."""
    device, draws, steps = network.device, decoding.samples or 1, decoding.max_new_tokens
    batch = _Batch(network, requests, pass_tokens)
    batch.reserve(len(requests) * draws, steps)
    constraint = None
    if decoding.schema:
        from reticent.models.constraint import Constraint

        constraint = Constraint(decoding.schema, tokens.tokenizer, len(requests), batch.logits.shape[1])
    restrict(batch.logits, [tokens.starting_with(r.first) if r.first else () for r in requests])
    uniform = _uniform(requests, decoding).to(device)
    stop_tokens = torch.tensor(list(stops), dtype=torch.long, device=device)
    written = torch.full((len(requests) * draws, steps), -1, device=device)
    broken = torch.zeros(len(written), dtype=torch.bool, device=device)
    # Draws that have written the same tokens so far share one row of the batch.
    alive = torch.arange(len(written), device=device)
    rows = alive // draws
    for step in range(steps):
        if constraint:
            constraint.restrict(batch.logits, alive[rows.argsort()].tolist())
        top, likeliest = batch.logits.max(1)
        broken[alive] |= ~top.isfinite()[rows]
        chosen = _draw(batch.logits, rows, uniform[alive, step]) if decoding.samples else likeliest[rows]
        going = ~torch.isin(chosen, stop_tokens)
        alive, rows, chosen = alive[going], rows[going], chosen[going]
        written[alive, step] = chosen
        if constraint:
            constraint.advance(alive.tolist(), chosen.tolist())
        if step == steps - 1 or not len(alive):
            break
        count, vocabulary = batch.logits.shape
        branches, rows = torch.unique(rows * vocabulary + chosen, return_inverse=True)
        order = torch.tensor(fewest_moves((branches // vocabulary).tolist()), device=device)
        branches, rows = branches[order], order.argsort()[rows]
        parents = branches // vocabulary
        if not torch.equal(parents, torch.arange(count, device=device)):
            batch.select(parents)
        batch.append(branches % vocabulary)
    failed = broken.view(-1, draws).any(1).tolist()
    return [
        None if failed[index] else [[token for token in draw if token >= 0] for draw in own]
        for index, own in enumerate(written.view(-1, draws, steps).tolist())
    ]


def _uniform(requests: Sequence[Request], decoding: Decoding) -> Tensor:
    """Each request's own random numbers, so that its samples do not depend on its batch or its process."""
    if not decoding.samples:
        return torch.empty(0)
    seeds = (derive(decoding.seed, request.header, request.body, request.first) for request in requests)
    shape = (decoding.samples, decoding.max_new_tokens)
    return torch.cat([torch.rand(shape, generator=torch.Generator().manual_seed(seed)) for seed in seeds])
