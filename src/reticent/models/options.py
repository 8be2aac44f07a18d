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


class ServerOptions(ModelOptions):
    """For commands that can also use a served model. Keys come from the environment."""

    base_url: str | None = None
    """The address of the server of an openai:, azure:, anthropic: or bedrock: model."""
    allow_remote: bool = False
    """Send text to a host other than this machine."""
    concurrency: Positive = 8
    """Requests to a server at one time."""
    timeout: Annotated[float, Field(gt=0)] = 120.0
    """Seconds to wait for one answer."""
    retries: Annotated[int, Field(ge=0)] = 4
    """Further tries of a request that fails or is told to wait."""
    context_tokens: Positive | None = None
    """Tokens that the model takes at once (default: what the model or its server says, or else 8,192)."""
