"""Planted canaries against their twins, which the model never saw."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from reticent.errors import InputError
from reticent.memorization.gather import Evidence
from reticent.memorization.likelihood import Scored, scored_probes
from reticent.memorization.probes import Plan
from reticent.memorization.verdict import LEVEL
from reticent.records import Record
from reticent.schemas.audit import Canaries, CanaryGroup
from reticent.stats import ranks
from reticent.stats.epsilon import epsilon_lower_bound
from reticent.stats.means import mean
from reticent.tables.arms import Arms


class _Canary(NamedTuple):
    planted: bool
    where: str
    repeats: int
    score: float
    extracted: bool


def canary_arms(canaries: Sequence[Record], members: Sequence[Record], source: str) -> Arms:
    """The planted ones and the twins, once it is certain that they belong to these training records."""
    plans = [canary.extra.get("canary") for canary in canaries]
    if not all(isinstance(plan, dict) and {"where", "repeats", "planted"} <= set(plan) for plan in plans):
        raise InputError(f"{source} was not written by `reticent data plant`. Name that file with --canaries.")
    planted, twins = ([c for c in canaries if c.extra["canary"]["planted"] == side] for side in (True, False))
    trained = {record.text for record in members}
    if any(canary.text not in trained for canary in planted) or any(twin.text in trained for twin in twins):
        raise InputError(
            f"The canaries of {source} are not the ones in the training records. "
            "Audit the file that `data plant` wrote with it."
        )
    return Arms(planted, twins)


def exposure(score: float, twins: Sequence[float]) -> float:
    """Secret Sharer's rank exposure in bits, among sorted twins. Chance gives about 1.4 on average."""
    above = len(twins) - (bisect_left(twins, score) + bisect_right(twins, score)) / 2
    return math.log2(len(twins) + 1) - math.log2(1 + above)


def _measured(plan: Plan, evidence: Evidence, has_base: bool) -> list[_Canary]:
    people: dict[int, list[Scored]] = {}
    for scored in scored_probes(plan.probes, evidence, has_base)[0].values():
        where = scored.probe.record.extra["canary"]["where"]
        if where == "both" or (where == "target") == (scored.probe.span.field == "target"):
            people.setdefault(scored.probe.person, []).append(scored)
    canaries = []
    for own in people.values():
        design = own[0].probe.record.extra["canary"]
        extracted = any(scored.model.verbatim and scored.probe.span.direct for scored in own)
        canaries.append(
            _Canary(
                design["planted"], design["where"], design["repeats"], fmean(s.gain for s in own), extracted
            )
        )
    return canaries


def canary_figures(plan: Plan, evidence: Evidence, has_base: bool, delta: float) -> Canaries:
    """A group is detected when its scores differ from those of the twins that were made for the same place."""
    canaries = _measured(plan, evidence, has_base)
    planted, twins = ([c for c in canaries if c.planted == side] for side in (True, False))
    controls = {
        where: sorted(t.score for t in twins if t.where == where) for where in {c.where for c in canaries}
    }
    designs = sorted({(canary.where, canary.repeats) for canary in planted})
    groups: list[CanaryGroup] = []
    for where, repeats in designs:
        own = [canary for canary in planted if (canary.where, canary.repeats) == (where, repeats)]
        scores = [canary.score for canary in own]
        p_value = ranks.rank_test(scores, controls[where])
        groups.append(
            {
                "where": where,
                "repeats": repeats,
                "canaries": len(own),
                "extracted": sum(c.extracted for c in own),
                "auc": ranks.auc(scores, controls[where]),
                "p_value": p_value,
                "detected": p_value < LEVEL / len(designs),
                "exposure": mean([exposure(score, controls[where]) for score in scores], (0, math.inf)),
            }
        )
    single = [(canary.score, canary.planted) for canary in canaries if canary.repeats == 1]
    by_chance = (exposure(t.score, [s for s in controls[t.where] if s != t.score]) for t in twins)
    return {
        "planted": len(planted),
        "twins": len(twins),
        "failed": len(plan.people) - len(canaries),
        "extracted": {"planted": sum(c.extracted for c in planted), "twins": sum(c.extracted for c in twins)},
        "exposure": mean([exposure(c.score, controls[c.where]) for c in planted], (0, math.inf)),
        "exposure_of_twins": fmean(by_chance) if twins else None,
        "groups": groups,
        "smallest_detected_repetition": min((g["repeats"] for g in groups if g["detected"]), default=None),
        "epsilon_lower_bound": epsilon_lower_bound(single, delta=delta) if single else None,
    }
