"""`--method sft`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reticent.training.methods.interface import NEW_ADAPTER, Method

if TYPE_CHECKING:
    from reticent.training.loop import Schedule


class Sft(Method):
    """Supervised fine-tuning."""

    protect = "surrogate"
    patience = 3
    takes = (*NEW_ADAPTER, "full")

    def schedule(self) -> Schedule:
        """The task, as it is."""
        return self.bench.task
