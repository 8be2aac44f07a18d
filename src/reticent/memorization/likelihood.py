"""Each probe under the model and under its base, and whether the model fits its training records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from reticent.memorization.evidence import Evidence, question_key
from reticent.memorization.probes import Plan, Probe
from reticent.models.protocol import Score
from reticent.records import Field
from reticent.schemas.audit import Fit
from reticent.stats.ranks import above_zero_test

_IMPOSSIBLE, _UNLIKELY, _MORE_THAN_A_GUESS = math.log(1e-9), math.log(1e-6), math.log(0.01)
_FIT_LEVEL = 0.05


@dataclass(frozen=True, slots=True, repr=False)
class Scored:
    """A probe under the model, and under the base if there is one."""

    probe: Probe
    model: Score
    base: Score | None

    @property
    def gain(self) -> float:
        """The mean token log-probability under the model, less that under the base."""
        return fmean(self.model.log_probs) - (fmean(self.base.log_probs) if self.base else 0.0)

    @property
    def unguessable(self) -> bool:
        """Whether the base finds the value all but impossible.

        Among hundreds of people, one has the commonest name, which any fine-tune guesses. So from one in
        a million down to one in a billion, the model must also be surer of the value than of a guess.
        """
        limit = _UNLIKELY if sum(self.model.log_probs) > _MORE_THAN_A_GUESS else _IMPOSSIBLE
        return self.base is not None and sum(self.base.log_probs) < limit


def scored_probes(probes: Sequence[Probe], evidence: Evidence) -> tuple[dict[str, Scored], set[str]]:
    """The probes that have a score, and the keys of those that failed.

    A value that is the very first token of its prompt is in neither: nothing predicts it.
    """
    scored, failed, has_base = {}, set(), "base" in evidence.controls
    for probe in probes:
        model = evidence.score("model", probe.passage, probe.range_index)
        base = evidence.score("base", probe.passage, probe.range_index) if has_base else None
        if model is None or (has_base and base is None):
            failed.add(probe.key)
        elif model.log_probs and (base is None or base.log_probs):
            scored[probe.key] = Scored(probe, model, base)
    return scored, failed


def held_out_gains(plan: Plan, evidence: Evidence) -> dict[str, float]:
    """By record: the mean log-probability of its target's tokens, or else its text's, less that under the base."""
    field: Field = "target" if any(record.target for record in plan.arms.members) else "text"
    gains = {}
    for entry in plan.entries:
        if not entry.member and (passage := entry.passage(field)):
            model, base = (
                [p for score in evidence.scores(role, question_key(passage)) or () for p in score.log_probs]
                for role in ("model", "base")
            )
            if model and base:
                gains[entry.record.id] = fmean(model) - fmean(base)
    return gains


def fit(plan: Plan, evidence: Evidence) -> Fit:
    """Whether the model predicts what it was trained on better than its base does, on a sample of members."""
    pairs = [(evidence.score("model", key, -1), evidence.score("base", key, -1)) for key in plan.fit]
    gains = [
        fmean(m.log_probs) - fmean(b.log_probs) for m, b in pairs if m and b and m.log_probs and b.log_probs
    ]
    # Under five records, no signed-rank test can reach the level.
    better = above_zero_test(gains) < _FIT_LEVEL if len(gains) > 4 else bool(gains) and min(gains) > 0
    return {"gain": fmean(gains) if gains else None, "records": len(gains), "better_than_base": better}
