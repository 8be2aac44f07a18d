"""What a method has to work with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from accelerate import Accelerator

from reticent.models.batching import Budget
from reticent.models.loading import Network
from reticent.records import Record
from reticent.training.dropout import Masks
from reticent.training.examples import Encoder
from reticent.training.loop import Schedule


@dataclass(frozen=True, repr=False, kw_only=True)
class Bench:
    """One run's records and network, ready to train."""

    records: Sequence[Record]
    """The training records that leave something to learn."""
    forgotten: Sequence[Record]
    """The forget set, for a method that forgets."""
    encoder: Encoder
    task: Schedule
    """Plain fine-tuning on `records`, with the chosen protection."""
    network: Network
    """With the weights to train switched on."""
    masks: Masks
    accelerator: Accelerator
    budget: Budget
    private: Path
    """An owner-only folder that outlasts an interruption, and does not travel with the adapter."""

    @property
    def machinery(self) -> tuple[Network, Masks, Accelerator, Budget]:
        """The arguments of `Gradients`."""
        return self.network, self.masks, self.accelerator, self.budget
