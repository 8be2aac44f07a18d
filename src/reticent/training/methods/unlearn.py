"""`--method unlearn`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reticent.training.methods.interface import FORGET_SET, Method

if TYPE_CHECKING:
    from reticent.training.loop import Schedule


class Unlearn(Method):
    """UnDial on a fine-tune, which is also the teacher."""

    learning_rate = 1e-5
    takes = (*FORGET_SET, "forget_kinds", "gamma")
    from_adapter = True
    forgets = True

    def schedule(self) -> Schedule:
        """Epochs over the values to forget."""
        from reticent.training.forgetting import undial_schedule

        return undial_schedule(self.bench)
