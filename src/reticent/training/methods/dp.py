"""`--method dp`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reticent.console import root_logger_untouched
from reticent.training.methods.interface import NEW_ADAPTER, Method

if TYPE_CHECKING:
    from reticent.schemas.common import Privacy
    from reticent.training.bench import Bench
    from reticent.training.gradients import Gradients
    from reticent.training.loop import Schedule
    from reticent.training.options import TrainingOptions


class Dp(Method):
    """DP-SGD."""

    learning_rate = 1e-3
    takes = (*NEW_ADAPTER, "epsilon", "delta", "clip", "unit")
    guarantees = True

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        with root_logger_untouched():
            from reticent.training.dp import poisson_schedule, units_of

        units = units_of(bench.records, self.options.unit)
        self._schedule, self._mechanism = poisson_schedule(units, bench.task, bench.encoder)

    @classmethod
    def conflict(cls, options: TrainingOptions) -> str | None:
        """Opacus needs every activation."""
        if options.gradient_checkpointing:
            return (
                "Opacus' hooks do not work with --gradient-checkpointing. Lower --batch-tokens to save memory."
            )
        return super().conflict(options)

    def schedule(self) -> Schedule:
        """The task in Poisson batches."""
        return self._schedule

    def gradients(self) -> Gradients:
        """Clipped for each unit, with noise."""
        from reticent.training.dp import PrivateGradients

        return PrivateGradients(*self.bench.machinery, self._mechanism)

    def privacy(self, steps: int) -> Privacy:
        """What the steps spent."""
        from reticent.training.dp import guarantee

        return guarantee(self._mechanism, self.options, steps, self.bench.records)
