"""Records as tokens to learn."""

from collections.abc import Sequence
from dataclasses import dataclass

from reticent.models.tokens import Encoded, Tokens
from reticent.prompts.layout import Layout, Rendered
from reticent.records import Record
from reticent.seeds import derive
from reticent.training.options import TrainingOptions


@dataclass(frozen=True, repr=False)
class Example:
    """A sequence, and the positions whose tokens count in the loss."""

    ids: list[int]
    positions: list[int]
    seed: int
    shortened: bool = False
    unit: int = 0
    """Under DP, examples of one unit are clipped together."""
    rejected: "Example | None" = None
    """Under DPO, the continuation that this one is preferred to."""

    @property
    def size(self) -> int:
        """The tokens that it takes in a batch."""
        return 2 * max(len(self.ids), len(self.rejected.ids)) if self.rejected else len(self.ids)


@dataclass(frozen=True)
class Encoder:
    """Lays a record out, protects it, and fits it into `max_tokens`."""

    tokens: Tokens
    layout: Layout
    options: TrainingOptions
    max_tokens: int

    def encode(self, records: Sequence[Record], epoch: int) -> list[Example | None]:
        """An example of each record, or None where it leaves nothing to learn."""
        seeds = [derive(self.options.seed, epoch, record.id) for record in records]
        protection = self.options.protection
        records = [protection.rewrite(record, seed) for record, seed in zip(records, seeds, strict=True)]
        rendered = [self.layout.render(record, self.tokens.chat) for record in records]
        encoded = self.tokens.encode([each.text for each in rendered], [each.raw for each in rendered])
        return [self._example(*each) for each in zip(records, rendered, encoded, seeds, strict=True)]

    def _example(self, record: Record, rendered: Rendered, whole: Encoded, seed: int) -> Example | None:
        target = rendered.ranges("target")
        if self.options.loss_on == "target" and not target:
            return None
        target_at = whole.overlapping(*target[0]).start if target else len(whole.ids)
        ids = self._ended(whole.ids, target_at, rendered.raw)
        learned = set(range(target_at if self.options.loss_on == "target" else 0, len(ids)))
        for span in self.options.protection.out_of_loss(record):
            for bounds in rendered.ranges(span.field, span.start, span.end):
                learned.difference_update(whole.overlapping(*bounds))
        excess = max(0, len(ids) - self.max_tokens)
        inputs = sorted({at for b in rendered.ranges("text") for at in whole.overlapping(*b) if at < target_at})
        if excess and excess >= len(inputs):
            return None
        dropped = set(inputs[len(inputs) - excess :])
        kept = [at for at in range(len(ids)) if at not in dropped]
        positions = [new for new, old in enumerate(kept) if old in learned and new > 0]
        return Example([ids[at] for at in kept], positions, seed, bool(excess)) if positions else None

    def _ended(self, ids: list[int], target_at: int, raw: bool) -> list[int]:
        """The sequence up to one end token. A chat template writes its own, often before a line break."""
        eos = self.tokens.eos
        if eos is not None and eos in ids[max(target_at, len(ids) - 3) :]:
            return ids[: ids.index(eos, max(target_at, len(ids) - 3)) + 1]
        return [*ids, eos] if raw and eos is not None else ids
