"""A training run's whole state in one safetensors file."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from reticent.errors import InputError
from reticent.runs.files import atomic
from reticent.schemas.training import Validation


@dataclass
class Progress:
    """Where a run stands, apart from its weights and its optimizer."""

    step: int = 0
    losses: list[float] = field(default_factory=list)
    checks: list[Validation] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict, repr=False)
    scale: float = 1.0
    """By which the adapter was multiplied after the last step. A checkpoint holds it unscaled."""

    @property
    def best_check(self) -> int:
        """The index of the check with the lowest loss."""
        return min(range(len(self.checks)), key=lambda index: self.checks[index]["loss"])


def save(path: Path, state: Progress, weights: dict[str, Tensor], optimizer: torch.optim.Optimizer) -> None:
    """Replace the checkpoint."""
    tensors = {f"weights/{name}": tensor for name, tensor in weights.items()}
    tensors |= {f"best/{name}": tensor for name, tensor in state.best.items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
    progress = json.dumps({"step": state.step, "losses": state.losses, "checks": state.checks})
    with atomic(path, private=True) as partial:
        try:
            save_file(
                {name: t.detach().contiguous() for name, t in tensors.items()}, partial, {"state": progress}
            )
        except SafetensorError:
            raise OSError(0, "the disk may be full") from None


def restore(path: Path, weights: dict[str, Tensor], optimizer: torch.optim.Optimizer) -> Progress:
    """Load the checkpoint into `weights` and `optimizer`. Without one, the run is new."""
    if not path.exists():
        return Progress()
    moments: dict[int, dict[str, Tensor]] = {}
    try:
        with safe_open(path, "pt") as file, torch.no_grad():
            state = Progress(**json.loads(file.metadata()["state"]))
            for key in file.keys():  # noqa: SIM118 (not a mapping)
                group, _, name = key.partition("/")
                if group == "weights":
                    weights[name].copy_(file.get_tensor(key))
                elif group == "best":
                    state.best[name] = file.get_tensor(key).clone()
                else:
                    index, _, moment = name.partition("/")
                    moments.setdefault(int(index), {})[moment] = file.get_tensor(key).clone()
    except (SafetensorError, KeyError, ValueError):
        raise InputError(f"The checkpoint {path} is damaged. Delete it to train from the start.") from None
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return state
