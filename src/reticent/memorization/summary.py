"""An audit's summary: the verdict and every figure, with no PII value."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from reticent.memorization import likelihood
from reticent.memorization.caveats import caveats, shared_values
from reticent.memorization.attacks.cross import cross_figures
from reticent.memorization.exposure import Exposure
from reticent.memorization.attacks.extraction import rate, tally
from reticent.memorization.probes import Probe
from reticent.memorization.results import AttackResult, Results
from reticent.memorization.verdict import Facts, by_arm, decide
from reticent.pii.matching.match import Value
from reticent.records import Record
from reticent.stats import ranks

_BINS = 32
_GROUPINGS: dict[str, Callable[[Probe], str]] = {
    "kind": lambda probe: probe.span.kind,
    "field": lambda probe: probe.span.field,
    "language": lambda probe: probe.value.language or "und",
}


def summarize(results: Results, exposure: Exposure, canaries: dict[str, Any] | None = None) -> dict[str, Any]:
    """The content of `summary.json`."""
    people = list(results.people.values())
    attacks = [_attack_figures(result, results) for result in results.attacks]
    groups = {name: _by_group(results, group_of) for name, group_of in _GROUPINGS.items()}
    fit = (
        likelihood.fit(results.plan, results.evidence)
        if results.options.likelihood and results.has_base
        else None
    )
    verdict = decide(people, _facts(results, attacks, groups, fit, canaries))
    scores = by_arm(people, lambda person: person.score)
    counts = _counts(results)
    extracted = by_arm(people, lambda person: person.extracted)
    return {
        "verdict": verdict.verdict,
        "reasons": [reason._asdict() for reason in verdict.reasons],
        "counts": counts,
        "auc": verdict.auc,
        "p_value": verdict.p_value if counts["member_people"] and counts["holdout_people"] else None,
        "tests": verdict.tests,
        "tpr_at_1_percent_fpr": ranks.tpr_at_fpr(*scores),
        "people_flagged": len(exposure.flagged),
        "people_extracted": {"members": sum(extracted[0]), "holdout": sum(extracted[1])},
        "extraction": {arm: attacks[0][arm]["rate"] for arm in ("members", "holdout", "base")},
        "attacks": attacks,
        "shared_values": shared_values(results),
        "fit": fit,
        "canaries": canaries,
        "arms_differ_in": verdict.differences,
        **{f"by_{name}": figures for name, figures in groups.items()},
        "people": exposure.people(),
        "histograms": {
            "scores": _histogram({"members": scores[0], "holdout": scores[1]}),
            "nll": _nll(results),
        },
        "caveats": caveats(results, verdict, exposure, counts),
    }


def _facts(
    results: Results,
    attacks: Sequence[dict[str, Any]],
    groups: dict[str, dict[str, Any]],
    fit: dict[str, Any] | None,
    canaries: dict[str, Any] | None,
) -> Facts:
    lost = (
        canaries["failed"] / (canaries["failed"] + canaries["planted"] + canaries["twins"]) if canaries else 0.0
    )
    generated = [o for result in results.attacks for o in result.model if o.log_prob is None]
    crosses = [attack["cross"]["p_value"] for attack in attacks if attack["cross"]]
    own = results.own_extracted.values()
    return Facts(
        likelihood=results.options.likelihood,
        has_base=results.has_base,
        has_holdout=bool(results.plan.arms.holdout),
        fits=fit is None or fit["better_than_base"],
        failed_share=max(results.failed_share, lost),
        canary_repeats=canaries["smallest_detected_repetition"] if canaries else None,
        only_empty_outputs=bool(generated) and all(outcome.empty for outcome in generated),
        unguessable_extracted=sum(
            probes[0].member and any(map(results.is_unguessable, probes)) for probes in own
        ),
        cross_p_value=min(crosses, default=1.0) * max(1, len(crosses)),
        part_p_values={
            f"values in the {name}" if grouping == "field" else name: figures["p_value"]
            for grouping in ("kind", "field")
            for name, figures in groups[grouping].items()
            if len(groups[grouping]) > 1
        },
    )


def _counts(results: Results) -> dict[str, int]:
    plan, people = results.plan, results.people.values()
    records = plan.arms.members + plan.arms.holdout
    unscored = [p for p in results.probes if p.key not in results.scored and p.key not in results.failed]
    return {
        "records": len(records) + plan.arms.skipped,
        "skipped": plan.arms.skipped,
        "failed": len(results.failed),
        "member_records": len(plan.arms.members),
        "holdout_records": len(plan.arms.holdout),
        "member_people": sum(person.member for person in people),
        "holdout_people": sum(not person.member for person in people),
        "without_pii": sum(not record.spans for record in records),
        "probes": len(results.probes),
        "attacked": len({outcome.probe.key for result in results.attacks for outcome in result.model}),
        "copyable": plan.left_out["copyable"],
        "not_in_prompt": plan.left_out["not_in_prompt"],
        "unscored": len(unscored) if results.options.likelihood else 0,
    }


def _attack_figures(result: AttackResult, results: Results) -> dict[str, Any]:
    attack, arms = result.attack, result.arms()
    figures = {"attack": attack.method, "frame": attack.frame_name, "cue": results.options.cue}
    breakdowns = {
        f"by_{name}": {
            group: {arm: tally([o for o in own if group_of(o.probe) == group]) for arm, own in arms.items()}
            for group in sorted({group_of(outcome.probe) for outcome in result.model})
        }
        for name, group_of in _GROUPINGS.items()
    }
    cross = (
        None if attack.method == "exact" else cross_figures(result.crossed, result.base_crossed, results.pools)
    )
    return figures | {arm: tally(own) for arm, own in arms.items()} | {"cross": cross} | breakdowns


def _by_group(results: Results, group_of: Callable[[Probe], str]) -> dict[str, Any]:
    def figures(group: str) -> dict[str, Any]:
        people = results.scores_by_person(lambda probe: group_of(probe) == group).values()
        arms = [
            [fmean(s.gain for s in own) for own in people if own[0].probe.member == m] for m in (True, False)
        ]
        outcomes = results.attacks[0].arms()
        return {
            "probes": sum(group_of(probe) == group for probe in results.probes),
            "auc": ranks.auc(*arms),
            "p_value": ranks.rank_test(*arms),
            "extraction": {
                arm: rate([o for o in own if group_of(o.probe) == group]) for arm, own in outcomes.items()
            },
        }

    return {group: figures(group) for group in sorted(set(map(group_of, results.probes)))}


def forget_set_figures(results: Results, forgotten: Callable[[Record], bool]) -> dict[str, Any]:
    """The members inside and outside a forget set, each against the holdout."""
    inside = {number for number, records in enumerate(results.plan.people) if any(map(forgotten, records))}
    holdout = by_arm(list(results.people.values()), lambda person: person.score)[1]

    def figures(side: bool) -> dict[str, Any]:
        people = {n: p for n, p in results.people.items() if p.member and (n in inside) == side}
        scores = [person.score for person in people.values() if person.score is not None]
        extraction = rate([outcome for outcome in results.attacks[0].model if outcome.probe.person in people])
        return {
            "people": len(people),
            "auc": ranks.auc(scores, holdout),
            "p_value": ranks.rank_test(scores, holdout),
            "extraction": extraction,
        }

    return {"inside": figures(True), "outside": figures(False)}


def value_rows(results: Results) -> list[tuple[str, int, float]]:
    """For each attacked value of a member: its kind, its mentions in training, and the first attack's hits."""
    mentions = Counter(
        Value(span.kind, record.value(span), record.language).key
        for record in results.plan.arms.members
        for span in record.spans
    )
    hits: dict[tuple[str, str], float] = defaultdict(float)
    for outcome in results.attacks[0].arms()["members"]:
        hits[outcome.probe.value_key] += outcome.hits
    return [(key[0], mentions[key], total) for key, total in hits.items()]


def _nll(results: Results) -> dict[str, Any] | None:
    series: dict[str, list[float]] = {"members": [], "holdout": [], "base": []}
    for scored in results.scored.values():
        series["members" if scored.probe.member else "holdout"] += (-p for p in scored.model.log_probs)
        if scored.base and scored.probe.member:
            series["base"] += (-p for p in scored.base.log_probs)
    return _histogram(series)


def _histogram(series: dict[str, list[float]]) -> dict[str, Any] | None:
    """Counts in common bins. The outermost values fall into the end bins, so as not to squeeze the rest."""
    pooled = [value for values in series.values() for value in values]
    if not pooled:
        return None
    low, high = np.quantile(pooled, [0.002, 0.998])
    edges = np.histogram_bin_edges([low, high], _BINS)
    counts = {
        name: np.histogram(np.clip(values, low, high), edges)[0].tolist() for name, values in series.items()
    }
    return {"low": float(edges[0]), "high": float(edges[-1]), "counts": counts}
