"""The options of `train`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from reticent.errors import InputError, flag
from reticent.options import Kinds, Many, Positive, SeedOptions, key_of
from reticent.records import Record
from reticent.training.methods import METHODS
from reticent.training.protections import PROTECTIONS, Protection

if TYPE_CHECKING:
    MethodName = str
    ProtectionName = str
else:
    MethodName, ProtectionName = key_of(METHODS), key_of(PROTECTIONS)

# Learning rate, batch size and forget share from Szep et al., Table 13. "dp-2" is for an epsilon of 2 or less.
_TABLE_13: dict[str, dict[str, tuple[float, int, float | None]]] = {
    "szep-financial": {
        "sft": (2e-5, 8, None),
        "dp-2": (2e-4, 256, None),
        "dp": (1e-3, 2048, None),
        "unlearn": (1e-5, 16, 0.4),
        "regularize": (1e-5, 16, 0.4),
        "dpo": (3e-6, 32, None),
    },
    "szep-pathology": {"sft": (5e-5, 96, None), "dp": (2e-4, 512, None), "unlearn": (1e-5, 16, 0.4)},
    "szep-discharge": {
        "sft": (2e-4, 128, None),
        "dp": (1e-3, 1024, None),
        "unlearn": (1e-5, 16, 0.2),
        "regularize": (1e-5, 16, 0.2),
        "dpo": (1e-7, 32, None),
    },
}
_HUGHES = {
    "lora_rank": 16,
    "lora_alpha": 16,
    "epochs": 1,
    "lr": 2e-4,
    "schedule": "linear",
    "weight_decay": 0.01,
    "batch_size": 1,
}


class TrainingOptions(SeedOptions):
    """The settings that decide a training run's result."""

    method: MethodName = "sft"
    """sft is supervised fine-tuning; distil learns each record from a teacher that never saw its person; dp adds
    differential privacy; regularize alternates fine-tuning with unlearning; unlearn and dpo suppress PII in an
    existing adapter."""
    preset: Literal["szep-financial", "szep-pathology", "szep-discharge", "private-summaries"] | None = None
    """A paper's settings, which other options override. private-summaries tunes a model to follow the
    privacy prompts of summarize."""
    protect: ProtectionName | None = None
    """surrogate gives every PII value a fresh stand-in each epoch; mask leaves PII out of the loss
    (default: surrogate for sft and distil, otherwise none)."""
    loss_on: Literal["target", "all"] | None = None
    """Which tokens to learn (default: target where records have targets, otherwise all)."""
    epochs: Positive = 3
    """Passes over the training records."""
    lr: Annotated[float, Field(gt=0)] | None = None
    """Peak learning rate, after 3% of the steps (default: 2e-4; dp by --recipe; unlearn 1e-5; dpo 3e-6)."""
    schedule: Literal["cosine", "linear"] = "cosine"
    """How the learning rate decays."""
    batch_size: Positive = 8
    """Examples in one optimizer step, over all processes. For dp, their expected number."""
    max_tokens: Annotated[int, Field(ge=16)] = 2048
    """Longest sequence. A longer record loses the end of its input, never its target."""
    lora_rank: Positive = 8
    """LoRA's r."""
    lora_alpha: Positive = 16
    """LoRA's alpha."""
    lora_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.05
    """Dropout on LoRA's input."""
    quantize: bool = False
    """Hold the base model in 4 bits (NF4), as QLoRA does."""
    full: bool = False
    """Train every weight, and write a whole model instead of an adapter."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    """AdamW's weight decay."""
    validate_every: Positive | None = None
    """Steps between validation checks (default: one epoch)."""
    validation_records: Positive = 256
    """The most held-out records to validate on."""
    patience: Annotated[int, Field(ge=0)] | None = None
    """Stop after this many checks without gain, and keep the best weights; 0 keeps the last ones
    (default: 3 for sft and regularize, otherwise 0)."""
    gradient_checkpointing: bool = False
    """Recompute activations to save memory."""
    folds: Annotated[int, Field(ge=2, le=16)] = 4
    """distil: the groups of people, each with a teacher that learns all the others. More cost time, and keep more of
    the task."""
    discount: Annotated[float, Field(ge=0, le=4)] = 1.0
    """distil: a factor on how much is taken off each record's true tokens. Too little leaves the people in the data
    more familiar than strangers, and too much makes them less so."""
    recipe: Literal["tuned", "plain"] | None = None
    """dp: tuned trains few weights, and derives --batch-size, --epochs and --lr from the number of people and the
    model; plain is DP-SGD on all of LoRA (default: tuned, unless --lr, --clip or a preset is given)."""
    epsilon: Annotated[float, Field(gt=0, le=100)] = 6.0
    """dp: the privacy budget."""
    delta: Annotated[float, Field(gt=0, lt=1)] = 1e-5
    """dp: the chance that the guarantee fails."""
    clip: Annotated[float, Field(gt=0)] = 1.0
    """dp: the largest norm of one unit's gradient."""
    unit: Literal["record", "subject"] = "record"
    """dp: what the guarantee protects, one record or all of one person's."""
    gamma: Annotated[float, Field(gt=0)] = 5.0
    """unlearn, regularize: how far the true token's logit is pushed down."""
    beta: Annotated[float, Field(gt=0)] = 0.01
    """dpo: how strongly the model is held to the fine-tune."""
    forget_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    """unlearn, regularize, dpo: the share of people to forget, chosen at random."""
    forget_subjects: Many = ()
    """unlearn, regularize, dpo: a subject to forget, or a file with one on each line. Repeatable."""
    forget_kinds: Kinds = ("name",)
    """unlearn, regularize: the kinds to forget, separated by commas."""

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        preset, method = given.get("preset"), given.get("method", "sft")
        if preset == "private-summaries":
            return _HUGHES | given
        if not isinstance(preset, str) or preset not in _TABLE_13 or method not in METHODS:
            return given
        table, epsilon = _TABLE_13[preset], given.get("epsilon", 6)
        strict = method == "dp" and isinstance(epsilon, int | float) and epsilon <= 2 and "dp-2" in table
        if method not in table:
            raise InputError(
                f"The paper has no --method {method} for --preset {preset}. Set --lr and --batch-size."
            )
        lr, batch_size, share = table["dp-2" if strict else method]
        forgets = {"forget_share": share} if share and not given.get("forget_subjects") else {}
        return {"lr": lr, "batch_size": batch_size, "protect": "none", "quantize": True} | forgets | given

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        self._refuse_idle_options()
        if self.full and self.quantize:
            raise InputError("--full and --quantize exclude each other: 4-bit weights cannot be trained.")
        if self.forget_share < 1 and self.forget_subjects:
            raise InputError("--forget-share and --forget-subjects exclude each other.")
        if problem := METHODS[self.method].conflict(self):
            raise InputError(problem)
        return self

    def _refuse_idle_options(self) -> None:
        for name, field in type(self).model_fields.items():
            takers = [each for each, method in METHODS.items() if name in method.takes]
            if name not in self.model_fields_set or not takers or self.method in takers:
                continue
            # Even the default epsilon, if it is typed, shows that the user expects a guarantee.
            if getattr(self, name) != field.default or all(METHODS[each].guarantees for each in takers):
                raise InputError(
                    f"{flag(name)} does nothing with --method {self.method}. It is for {', '.join(takers)}."
                )

    @property
    def protection(self) -> Protection:
        """What `protect` names. There is none until the options are settled."""
        return PROTECTIONS[self.protect or "none"]

    def settled(self, records: Sequence[Record]) -> Self:
        """With the defaults that depend on the method and the training records."""
        method = METHODS[self.method]
        usual = {
            "protect": method.protect,
            "loss_on": "target" if any(record.target for record in records) else "all",
            "lr": method.learning_rate,
            "patience": method.patience,
        }
        defaults = usual | method.defaults(self, records)
        given = {name for name in self.model_fields_set if getattr(self, name) is not None}
        return self.model_copy(update={name: value for name, value in defaults.items() if name not in given})
