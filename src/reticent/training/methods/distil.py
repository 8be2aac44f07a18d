"""`--method distil`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reticent.training.methods.interface import NEW_ADAPTER, Method

if TYPE_CHECKING:
    from reticent.training.loop import Schedule


class Distil(Method):
    """A student learns each record from a teacher that never saw its person."""

    protect = "surrogate"
    takes = (*NEW_ADAPTER, "folds", "discount")
    leaves = "Distilling makes it harder to tell who was in the data, but guarantees nothing."

    def schedule(self) -> Schedule:
        """The student's steps, once the teachers are trained."""
        from reticent.training.distil import distil_schedule

        return distil_schedule(self.bench)
