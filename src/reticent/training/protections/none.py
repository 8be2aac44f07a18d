"""`--protect none`."""

from reticent.training.protections.interface import Protection


class Unprotected(Protection):
    """The records as they are."""

    protects = False
    leaves = "It read every name, number and date as it stands."
    on_targets = "The model will be taught to write these very values. Use --protect surrogate."
