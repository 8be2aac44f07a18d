"""What training does about the PII in a record. `PROTECTIONS` lists the ways, and all else reads it."""

from reticent.training.protections.interface import Protection
from reticent.training.protections.mask import Masking
from reticent.training.protections.none import Unprotected
from reticent.training.protections.surrogate import StandIns

__all__ = ["PROTECTIONS", "Protection"]

PROTECTIONS: dict[str, Protection] = {"surrogate": StandIns(), "mask": Masking(), "none": Unprotected()}
