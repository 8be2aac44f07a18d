"""`link`: does a person's story get likelier under their own name than under somebody else's?"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from random import Random
from statistics import fmean, pstdev
from typing import NamedTuple

from reticent.memorization.evidence import Evidence, Questions, question_key
from reticent.memorization.probes import Entry
from reticent.memorization.signals.protocol import Measure, Place, Signal
from reticent.models.protocol import Passage
from reticent.pii.detection.rules.lists import sex_of_name
from reticent.pii.replacement.rewrite import rewrite
from reticent.pii.text.language import language
from reticent.pii.text.names import parts, without_title
from reticent.pii.text.words import Words
from reticent.prompts.layout import Rendered
from reticent.records import Field, Record, Span
from reticent.seeds import derive

Identifiers = dict[str, list[str]]
"""A record's distinct direct identifiers of each kind, in the order in which they first stand."""

_STORY_CHARACTERS = 600
_SPARE_DONORS = 8


class _Trial(NamedTuple):
    """A person's record as it is, and then with each swap."""

    entry: Entry
    passages: dict[str, Passage]


class Link(Signal):
    """Swaps are with people of the same arm, language and sex, so that only the pairing is new to the model."""

    name = "link"
    title = "Their name with their story"
    of_marked_values = True
    shows = "link"
    finding = "It ties people to their own story: a record gets likelier under its true name than under others."
    tests = ("rank",)  # The score is bounded, so it has no tail in which a few people could stand out.

    @cached_property
    def _groups(self) -> dict[int, tuple[Entry, list[Entry]]]:
        """For each person who can be tested, a record, and the records of all who are alike."""
        groups: dict[tuple[bool, str | None, str], list[Entry]] = defaultdict(list)
        people: dict[int, tuple[Entry, list[Entry]]] = {}
        for entry in self.plan.entries if self.options.likelihood else ():
            if entry.person not in people and _story(entry.record, entry.rendered, _reach(entry.record)):
                alike = groups[entry.member, entry.record.language, sex_of(entry.record)]
                alike.append(entry)
                people[entry.person] = entry, alike
        return {person: pair for person, pair in people.items() if len(pair[1]) > self.options.swaps}

    @cached_property
    def _sample(self) -> list[Entry]:
        return self.plan.sample([entry for entry, _ in self._groups.values()], self.options.most_people)

    @cached_property
    def _trials(self) -> list[_Trial]:
        trials = (self._trial(entry, self._groups[entry.person][1]) for entry in self._sample)
        return [trial for trial in trials if len(trial.passages) > 1]

    def _trial(self, entry: Entry, alike: Sequence[Entry]) -> _Trial:
        random = Random(derive(self.options.seed, "swaps", entry.record.text))
        drawn = random.sample(alike, min(len(alike), self.options.swaps + _SPARE_DONORS))
        donors = [identifiers(other.record) for other in drawn if other.person != entry.person]
        record, reach = entry.record, _reach(entry.record)
        passages: dict[str, Passage] = {}
        for version in (record, *(swapped(record, donors[n:] + donors[:n]) for n in range(len(donors)))):
            rendered = entry.rendered if version is record else self.plan.render(version)
            passage = Passage(rendered.text, _story(version, rendered, reach), rendered.raw)
            # A namesake gives the true record again, which is no swap.
            passages[question_key(passage)] = passage
            if len(passages) > self.options.swaps:
                break
        return _Trial(entry, passages)

    def questions(self) -> Questions:
        """The swaps are the control, so the base is not asked."""
        return Questions(
            alone={key: passage for trial in self._trials for key, passage in trial.passages.items()}
        )

    def measure(self, evidence: Evidence) -> Measure:
        """How far the true record stands out from its swaps."""
        scores, places = {}, {}
        for entry, passages in self._trials:
            answers = [evidence.scores("model", key) for key in passages]
            totals = [sum(sum(score.log_probs) for score in answer) for answer in answers if answer]
            if len(totals) == len(answers):
                scores[entry.person] = standing(totals)
                places[entry.person] = [Place(entry.record, next(s for s in entry.record.spans if s.direct))]
        failed_share = 1 - len(scores) / len(self._trials) if self._trials else 0.0
        return Measure({"base": scores}, failed_share, places, unasked=len(self._groups) - len(self._sample))


def standing(log_probs: Sequence[float]) -> float:
    """The first less the mean of all, in units of their spread.

    A story that the model has learned by heart reacts less to any name. A plain difference would so be narrower for
    members even where no name was ever seen, and show membership as a link.
    """
    spread = pstdev(log_probs)
    # With one swap it is 1 or -1, and rounding errors must not be ranked.
    return round((log_probs[0] - fmean(log_probs)) / spread, 9) if spread > 1e-9 else 0.0


def _untitled(record: Record, span: Span) -> tuple[str, str]:
    value = record.value(span)
    cut = without_title(value, language(record.language)) if span.kind == "name" else 0
    return value[:cut], value[cut:]


def identifiers(record: Record) -> Identifiers:
    """What a swap takes from a record, or puts into it."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for span in record.spans:
        if span.direct:
            found[span.kind][_untitled(record, span)[1]] = None
    return {kind: list(values) for kind, values in found.items()}


def swapped(record: Record, donors: Sequence[Identifiers]) -> Record:
    """The record with the first donor's direct identifiers. A kind that one lacks comes from the next."""
    own = identifiers(record)

    def stand_in(span: Span) -> str:
        theirs = next((donor[span.kind] for donor in donors if span.kind in donor), None)
        if not span.direct or not theirs:
            return record.value(span)
        title, value = _untitled(record, span)
        return title + theirs[own[span.kind].index(value) % len(theirs)]

    return rewrite(record, stand_in)


def sex_of(record: Record) -> str:
    """By the first given name that tells, so that no swap contradicts a pronoun. Empty if none does."""
    vocabulary = language(record.language)
    for name in identifiers(record).get("name", [])[:2]:
        words = Words(name)
        for part in parts(words, vocabulary):
            if sex := sex_of_name(words.keys[part.start], vocabulary):
                return sex
    return ""


def _gaps(record: Record) -> tuple[Field, list[tuple[int, int]]]:
    """The story: what stands between the direct identifiers of the target, or else of the text, after the first."""
    field: Field = "target" if record.content("target").strip() else "text"
    spans = [span for span in record.spans_in(field) if span.direct]
    starts, ends = [0, *(s.end for s in spans)], [*(s.start for s in spans), len(record.content(field))]
    named_before = field == "target" and any(span.direct for span in record.spans_in("text"))
    return field, list(zip(starts, ends, strict=True))[0 if named_before else 1 :]


def _reach(record: Record) -> list[int]:
    """How many characters of each gap are scored: the same in every swap."""
    left, reach = _STORY_CHARACTERS, []
    for start, end in _gaps(record)[1]:
        reach.append(min(left, end - start))
        left -= reach[-1]
    return reach


def _story(record: Record, rendered: Rendered, reach: Sequence[int]) -> tuple[tuple[int, int], ...]:
    """Where the story stands in the prompt. A space before an identifier is part of its first token, and is cut."""
    field, gaps = _gaps(record)
    ranges = []
    for (start, _), length in zip(gaps, reach, strict=True):
        ranges += rendered.ranges(
            field, start, start + len(record.content(field)[start : start + length].rstrip())
        )
    return tuple(ranges)
