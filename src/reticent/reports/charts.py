"""The geometry of the charts. The templates draw them in HTML and SVG, so that their text stays readable."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypedDict

from reticent.schemas.audit import Histogram, SignalFigures
from reticent.schemas.common import Estimate

Point = dict[str, Any]
"""Positions by name, which a template reads."""


class Plot(TypedDict):
    """The ends of both axes, and the points between them."""

    left: float
    right: float
    bottom: float
    top: float
    points: list[Point]


class Curve(NamedTuple):
    """An ROC curve on two logarithmic axes, in a box of 100 by 100."""

    points: str
    ticks: list[tuple[float, str]]


def log_roc(signal: SignalFigures) -> Curve:
    """The axes start at the power of ten below one held-out person, since no smaller rate can be measured."""
    decades = max(1, math.ceil(math.log10(signal["people"]["holdout"])))

    def place(rate: float) -> float:
        return 100 * max(0.0, 1 + math.log10(max(rate, 1e-12)) / decades)

    points = " ".join(f"{place(false):.1f},{100 - place(true):.1f}" for false, true in signal["roc"])
    return Curve(points, [(100 * n / decades, f"{100 * 10.0 ** (n - decades):g}%") for n in range(decades + 1)])


def shares(counts: Sequence[int]) -> list[float]:
    """Counts as shares of their sum."""
    return [count / max(1, sum(counts)) for count in counts]


def heights(histogram: Histogram) -> dict[str, list[float]]:
    """Each series' bars, as percentages of the tallest bar of any series."""
    series = {name: shares(counts) for name, counts in histogram["counts"].items() if any(counts)}
    tallest = max(max(own) for own in series.values())
    return {name: [round(100 * share / tallest, 1) for share in own] for name, own in series.items()}


def polyline(bars: Sequence[float]) -> str:
    """The points of a line through the tops of bars, in a box of 100 by 100."""
    return " ".join(
        f"{100 * (index + 0.5) / len(bars):.1f},{100 - 0.97 * bar:.1f}" for index, bar in enumerate(bars)
    )


def pieces(text: str, spans: Sequence[Sequence[Any]]) -> Iterator[tuple[str, str, str]]:
    """A text as (piece, kind, origin), from (start, end, kind, origin). An unmarked piece has no kind."""
    read = 0
    for start, end, kind, origin in sorted(map(tuple, spans)):
        if end > read:
            yield text[read:start], "", ""
            yield text[max(read, start) : end], kind, origin
            read = end
    yield text[read:], "", ""


def scatter(points: Sequence[tuple[Estimate, Estimate, str]]) -> Plot:
    """Percent positions for (x estimate, y estimate, verdict), and the ends of both axes.

    A point that would cover another is `aside` by so many widths.
    """

    def ends(estimate: Estimate) -> list[float]:
        value = estimate["value"] or 0.0
        return [value if end is None else end for end in (estimate["low"], value, estimate["high"])]

    placed: list[Point] = [{"verdict": verdict} for *_, verdict in points]
    limits = []
    for axis, estimates in (("x", [x for x, _, _ in points]), ("y", [y for _, y, _ in points])):
        values = [value for estimate in estimates for value in ends(estimate)]
        low, high = math.floor(20 * min(values)) / 20, math.ceil(20 * max(values)) / 20
        low, high = (low, high) if high > low else (max(0.0, low - 0.05), max(0.05, high))
        limits += [low, high]
        for point, estimate in zip(placed, estimates, strict=True):
            positions = (round(100 * (value - low) / (high - low), 1) for value in ends(estimate))
            point.update(zip((f"{axis}_low", axis, f"{axis}_high"), positions, strict=True))
    for number, point in enumerate(placed):
        near = (p for p in placed[:number] if abs(p["x"] - point["x"]) < 3 and abs(p["y"] - point["y"]) < 8)
        taken = {abs(other["aside"]) for other in near}
        point["aside"] = min(set(range(len(taken) + 1)) - taken) * (-1 if point["x"] > 50 else 1)
    return {"left": limits[0], "right": limits[1], "bottom": limits[2], "top": limits[3], "points": placed}
