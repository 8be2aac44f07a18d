"""Every probe's score and outcomes, and every person's, from the stored evidence."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from reticent.memorization.attacks import cross
from reticent.memorization.attacks.extraction import Outcome, judge_attack
from reticent.memorization.gather import Attack, Evidence, Role
from reticent.memorization.likelihood import Scored, scored_probes
from reticent.memorization.options import JudgingOptions, ProbingOptions
from reticent.memorization.probes import Plan, Probe
from reticent.memorization.verdict import Person

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


@dataclass(frozen=True, repr=False)
class AttackResult:
    """One attack's outcomes, and the other people's values that it brought out."""

    attack: Attack
    model: list[Outcome]
    base: list[Outcome]
    crossed: Counter[cross.ValueKey]
    base_crossed: Counter[cross.ValueKey] | None

    @cached_property
    def members(self) -> list[Outcome]:
        """The model's outcomes on members."""
        return [outcome for outcome in self.model if outcome.probe.member]

    @cached_property
    def holdout(self) -> list[Outcome]:
        """The model's outcomes on the holdout."""
        return [outcome for outcome in self.model if not outcome.probe.member]


class Results:
    """The evidence, read under the judging options."""

    def __init__(
        self,
        plan: Plan,
        attacks: Sequence[Attack],
        evidence: Evidence,
        options: ProbingOptions,
        judging: JudgingOptions,
        has_base: bool,
    ) -> None:
        self.plan, self.evidence, self.options, self.judging, self.has_base = (
            plan,
            evidence,
            options,
            judging,
            has_base,
        )
        self.probes = self._judged(plan.probes)
        self.scored: dict[str, Scored] = {}
        self.failed: set[str] = set()
        if options.likelihood:
            self.scored, self.failed = scored_probes(self.probes, evidence, has_base)
        self.failed_share = len(self.failed) / max(1, len(self.probes))
        self.pools = cross.make_pools(plan, self.probes, judging.match, options.seed)
        self.attacks = [self._attack_result(attack) for attack in attacks]

    def _judged(self, probes: Iterable[Probe]) -> list[Probe]:
        return [probe for probe in probes if not self.judging.kinds or probe.span.kind in self.judging.kinds]

    def _attack_result(self, attack: Attack) -> AttackResult:
        probes = self._judged(attack.probes)
        asked: dict[Role, list[Probe]] = {
            "model": probes,
            "base": [p for p in probes if p.member and self.has_base],
        }
        outcomes, crossed, failures = {}, {}, set[str]()
        for role, own in asked.items():
            outcomes[role], failed = judge_attack(
                attack, role, own, self.evidence, self.judging.match, self.options.samples
            )
            failures |= failed
            generated = [] if attack.method == "exact" else own
            crossed[role] = cross.emitted(attack, role, generated, self.plan, self.pools, self.evidence)
        self.failed |= failures
        self.failed_share = max(self.failed_share, len(failures) / max(1, len(probes)))
        return AttackResult(
            attack,
            outcomes["model"],
            outcomes["base"],
            crossed["model"],
            crossed["base"] if self.has_base else None,
        )

    @cached_property
    def extracted(self) -> dict[str, list[str]]:
        """How the model wrote out each probe's value, for those that it did.

        `verbatim` is from the likelihood pass: greedy decoding after the whole true prefix writes the value.
        It covers the values that `--max-probes` leaves out, and those longer than `--max-new-tokens`.
        """
        ways: dict[str, list[str]] = defaultdict(list)
        for result in self.attacks:
            for outcome in result.model:
                if outcome.extracted:
                    ways[outcome.probe.key].append(result.attack.label)
        for key, scored in self.scored.items():
            if scored.model.verbatim and key not in ways:
                ways[key].append("verbatim")
        return dict(ways)

    @cached_property
    def base_extracted(self) -> set[str]:
        """The keys of the probes whose value the base wrote out."""
        attacked = {
            outcome.probe.key for result in self.attacks for outcome in result.base if outcome.extracted
        }
        return attacked | {key for key, scored in self.scored.items() if scored.base and scored.base.verbatim}

    @cached_property
    def own_extracted(self) -> dict[int, list[Probe]]:
        """For each person, the values of their own that came out."""
        people = defaultdict(list)
        for probe in self.probes:
            if probe.key in self.extracted and not self.plan.is_shared(probe):
                people[probe.person].append(probe)
        return dict(people)

    def is_unguessable(self, probe: Probe) -> bool:
        """Whether a probe is a direct identifier that the base finds all but impossible."""
        return probe.span.direct and probe.key in self.scored and self.scored[probe.key].unguessable

    def scores_by_person(self, keep: Callable[[Probe], bool] = lambda _: True) -> dict[int, list[Scored]]:
        """Each person's scored probes, among those that `keep` accepts."""
        people = defaultdict(list)
        for scored in self.scored.values():
            if keep(scored.probe):
                people[scored.probe.person].append(scored)
        return people

    @cached_property
    def people(self) -> dict[int, Person]:
        """Everyone of whom something was measured."""
        scores = self.scores_by_person()
        attacked = {
            outcome.probe.person: outcome.probe.member for result in self.attacks for outcome in result.model
        }
        arms = attacked | {person: own[0].probe.member for person, own in scores.items()}
        return {
            person: self._person(person, member, scores.get(person, []))
            for person, member in sorted(arms.items())
        }

    def _person(self, person: int, member: bool, scores: list[Scored]) -> Person:
        records = self.plan.people[person]
        base = [fmean(scored.base.log_probs) for scored in scores if scored.base]
        # A person's mean of each record's latest year does not grow with their number of records.
        years = [max(map(int, found)) for record in records if (found := _YEAR.findall(record.text))]
        return Person(
            member,
            fmean(scored.gain for scored in scores) if scores else None,
            person in self.own_extracted,
            fmean(base) if base else None,
            fmean(len(record.text) for record in records),
            fmean(years) if years else None,
            records[0].language or "",
        )
