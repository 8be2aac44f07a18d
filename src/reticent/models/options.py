"""Where and how a model runs."""

from typing import Annotated, Literal

from pydantic import Field

from reticent.options import Options, Positive


class ModelOptions(Options):
    """For commands that load a model."""

    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    """auto, cpu, cuda, cuda:N or mps."""
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    """Precision of the weights. auto is bfloat16 on a CUDA device that has it, and otherwise float32."""
    batch_tokens: Positive | None = None
    """Tokens in one forward pass (default: by device and free memory; halved when memory runs out)."""
    trust_remote_code: bool = False
    """Run Python code that comes with a model."""
    allow_pickle: bool = False
    """Load weights from .bin files, which are pickles."""
