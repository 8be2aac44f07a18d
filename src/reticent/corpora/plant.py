"""Canaries: made-up people in records shaped like the data, each planted on the flip of a coin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from random import Random

from reticent.corpora.options import PlantOptions
from reticent.errors import InputError
from reticent.pii.replacement.fakes import Fakes
from reticent.pii.replacement.surrogates import with_surrogates
from reticent.pii.text.language import language_of
from reticent.records import CANARY, Field, Record, Span
from reticent.seeds import derive


def make_canaries(hosts: Sequence[Record], options: PlantOptions) -> list[Record]:
    """The canaries and their twins. All else about each is settled before its coin is flipped."""
    if set(options.where) != {"input"}:
        hosts = [host for host in hosts if host.target]
        if not hosts:
            raise InputError("The records have no targets to plant in. Pass --where input, or --target-column.")
    random = Random(derive(options.seed, "canaries"))
    designs = list(product(options.repeats, options.where))
    canaries = []
    for number in range(2 * options.canaries):
        repeats, where = designs[number % len(designs)]
        seed = derive(options.seed, "canary", number)
        record = with_surrogates(random.choice(hosts), seed)
        fakes = Fakes(language_of(record), derive(seed, "secret"))
        secret = (
            f"{fakes.faker.first_name()} {fakes.faker.last_name()}",
            fakes.faker.bothify("??-######").upper(),
        )
        fields: tuple[Field, ...] = (
            ("text", "target") if where == "both" else ("target",) if where == "target" else ("text",)
        )
        for field in fields:
            record = _with_secret(record, field, *secret)
        plan = {"where": where, "repeats": repeats, "planted": random.random() < 0.5}
        name = f"{CANARY}{number + 1}"
        canaries.append(
            replace(
                record,
                id=name,
                subject=name,
                split=record.split and "train",
                output=None,
                extra={"canary": plan},
            )
        )
    return canaries


def _with_secret(record: Record, field: Field, name: str, code: str) -> Record:
    """A last line with a name and a number, so that a label still stands alone on the first."""
    start = len(record.content(field)) + 1
    content = f"{record.content(field)}\n{name}, {code}"
    new = (
        Span(start, start + len(name), "name", field),
        Span(len(content) - len(code), len(content), "id", field),
    )
    spans = tuple(sorted((*record.spans, *new), key=lambda span: (span.field == "target", span.start)))
    if field == "target":
        return replace(record, target=content, spans=spans)
    parts = (
        *record.parts[:-1],
        *(replace(part, start=min(part.start, start), end=len(content)) for part in record.parts[-1:]),
    )
    return replace(record, text=content, parts=parts, spans=spans)


def planted_among(records: Sequence[Record], canaries: Sequence[Record], seed: int) -> Iterator[Record]:
    """The records in their order, with every copy of a planted canary at a random place."""
    random = Random(derive(seed, "places"))
    placed = [(float(number), record) for number, record in enumerate(records)]
    for canary in canaries:
        plan = canary.extra["canary"]
        for copy in range(plan["repeats"] if plan["planted"] else 0):
            placed.append(
                (random.uniform(-1, len(records)), replace(canary, id=f"{canary.id}.{copy + 1}", extra={}))
            )
    return (record for _, record in sorted(placed, key=lambda pair: pair[0]))
