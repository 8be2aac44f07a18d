"""Made-up records with exact spans. Their sentences are data, in `templates/*.toml`."""

import datetime
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

from reticent.corpora.options import SynthOptions
from reticent.errors import InputError
from reticent.pii.fakes import Fakes
from reticent.pii.words import fold
from reticent.records import Record, Span
from reticent.seeds import derive

_TEMPLATES = files("reticent.corpora") / "templates"
_SLOT = re.compile(r"\{(\w+)\}")
_KINDS = {"surname": "name", "contact": "name", "birth": "date", "job": "demographic"}
_FIRST_VISIT, _LAST_VISIT = datetime.date(2015, 1, 1), datetime.date(2025, 12, 31)


@cache
def _templates(code: str) -> dict[str, Any]:
    return tomllib.loads((_TEMPLATES / f"{code}.toml").read_text("utf-8"))


def _languages(given: tuple[str, ...]) -> list[str]:
    offered = sorted(path.name.removesuffix(".toml") for path in _TEMPLATES.iterdir())
    codes = [code.strip() for some in given for code in some.split(",")]
    if unknown := set(codes) - {*offered, "all"}:
        raise InputError(
            f"--language: there are no templates in '{min(unknown)}'. Use {', '.join(offered)} or all."
        )
    return offered if "all" in codes else codes


def synthesize(options: SynthOptions) -> Iterator[Record]:
    """The records, person by person. The split is by person and independent of all else."""
    languages, random = _languages(options.language), Random(derive(options.seed, "people"))
    sizes, left = [], options.records
    while left:
        sizes.append(min(left, random.randint(1, options.records_per_person)))
        left -= sizes[-1]
    held = set(random.sample(range(len(sizes)), round(options.holdout_share * len(sizes))))
    number = 0
    for person, size in enumerate(sizes):
        fakes = Fakes(random.choice(languages), derive(options.seed, "person", person))
        domain = random.choice(("clinical", "financial")) if options.domain == "both" else options.domain
        profile = Profile(fakes)
        for _ in range(size):
            number += 1
            template, label = _compose(fakes, domain, options.details)
            text, spans = profile.fill(template)
            split = "validation" if person in held else "train"
            yield Record(
                f"r{number}",
                text,
                label,
                None,
                f"p{person + 1}",
                split,
                fakes.language.code,
                spans,
                extra={"domain": domain},
            )


def _compose(fakes: Fakes, domain: str, most_details: int) -> tuple[str, str]:
    random, templates = fakes.random, _templates(fakes.language.code)
    own = templates[domain]
    label = random.choice(sorted(own["topics"]))
    topic = random.choice(own["leads"]).replace("{topic}", random.choice(own["topics"][label]))
    pool = own["details"] + templates["details"]
    details = random.sample(pool, min(len(pool), random.randint(0, most_details)))
    before = random.randint(0, len(details) // 2)
    sentences = [random.choice(own["openings"]), *details[:before], topic, *details[before:]]
    return (random.choice((" ", " ", "\n")) if details else " ").join(sentences), label


class Profile:
    """One made-up person, whose values are the same in all their records."""

    def __init__(self, fakes: Fakes) -> None:
        self._fakes = fakes
        self._given, family = fakes.faker.first_name(), fakes.faker.last_name()
        self._born = fakes.day(datetime.date(1932, 1, 1), datetime.date(1996, 12, 31))
        self._values = {"name": f"{self._given} {family}", "surname": family}

    def value(self, slot: str) -> str:
        """The person's value for a slot or a kind."""
        if slot not in self._values:
            self._values[slot] = self._draw(slot)
        return self._values[slot]

    def _draw(self, slot: str) -> str:
        fakes = self._fakes
        if slot == "contact":
            return f"{fakes.faker.first_name()} {fakes.faker.last_name()}"
        if slot == "birth":
            return fakes.written(self._born)
        if slot == "email":
            given, family = (
                re.sub("[^a-z]", "", fold(part)) for part in (self._given, self._values["surname"])
            )
            local = fakes.random.choice((f"{given}.{family}", f"{given[:1]}{family}", fakes.faker.user_name()))
            return f"{local}{fakes.random.randint(1, 999)}@{fakes.faker.safe_domain_name()}"
        return fakes.value(_KINDS.get(slot, slot))

    def fill(self, template: str) -> tuple[str, tuple[Span, ...]]:
        """A text from a template, and the spans of its values. `{n}` is a number that is no PII."""
        visit = self._fakes.day(_FIRST_VISIT, _LAST_VISIT)
        passing = {"date": self._fakes.written(visit), "age": str((visit - self._born).days * 4 // 1461)}
        text, spans = "", []
        for index, piece in enumerate(_SLOT.split(template)):
            if index % 2 == 0:
                text += piece
            elif piece == "n":
                text += str(self._fakes.random.randint(2, 14))
            else:
                value = passing.get(piece) or self.value(piece)
                entity = "name" if piece == "surname" else piece
                spans.append(Span(len(text), len(text) + len(value), _KINDS.get(piece, piece), entity=entity))
                text += value
        return text, tuple(spans)
