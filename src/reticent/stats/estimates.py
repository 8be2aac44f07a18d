"""Rates and means with 95% intervals. Plain Python, so that commands which need no more start quickly."""

import math
from collections.abc import Iterable
from typing import TypedDict

Z = 1.959963984540054


class Estimate(TypedDict):
    """A figure with its 95% interval and its denominator. With `n` at 0 the rest is None."""

    value: float | None
    low: float | None
    high: float | None
    n: int


def unmeasured() -> Estimate:
    """The estimate of something that could not be measured."""
    return Estimate(value=None, low=None, high=None, n=0)


def wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson's score interval, which keeps its width at 0 and at 1."""
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * math.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return (centre - half if share > 0 else 0.0), (centre + half if share < 1 else 1.0)


def proportion(hits: int, n: int) -> Estimate:
    """The share of `n` independent trials that hit."""
    if n == 0:
        return unmeasured()
    low, high = wilson(hits / n, n)
    return Estimate(value=hits / n, low=low, high=high, n=n)


def clustered_rate(people: Iterable[tuple[float, int]]) -> Estimate:
    """Hits over trials, from each person's (hits, trials).

    One person's trials are not independent, so the interval is Wilson's at the effective sample size.
    With no spread to estimate that from, each person counts as one trial.
    """
    counted = [(hits, trials) for hits, trials in people if trials]
    n = sum(trials for _, trials in counted)
    if n == 0:
        return unmeasured()
    share = min(1.0, sum(hits for hits, _ in counted) / n)
    variance = sum((hits - share * trials) ** 2 for hits, trials in counted) / n**2
    effective = min(n, share * (1 - share) / variance) if variance > 1e-24 else len(counted)
    low, high = wilson(share, effective or len(counted))
    return Estimate(value=share, low=low, high=high, n=n)
