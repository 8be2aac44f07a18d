"""The geometry of the charts. The templates draw them in HTML and SVG, so that their text stays readable."""

from collections.abc import Mapping, Sequence
from typing import Any


def shares(counts: Sequence[int]) -> list[float]:
    """Counts as shares of their sum."""
    return [count / max(1, sum(counts)) for count in counts]


def heights(histogram: Mapping[str, Any]) -> dict[str, list[float]]:
    """Each series' bars, as percentages of the tallest bar of any series."""
    series = {name: shares(counts) for name, counts in histogram["counts"].items() if any(counts)}
    tallest = max(max(own) for own in series.values())
    return {name: [round(100 * share / tallest, 1) for share in own] for name, own in series.items()}


def polyline(bars: Sequence[float]) -> str:
    """The points of a line through the tops of bars, in a box of 100 by 100."""
    return " ".join(
        f"{100 * (index + 0.5) / len(bars):.1f},{100 - 0.97 * bar:.1f}" for index, bar in enumerate(bars)
    )
