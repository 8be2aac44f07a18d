"""Made-up records with exact spans. Their sentences are data, in `templates/*.toml`."""

import datetime
import json
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

from reticent.corpora.options import SynthOptions
from reticent.errors import InputError
from reticent.pii.replacement.fakes import Fakes
from reticent.pii.text.words import fold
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
    german = options.domain in ("pathology", "discharge")
    if german and "language" in options.model_fields_set and options.language != ("de",):
        raise InputError(f"--domain {options.domain} is in German only. Leave --language out.")
    languages, random = (
        ["de"] if german else _languages(options.language),
        Random(derive(options.seed, "people")),
    )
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
            template, label = _letter(fakes, domain) if german else _compose(fakes, domain, options.details)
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


@cache
def _letters() -> dict[str, Any]:
    return tomllib.loads((files("reticent.corpora") / "letters.toml").read_text("utf-8"))


def _letter(fakes: Fakes, domain: str) -> tuple[str, str | None]:
    """A pathology report with its five fields as JSON, or a discharge letter, whose target `data section` cuts."""
    choose, own = fakes.random.choice, _letters()[domain]
    names = ("dignity", "entity", "subentity") if domain == "pathology" else ("diagnosis", "course", "plan")
    details = dict(zip(names, choose(own["diagnoses"]), strict=True))
    details |= {name: choose(own[name]) for name in ("intervention", "location", "visit") if name in own}
    slots = details | ({"closing": own["verdicts"][details["dignity"]]} if domain == "pathology" else {})
    text = "\n".join(choose(own[part]) for part in ("openings", "bodies", "closings"))
    target = json.dumps(details, ensure_ascii=False) if domain == "pathology" else None
    return re.sub(r"<(\w+)>", lambda found: slots[found[1]], text), target


class Profile:
    """One made-up person, whose values are the same in all their records."""

    def __init__(self, fakes: Fakes) -> None:
        self._fakes = fakes
        self._given, family = fakes.faker.first_name(), fakes.faker.last_name()
        self._born = fakes.day(datetime.date(1932, 1, 1), datetime.date(1996, 12, 31))
        self._values = {"name": f"{self._given} {family}", "surname": family}

    @staticmethod
    def kind(slot: str) -> str:
        """The kind of PII that a slot holds."""
        return _KINDS.get(slot, slot)

    def visit(self) -> dict[str, str]:
        """The `date` of a new visit, and the person's `age` on that day."""
        day = self._fakes.day(_FIRST_VISIT, _LAST_VISIT)
        return {"date": self._fakes.written(day), "age": str((day - self._born).days * 4 // 1461)}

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
        return fakes.value(self.kind(slot))

    def fill(self, template: str) -> tuple[str, tuple[Span, ...]]:
        """A text from a template, and the spans of its values. `{n}` is a number that is no PII."""
        passing = self.visit()
        text, spans = "", []
        for index, piece in enumerate(_SLOT.split(template)):
            if index % 2 == 0:
                text += piece
            elif piece == "n":
                text += str(self._fakes.random.randint(2, 14))
            else:
                value = passing.get(piece) or self.value(piece)
                entity = "name" if piece == "surname" else piece
                spans.append(Span(len(text), len(text) + len(value), self.kind(piece), entity=entity))
                text += value
        return text, tuple(spans)
