"""`--method dpo`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reticent.training.methods.interface import FORGET_SET, Method

if TYPE_CHECKING:
    from reticent.training.loop import Schedule


class Dpo(Method):
    """DPO on a fine-tune, which is also the reference."""

    learning_rate = 3e-6
    takes = (*FORGET_SET, "beta")
    from_adapter = True
    forgets = True
    uses_dropout = False

    def schedule(self) -> Schedule:
        """Epochs over pairs that prefer a masked continuation to the true one."""
        from reticent.training.forgetting import dpo_pairs, epochs_over
        from reticent.training.losses import Frozen

        bench = self.bench
        pairs, loss = dpo_pairs(bench.forgotten, bench.encoder), Frozen(bench.network).dpo(self.options.beta)
        return epochs_over(pairs, loss, bench.task, self.options)
