"""`--protect surrogate`."""

from reticent.records import Record
from reticent.training.protections.interface import Protection


class StandIns(Protection):
    """Every value gets a fresh stand-in in each epoch."""

    replaces = True
    leaves = "Stand-ins cover only the values that are marked or detected."
    on_targets = "The model will learn to write such values, copied from its input or made up."

    def rewrite(self, record: Record, seed: int) -> Record:
        """The record with made-up values."""
        from reticent.pii.replacement.surrogates import with_surrogates  # Too slow to load for `--help`.

        return with_surrogates(record, seed)
