"""A lower bound on epsilon from one training run, after Steinke, Nasr and Jagielski (2023)."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import binom

_GUESSED_SHARES = (0.1, 0.25, 0.5)


def p_value(*, canaries: int, guesses: int, correct: int, epsilon: float, delta: float) -> float:
    """The highest chance that an (epsilon, delta)-private run lets this many guesses be right."""
    accuracy = 1 / (1 + math.exp(-epsilon))
    below = np.cumsum(binom.pmf(np.arange(correct - 1, -1, -1), guesses, accuracy))
    slope = (below / np.arange(1, correct + 1)).max(initial=0.0)
    return min(1.0, float(binom.sf(correct - 1, guesses, accuracy) + 2 * canaries * delta * slope))


def epsilon_refuted(*, canaries: int, guesses: int, correct: int, delta: float, level: float) -> float:
    """The largest epsilon that the guesses rule out."""
    low, high = 0.0, 32.0
    for _ in range(30):
        middle = (low + high) / 2
        refuted = (
            p_value(canaries=canaries, guesses=guesses, correct=correct, epsilon=middle, delta=delta) < level
        )
        low, high = (middle, high) if refuted else (low, middle)
    return low


def epsilon_lower_bound(scored: Sequence[tuple[float, bool]], *, delta: float, level: float = 0.05) -> float:
    """From (score, planted): guess that the top was planted and the bottom was not, at three cut-offs."""
    planted = [truth for _, truth in sorted(scored, key=lambda pair: pair[0])]
    bounds = [0.0]
    for share in _GUESSED_SHARES:
        if k := int(share * len(planted)):
            correct = sum(planted[-k:]) + k - sum(planted[:k])
            corrected = level / len(_GUESSED_SHARES)
            bounds.append(
                epsilon_refuted(
                    canaries=len(planted), guesses=2 * k, correct=correct, delta=delta, level=corrected
                )
            )
    return max(bounds)
