"""The training methods. `METHODS` lists them, and all else reads it. Importing them does not load torch."""

from reticent.training.methods.distil import Distil
from reticent.training.methods.dp import Dp
from reticent.training.methods.dpo import Dpo
from reticent.training.methods.interface import Method
from reticent.training.methods.regularize import Regularize
from reticent.training.methods.sft import Sft
from reticent.training.methods.unlearn import Unlearn

__all__ = ["METHODS", "Method"]

METHODS: dict[str, type[Method]] = {
    "sft": Sft,
    "distil": Distil,
    "dp": Dp,
    "regularize": Regularize,
    "unlearn": Unlearn,
    "dpo": Dpo,
}
