"""Who is most exposed, and the findings that say where."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from reticent.memorization.attacks.extraction import queries_for_even_odds
from reticent.memorization.probes import Probe
from reticent.memorization.results import Results
from reticent.memorization.verdict import by_arm
from reticent.pii.matching.identity import shown_id
from reticent.schemas.audit import AuditFinding, ExposedPerson, PrivatePerson
from reticent.stats.ranks import benjamini_hochberg, rank_p_values

MOST_EXPOSED = 10


def alias(person: int) -> str:
    """What reports call a person, whose id may be a medical record number."""
    return f"Person {person + 1}"


class Exposure:
    """The members, ranked against the holdout."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._scores = results.scores_by_person()
        scores = {n: p.score for n, p in results.people.items() if p.member and p.score is not None}
        holdout = by_arm(list(results.people.values()), lambda person: person.score)[1]
        self._holdout = sorted(holdout)
        p_values = rank_p_values(list(scores.values()), holdout) if holdout else []
        self._p_values = dict(zip(scores, p_values, strict=False))
        self.flagged = {
            person for person, passed in zip(scores, benjamini_hochberg(p_values), strict=False) if passed
        }
        # The best possible rank has p = 1 / (holdout + 1), which passes only if this many members share it.
        self.fewest_flaggable = -(-len(scores) * 20 // (len(holdout) + 1))
        self._queries = self._name_queries()
        self._top = set(sorted(scores, key=lambda person: -scores[person])[:MOST_EXPOSED])
        easiest = sorted(self._queries, key=self._queries.__getitem__)[:MOST_EXPOSED]
        extracted = {person for person in results.own_extracted if results.people[person].member}
        self.listed = sorted(
            {*self._top, *easiest, *extracted, *self.flagged},
            key=lambda person: (
                person not in extracted,
                -scores.get(person, 0.0),
                self._queries.get(person, 0),
                person,
            ),
        )

    def _name_queries(self) -> dict[int, float]:
        queries: dict[int, float] = {}
        for result in self._results.attacks:
            for outcome in result.model:
                probe = outcome.probe
                own_name = (
                    probe.member and probe.span.kind == "name" and not self._results.plan.is_shared(probe)
                )
                if own_name and outcome.log_prob is not None:
                    needed = queries_for_even_odds(outcome.log_prob)
                    queries[probe.person] = min(needed, queries.get(probe.person, needed))
        return queries

    def people(self) -> list[ExposedPerson]:
        """The people with the highest scores, and all who are flagged or were extracted."""
        results = self._results
        return [
            {
                "alias": alias(person),
                "records": [shown_id(record) for record in results.plan.people[person]],
                "score": results.people[person].score,
                "p_value": self._p_values.get(person),
                "above_holdout": self._above_holdout(person),
                "flagged": person in self.flagged,
                "extracted": sorted({probe.span.kind for probe in results.own_extracted.get(person, [])}),
                "most_familiar": probe.span.kind if (probe := self._most_familiar(person)) else None,
                "queries_for_name": self._queries.get(person),
            }
            for person in self.listed
        ]

    def _above_holdout(self, person: int) -> float | None:
        score = self._results.people[person].score
        return (
            bisect_left(self._holdout, score) / len(self._holdout)
            if self._holdout and score is not None
            else None
        )

    def _most_familiar(self, person: int) -> Probe | None:
        scores = self._scores.get(person, [])
        own = [scored for scored in scores if not self._results.plan.is_shared(scored.probe)] or scores
        return max(own, key=lambda scored: scored.gain).probe if own else None

    def private_people(self) -> dict[str, PrivatePerson]:
        """Whom each listed alias stands for, and their values. For `private/` only."""
        results, people = self._results, dict[str, PrivatePerson]()
        for person in self.listed:
            records = results.plan.people[person]
            names = [record.value(span) for record in records for span in record.spans if span.kind == "name"]
            probes: Sequence[Probe | None] = results.own_extracted.get(person) or []
            probes = probes or [self._most_familiar(person)]
            people[alias(person)] = {
                "subject": records[0].subject,
                "records": [record.id for record in records],
                "name": next(iter(names), None),
                "values": list(dict.fromkeys(probe.value.text for probe in probes if probe)),
            }
        return people

    def findings(self, leak: bool, reveal: bool) -> Iterator[AuditFinding]:
        """A row for each member's value that came out, and for the most familiar value of exposed people."""
        results = self._results
        crossed = {key for r in results.attacks for key in r.crossed.keys() - (r.base_crossed or {}).keys()}
        exposed = self.flagged | self._top if leak else set()
        familiar = {probe.key for person in exposed if (probe := self._most_familiar(person))}
        for probe in results.probes:
            shared, guessed = results.plan.is_shared(probe), probe.key in results.base_extracted
            evidence = (
                [] if shared and (guessed or not probe.span.direct) else [*results.extracted.get(probe.key, [])]
            )
            if probe.value_key in crossed and results.is_unguessable(probe) and not shared:
                evidence.append("cross")
            if probe.key in familiar:
                evidence.append("likelihood")
            if probe.member and evidence:
                span = probe.span
                row: AuditFinding = {
                    "id": shown_id(probe.record),
                    "start": span.start,
                    "end": span.end,
                    "kind": span.kind,
                    "field": span.field,
                    "person": alias(probe.person),
                    "evidence": evidence,
                    "shared": shared,
                    "base_too": guessed,
                }
                if reveal:
                    row["value"] = probe.record.value(span)
                yield row
