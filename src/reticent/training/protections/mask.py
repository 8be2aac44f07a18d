"""`--protect mask`."""

from collections.abc import Iterable

from reticent.records import Record, Span
from reticent.training.protections.interface import Protection


class Masking(Protection):
    """PII stays in the input, and leaves the loss."""

    leaves = "Masking covers only the values that are marked or detected, and the model still reads them."
    on_targets = "They are left out of the loss."

    def out_of_loss(self, record: Record) -> Iterable[Span]:
        """Every span."""
        return record.spans
