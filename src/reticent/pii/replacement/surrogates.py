"""Stand-ins for training: fresh, consistent within a record, and independent of what they replace.

A stand-in that kept its value's length, format or year would teach the model that much about the person.
Nor may it avoid the true value: a model that never sees someone's real sex learns it from its absence.
"""

import datetime
from collections.abc import Collection
from functools import cached_property

from reticent.pii.matching.inflected import first_forms
from reticent.pii.matching.match import Value
from reticent.pii.replacement.fakes import Fakes
from reticent.pii.replacement.rewrite import rewrite
from reticent.pii.text import names
from reticent.pii.text.ages import bare_number, find_ages
from reticent.pii.text.dates import Day, find_dates, respell
from reticent.pii.text.decoding import plain
from reticent.pii.text.language import language_of
from reticent.pii.text.words import Words
from reticent.records import FIELDS, Field, Record, Span


class Surrogates:
    """The stand-in for each span of one record."""

    def __init__(self, record: Record, seed: int) -> None:
        self._record = record
        self._fakes = Fakes(language_of(record), seed)
        self._language = self._fakes.language
        self._chosen: dict[tuple[str, str], str] = {}
        self._days: dict[Day, datetime.date] = {}
        self._years: dict[int | None, int] = {}

    def __call__(self, span: Span) -> str:
        """The stand-in for one of the record's spans."""
        value = plain(self._record.value(span)).text
        if span.kind == "name":
            return self._name(Words(value))
        key = Value(span.kind, value, self._language.code).key
        if key not in self._chosen:
            special = {"date": self._date, "age": self._age, "demographic": self._demographic}.get(span.kind)
            self._chosen[key] = special(Words(value)) if special else self._other(span.kind, value)
        return self._chosen[key]

    @cached_property
    def _mentions(self) -> list[Words]:
        return [plain(self._record.value(span)) for span in self._record.spans if span.kind == "name"]

    @cached_property
    def _forms(self) -> dict[str, str]:
        return first_forms(self._mentions, self._record.text, self._language)

    @cached_property
    def _name_parts(self) -> dict[str, str]:
        """A stand-in for each part of a name, full names first, so that "Mr Okafor" follows "Chidi Okafor"."""
        chosen: dict[str, str] = {}
        for keys in sorted(map(self._part_keys, self._mentions), key=len, reverse=True):
            if len(keys) > 1:
                chosen.setdefault(keys[0], self._given_name(keys[0]))
                family = next((chosen[key] for key in keys[1:] if key in chosen), None)
                family = family or self._family_name(keys[-1])
                chosen |= {key: family for key in keys[1:] if key not in chosen}
            elif keys and keys[0] not in chosen:
                chosen[keys[0]] = self._lone_name(keys[0])
        return chosen

    def _part_keys(self, words: Words) -> list[str]:
        parts = names.parts(words, self._language)
        keys = ["".join(words.keys[part.start : part.stop]) for part in parts]
        keys = [self._forms.get(key, key) for key in keys]
        family_first = len(parts) > 1 and "," in words.gap(parts[-1].start)
        return keys[-1:] + keys[:-1] if family_first else keys

    def _given_name(self, original: str) -> str:
        return self._fakes.faker.first_name()

    def _family_name(self, original: str) -> str:
        return self._fakes.faker.last_name()

    def _lone_name(self, original: str) -> str:
        faker = self._fakes.faker
        return faker.first_name() if self._fakes.random.random() < 0.5 else faker.last_name()

    def _name(self, words: Words) -> str:
        title = words.text[: names.without_title(words.text, self._language)]
        parts = dict.fromkeys(self._name_parts[key] for key in self._part_keys(words))
        if parts:
            return title + " ".join(parts)
        initials = words.text[len(title) :]
        return title + self._chosen.setdefault(("name", initials), self._fakes.scrambled(initials))

    def _date(self, words: Words) -> str:
        mention = next(iter(find_dates(words, self._language)), None)
        if mention is None:
            day = self._fakes.day()
            return str(day.year) if len(words.text) == 4 else self._fakes.written(day)
        reading = mention.readings[0]
        known = reading in self._days
        day = self._days.setdefault(reading, self._fakes.day())
        # A second spelling of one day keeps its format: a target may ask for just that conversion.
        return (
            respell(words, mention, day, self._language)
            if known or None in reading
            else self._fakes.written(day)
        )

    def _new_age(self, years: int | None) -> int:
        return self._fakes.random.randint(1, 95)

    def _age(self, words: Words) -> str:
        mention = next(find_ages(words, self._language), None)
        years = mention.years if mention else bare_number(words, self._language)
        number = str(self._years.setdefault(years, self._new_age(years)))
        if mention and mention.number_stop < mention.stop:
            first, stop = mention.first, mention.number_stop
        elif len(words.numbers) == 1:
            first, stop = words.numbers[0], words.numbers[0] + 1
        else:
            return number
        start, end = words.offsets(first, stop)
        return words.text[:start] + number + words.text[end:]

    def _demographic(self, words: Words) -> str:
        for group in ("sexes", "relatives"):
            if next(self._language.phrases(group).find(words.keys), None):
                return self._fakes.random.choice(self._language.own_terms(group))
        if len(words.text) == 1:
            return self._fakes.random.choice(self._language.own_terms("sexes"))[0].upper()
        return self._fakes.value("demographic")

    def _other(self, kind: str, value: str) -> str:
        if kind == "other" and any(map(str.isdecimal, value)):
            return str(self._fakes.random.randint(2, 10 ** self._fakes.random.randint(1, 5)))
        return self._fakes.value(kind)


def with_surrogates(record: Record, seed: int, fields: Collection[Field] = FIELDS) -> Record:
    """A located record with a stand-in for every span of `fields`."""
    return rewrite(record, Surrogates(record, seed), fields)
