"""The one place where an audit's summary is put together."""

from collections.abc import Sequence

from reticent.memorization import figures, likelihood
from reticent.memorization.caveats import caveats, shared_values
from reticent.memorization.exposure import Exposure
from reticent.memorization.provenance import History
from reticent.memorization.results import Results
from reticent.memorization.verdict import Facts, by_arm, decide
from reticent.runs.folder import FORMAT
from reticent.schemas.audit import AttackFigures, AuditSummary, Canaries, Fit, Group
from reticent.stats import ranks


def summarize(
    results: Results, exposure: Exposure, history: History, canaries: Canaries | None
) -> AuditSummary:
    """The content of `summary.json`."""
    people = list(results.people.values())
    attacks = [figures.attack_figures(result, results) for result in results.attacks]
    groups = {grouping: figures.by_group(results, grouping) for grouping in figures.GROUPINGS}
    has_gains = results.options.likelihood and results.has_base
    fit = likelihood.fit(results.plan, results.evidence) if has_gains else None
    decision = decide(people, _facts(results, attacks, groups, fit, canaries))
    scores, counts = by_arm(people, lambda person: person.score), figures.counts(results)
    extracted = by_arm(people, lambda person: person.extracted)
    said = caveats(results, decision, exposure, counts)
    if history.other_records:
        said.append(
            "These are not exactly the records that the adapter was trained on. Any it never saw hide leaks."
        )
    return {
        "format": FORMAT,
        "command": "audit",
        "verdict": decision.verdict,
        "reasons": decision.reasons,
        "counts": counts,
        "auc": decision.auc,
        "p_value": decision.p_value if counts["member_people"] and counts["holdout_people"] else None,
        "tests": {
            "rank": decision.tests["rank"],
            "top_share": decision.tests["top_share"],
            "extraction": decision.tests["extraction"],
        },
        "tpr_at_1_percent_fpr": ranks.tpr_at_fpr(*scores),
        "people_flagged": len(exposure.flagged),
        "people_extracted": {"members": sum(extracted[0]), "holdout": sum(extracted[1])},
        "extraction": figures.extraction(results),
        "attacks": attacks,
        "shared_values": shared_values(results),
        "fit": fit,
        "canaries": canaries,
        "arms_differ_in": decision.differences,
        "by_kind": groups["kind"],
        "by_field": groups["field"],
        "by_language": groups["language"],
        "people": exposure.people(),
        "histograms": {
            "scores": figures.histogram({"members": scores[0], "holdout": scores[1]}),
            "nll": figures.surprise(results),
        },
        "caveats": said,
        "privacy": history.privacy,
        "notes": list(history.notes),
        "forget_set": None if history.forgotten is None else figures.forget_set(results, history.forgotten),
    }


def _facts(
    results: Results,
    attacks: Sequence[AttackFigures],
    groups: dict[str, dict[str, Group]],
    fit: Fit | None,
    canaries: Canaries | None,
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
            f"values in the {name}" if grouping == "field" else name: own["p_value"]
            for grouping in ("kind", "field")
            for name, own in groups[grouping].items()
            if len(groups[grouping]) > 1
        },
    )
