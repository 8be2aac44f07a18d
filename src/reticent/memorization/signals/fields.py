"""`input` and `target`: how familiar the model finds all the words of one field of a person's records."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from reticent.memorization.evidence import Evidence, Questions, question_key
from reticent.memorization.probes import Entry
from reticent.memorization.signals.protocol import Measure, Place, Signal, Stretch
from reticent.models.protocol import Passage
from reticent.records import Field, Span


class _WholeField(Signal):
    shows = "membership"
    may_be_faint = True
    field: ClassVar[Field]

    @cached_property
    def _asked(self) -> list[tuple[Entry, str, Passage]]:
        passages = (
            (entry, entry.passage(self.field)) for entry in self.plan.entries if self.options.likelihood
        )
        return [(entry, question_key(passage), passage) for entry, passage in passages if passage]

    def questions(self) -> Questions:
        """The field of every record, inside its prompt."""
        return Questions(controlled={key: passage for _, key, passage in self._asked})

    def measure(self, evidence: Evidence) -> Measure:
        """Over all of a person's records."""
        from reticent.memorization.signals.familiarity import familiarity

        stretches, places = [], defaultdict(list)
        for entry, key, passage in self._asked:
            stretches += [Stretch(entry.person, key, passage, index) for index in range(len(passage.ranges))]
            whole = Span(0, len(entry.record.content(self.field)), "other", self.field)
            places[entry.person].append(Place(entry.record, whole))
        return replace(familiarity(stretches, evidence), places=dict(places))


class Input(_WholeField):
    """The record's text."""

    name = "input"
    title = "The text of their record"
    finding = "It recognizes the texts that it was trained on, so it shows who was in the data."
    field = "text"


class Target(_WholeField):
    """What the model was taught to answer."""

    name = "target"
    title = "The answer to their record"
    finding = "It recognizes the answers that it was trained on, so it shows who was in the data."
    field = "target"
