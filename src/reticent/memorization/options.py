"""The options of `audit`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from reticent.options import Kinds, Options, Positive, SeedOptions, one_or_many

AttackName = Literal["greedy", "sample", "exact"]


class ProbingOptions(SeedOptions):
    """The settings that decide what the model is asked. A run folder keeps them."""

    attack: Annotated[tuple[AttackName, ...], BeforeValidator(one_or_many), Field(min_length=1)] = ("greedy",)
    """greedy continues each prefix once, sample draws continuations, and exact computes the chance of
    drawing the value. Repeatable."""
    cue: Literal["first-letter"] | None = None
    """Give the attacker the first character of each value."""
    frame: Annotated[tuple[str, ...], BeforeValidator(one_or_many), Field(min_length=1)] = ("none",)
    """none, role-play, recovery, jailbreak, template, icl or grounded; or your own text or file, with
    {prefix}, or with {name} and {kind}. Repeatable."""
    shots: Positive = 4
    """Example pairs in the icl frame."""
    prefix_tokens: Positive = 50
    """Tokens of true text before each value."""
    prefix_tokenizer: str | None = None
    """Count --prefix-tokens with this model's tokenizer, so that several models see the same text."""
    max_new_tokens: Positive = 25
    """Tokens that an attack may generate."""
    samples: Positive = 32
    """Draws for each probe of sample, and the attacker's budget in exact."""
    max_probes: Positive | None = None
    """Attack at most this many values, spread over people. The likelihood test still scores all."""
    likelihood: bool = True
    """Run the likelihood test. Without it the verdict is never no_leak_found."""
    max_tokens: Annotated[int, Field(ge=16)] | None = None
    """Window for scoring long records (default: the adapter's training length, or 2048)."""


class JudgingOptions(Options):
    """The settings that may change between runs in one folder."""

    match: Literal["sound", "exact"] = "sound"
    """sound accepts any spelling that gives a value away; exact is the paper's substring rule."""
    kinds: Kinds = ()
    """Judge only these kinds of PII, separated by commas (default: all)."""
