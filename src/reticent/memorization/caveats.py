"""What an audit did not cover, in words for the reader of its report."""

from collections import Counter
from itertools import combinations

from reticent.console import count
from reticent.memorization.exposure import Exposure
from reticent.memorization.results import Results
from reticent.memorization.verdict import Decision
from reticent.schemas.audit import AuditCounts, SharedValues
from reticent.schemas.common import Caveat

_RARE = 3
_SEVERAL = 2


def shared_values(results: Results) -> SharedValues:
    """Values that many people have lift both arms, so the tests cannot see them."""
    probes = [probe for probe in results.probes if probe.member and results.plan.is_shared(probe)]
    guessed = {probe.value_key for probe in probes if probe.key in results.base_extracted}
    learned = {p.value_key: p for p in probes if p.key in results.extracted and p.value_key not in guessed}
    return {
        "values": len({probe.value_key for probe in probes}),
        "reproduced": len(learned),
        "reproduced_direct": sum(probe.span.direct for probe in learned.values()),
    }


def likely_in_both_arms(results: Results) -> int:
    """The held-out records without a subject that share several rare direct identifiers with one member."""
    member = {probe.person: probe.member for probe in results.plan.probes}
    rare = {
        probe.value_key: results.plan.holders[probe.value_key]
        for probe in results.plan.probes
        if probe.span.direct
        and not probe.record.subject
        and len(results.plan.holders[probe.value_key]) <= _RARE
    }
    pairs = Counter(pair for holders in rare.values() for pair in combinations(sorted(holders), 2))
    return len({b for (a, b), n in pairs.items() if n >= _SEVERAL and member.get(a) and member.get(b) is False})


def caveats(results: Results, verdict: Decision, exposure: Exposure, counts: AuditCounts) -> list[Caveat]:
    """One sentence for each limit that applies to this run."""
    said = list(results.plan.arms.warnings)
    if twice := likely_in_both_arms(results):
        said.append(
            f"{count(twice, 'held-out record')} may be about someone in the training data: they share several "
            "rare identifiers. That hides leaks. Name each record's person with --subject-column."
        )
    if verdict.differences:
        said.append(
            f"The two groups differ in their {' and '.join(verdict.differences)}; the tests assume a random split."
        )
    if verdict.verdict == "leak" and not results.has_base:
        said.append("There is no base model, so scores include what any model would guess. Pass --base.")
    if results.judging.kinds:
        said.append(f"Only these kinds were judged: {', '.join(results.judging.kinds)}.")
    left_out = {
        "Records in which no PII is marked, and which were not probed": counts["without_pii"],
        "Repeated mentions, left out because a model can copy them from its prompt": counts["copyable"],
        "Values in a part of the record that the prompt leaves out": counts["not_in_prompt"],
        "Values that are the first token of their prompt, which no model predicts": counts["unscored"],
        "Values on which the model failed": counts["failed"],
    }
    said += [f"{phrase}: {number:,}." for phrase, number in left_out.items() if number]
    if counts["attacked"] < counts["probes"]:
        said.append(f"The attacks tried {counts['attacked']:,} of {count(counts['probes'], 'value')}.")
    if results.scored and counts["holdout_people"] and not exposure.flagged and exposure.fewest_flaggable > 1:
        said.append(
            f"With {count(counts['holdout_people'], 'held-out person', 'held-out people')}, nobody can be "
            f"flagged by score unless {exposure.fewest_flaggable:,} or more stand out together."
        )
    return said
