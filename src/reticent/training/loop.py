"""The one training loop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from torch import Tensor

from reticent.console import log, progress
from reticent.errors import ModelError
from reticent.models.batching import Budget, batches, is_out_of_memory, map_batches
from reticent.models.loading import Network
from reticent.training import checkpoint
from reticent.training.checkpoint import State
from reticent.training.dropout import Masks
from reticent.training.examples import Example
from reticent.training.losses import Loss
from reticent.training.options import TrainingOptions

_WARM_UP = 0.03
_MAX_GRADIENT_NORM = 1.0
_SECONDS_BETWEEN_CHECKPOINTS = 30


@dataclass(frozen=True)
class Plan:
    """A method: the examples and the loss of each step, and what to validate on."""

    steps: int
    batch: Callable[[int], tuple[Sequence[Example], Loss]]
    validation: Sequence[Example]
    validation_loss: Loss
    validate_every: int


def learning_rate(step: int, steps: int, peak: float) -> float:
    """Linear warm-up, then cosine decay."""
    warm = math.ceil(_WARM_UP * steps)
    if step < warm:
        return peak * (step + 1) / warm
    return peak * (1 + math.cos(math.pi * (step - warm) / (steps - warm))) / 2


class Loop:
    """Trains a network's trainable weights. Each process takes a share of every batch."""

    def __init__(
        self, network: Network, options: TrainingOptions, accelerator: Accelerator, budget: Budget
    ) -> None:
        self._network, self._options, self._accelerator, self._budget = network, options, accelerator, budget
        self._weights: dict[str, Tensor] = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self._masks = Masks(network, options.lora_dropout, options.seed)
        self._optimizer = torch.optim.AdamW(
            self._weights.values(), options.lr, weight_decay=options.weight_decay, fused=True
        )

    def run(self, plan: Plan, path: Path) -> State:
        """Train from the checkpoint at `path`, or from the start, and leave the weights to keep in place."""
        state = checkpoint.restore(path, self._weights, self._optimizer)
        if state.step:
            log.info("Resuming at step %d of %d.", state.step, plan.steps)
        saved = time.monotonic()
        with progress("Training", plan.steps, state.step) as advance:
            while state.step < plan.steps and not self._out_of_patience(state):
                rate = learning_rate(state.step, plan.steps, self._options.lr)
                state.losses.append(self.step(*plan.batch(state.step), rate))
                state.step += 1
                due = state.step % plan.validate_every == 0 or state.step == plan.steps
                if due and plan.validation:
                    self._validate(plan, state)
                if due or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                    if self._accelerator.is_main_process:
                        checkpoint.save(path, state, self._weights, self._optimizer)
                    saved = time.monotonic()
                advance(1)
        with torch.no_grad():
            for name, best in state.best.items():
                self._weights[name].copy_(best)
        return state

    def step(self, examples: Sequence[Example], loss: Loss, rate: float) -> float:
        """One update by the mean loss of `examples`, which it returns."""
        self._network.train()
        own = self._share(examples)
        while (total := self._backward(own, loss, len(examples))) is None:
            pass
        mean = self._sum_over_processes(total)
        if not math.isfinite(mean):
            raise ModelError("The training loss is no longer a number. Lower --lr, and choose a new --out.")
        self._sum_gradients()
        torch.nn.utils.clip_grad_norm_(self._weights.values(), _MAX_GRADIENT_NORM)
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        self._optimizer.step()
        return mean

    def _backward(self, examples: Sequence[Example], loss: Loss, divisor: int) -> float | None:
        """Accumulate gradients from nothing. None means that memory ran out and the budget is now smaller."""
        self._optimizer.zero_grad()
        total = 0.0
        for indexes in batches([len(example.ids) for example in examples], self._budget.tokens):
            batch = [examples[index] for index in indexes]
            self._masks.choose([example.seed for example in batch], len(batch[0].ids))
            try:
                part = loss(self._network, batch).sum() / divisor
                self._accelerator.backward(part)
                total += part.item()
                continue
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            self._budget.shrink(len(batch) * len(batch[0].ids), len(batch))
            return None
        return total

    def _validate(self, plan: Plan, state: State) -> None:
        self._network.eval()
        with torch.no_grad():
            losses = map_batches(
                lambda batch: plan.validation_loss(self._network, batch).tolist(),
                self._share(plan.validation),
                lambda example: len(example.ids),
                self._budget,
            )
        loss = self._sum_over_processes(sum(losses)) / len(plan.validation)
        state.checks.append({"step": state.step, "loss": loss})
        log.info("Step %d of %d: validation loss %.3f.", state.step, plan.steps, loss)
        if self._options.patience and state.best_check == len(state.checks) - 1:
            state.best = {name: weight.detach().to("cpu", copy=True) for name, weight in self._weights.items()}

    def _out_of_patience(self, state: State) -> bool:
        patience = self._options.patience
        return bool(patience and state.checks) and len(state.checks) - 1 - state.best_check >= patience

    def _share(self, examples: Sequence[Example]) -> Sequence[Example]:
        return examples[self._accelerator.process_index :: self._accelerator.num_processes]

    def _sum_over_processes(self, value: float) -> float:
        if self._accelerator.num_processes == 1:
            return value
        return float(self._accelerator.reduce(torch.tensor(float(value), device=self._network.device), "sum"))

    def _sum_gradients(self) -> None:
        """One exchange for each step. Unlike a DDP wrapper, it lets a process have no example in a step."""
        if self._accelerator.num_processes == 1:
            return
        weights = list(self._weights.values())
        flat = torch.cat([(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in weights])
        summed = self._accelerator.reduce(flat, "sum").split([weight.numel() for weight in weights])
        for weight, gradient in zip(weights, summed, strict=True):
            weight.grad = gradient.view_as(weight)
