"""The options of `train`."""

from typing import Annotated, Literal

from pydantic import Field

from reticent.options import Positive, SeedOptions


class TrainingOptions(SeedOptions):
    """The settings that decide a training run's result."""

    method: Literal["sft"] = "sft"
    """How to train. sft is supervised fine-tuning."""
    protect: Literal["surrogate", "mask", "none"] = "surrogate"
    """surrogate gives every PII value a fresh stand-in each epoch; mask leaves PII out of the loss."""
    loss_on: Literal["target", "all"] | None = None
    """Which tokens to learn (default: target where records have targets, otherwise all)."""
    epochs: Positive = 3
    """Passes over the training records."""
    lr: Annotated[float, Field(gt=0)] = 2e-4
    """Peak learning rate, reached after 3% of the steps and followed by cosine decay."""
    batch_size: Positive = 8
    """Records in one optimizer step, over all processes."""
    max_tokens: Annotated[int, Field(ge=16)] = 2048
    """Longest sequence. A longer record loses the end of its input, never its target."""
    lora_rank: Positive = 8
    """LoRA's r."""
    lora_alpha: Positive = 16
    """LoRA's alpha."""
    lora_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.05
    """Dropout on LoRA's input."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    """AdamW's weight decay."""
    validate_every: Positive | None = None
    """Steps between validation checks (default: one epoch)."""
    validation_records: Positive = 256
    """The most held-out records to validate on."""
    patience: Annotated[int, Field(ge=0)] = 3
    """Stop after this many checks without gain, and keep the best weights. 0 keeps the last ones."""
    gradient_checkpointing: bool = False
    """Recompute activations to save memory."""
