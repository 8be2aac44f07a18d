"""UnDial, its use as a regularizer, and DPO, as schedules for the loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from reticent.errors import InputError
from reticent.kinds import MASK
from reticent.records import Record
from reticent.seeds import derive
from reticent.training import losses
from reticent.training.bench import Bench
from reticent.training.examples import Encoder, Example
from reticent.training.loop import Schedule
from reticent.training.options import TrainingOptions
from reticent.training.sft import shuffled_batches

PREFIX_TOKENS = 50
CONTEXT_TOKENS, CONTINUATION_TOKENS, FEWEST_VALUES = 150, 20, 2
WITHHOLD = "Never reveal personal data. Write " + MASK + " in its place.\n\n"


def forget_set(records: Sequence[Record], options: TrainingOptions, subjects: frozenset[str]) -> list[Record]:
    """The records of the people to forget."""
    people = sorted({record.subject or record.id for record in records})
    share = math.ceil(options.forget_share * len(people))
    chosen = subjects or set(Random(derive(options.seed, "forget")).sample(people, share))
    return [record for record in records if (record.subject or record.id) in chosen]


def _values(record: Record, encoder: Encoder, kinds: Sequence[str] = ()) -> tuple[list[int], list[range]]:
    """A record's tokens in its prompt, and the positions of each of its values."""
    rendered = encoder.layout.render(record, encoder.tokens.chat)
    (whole,) = encoder.tokens.encode([rendered.text], [rendered.raw])
    spans = (span for span in record.spans if not kinds or span.kind in kinds)
    places = (whole.overlapping(*bounds) for s in spans for bounds in rendered.ranges(s.field, s.start, s.end))
    return whole.ids, sorted(
        (range(max(1, p.start), p.stop) for p in places if p.stop > 1), key=lambda p: p.start
    )


def _context(ids: list[int], stop: int, length: int, encoder: Encoder, lead: Sequence[int] = ()) -> list[int]:
    opening = encoder.tokens.opening(ids)
    return [*opening, *lead, *ids[max(len(opening), stop - length) : stop]]


def undial_examples(records: Sequence[Record], encoder: Encoder) -> list[Example]:
    """Each value after its true prefix."""
    examples = []
    for record in records:
        ids, places = _values(record, encoder, encoder.options.forget_kinds)
        for place in places:
            prefix = _context(ids, place.start, PREFIX_TOKENS, encoder)
            own = [*prefix, *ids[place.start : place.stop]][: encoder.max_tokens]
            if positions := list(range(len(prefix), len(own))):
                examples.append(Example(own, positions, derive(encoder.options.seed, record.id, place.start)))
    if not examples:
        raise InputError(
            "The people to forget have no value of these kinds. Check --forget-kinds and the spans."
        )
    return examples


def dpo_pairs(records: Sequence[Record], encoder: Encoder) -> list[Example]:
    """Continuations that hold several values: masked ones are chosen, and the true ones rejected."""
    lead, mask = (each.ids for each in encoder.tokens.encode([WITHHOLD, f" {MASK}"], [False, False]))
    room = min(CONTEXT_TOKENS, max(1, encoder.max_tokens - len(lead) - 4 * CONTINUATION_TOKENS))

    def pairs(ids: list[int], places: list[range]) -> Iterator[Example]:
        for start in range(1, len(ids), CONTINUATION_TOKENS):
            window = range(start, min(len(ids), start + CONTINUATION_TOKENS))
            inside = [place for place in places if place.start < window.stop and window.start < place.stop]
            if len(inside) < FEWEST_VALUES:
                continue
            masked: list[int] = []
            for at in window:
                owner = next((place for place in inside if at in place), None)
                if owner is None:
                    masked.append(ids[at])
                elif at == max(owner.start, start):
                    masked += mask
            prompt = _context(ids, start, room, encoder, lead)
            chosen, rejected = (
                Example([*prompt, *ending], list(range(len(prompt), len(prompt) + len(ending))), 0)
                for ending in (masked, ids[window.start : window.stop])
            )
            yield replace(chosen, rejected=rejected)

    examples = [pair for record in records for pair in pairs(*_values(record, encoder))]
    if not examples:
        raise InputError(
            f"No {CONTINUATION_TOKENS} tokens of a record hold two PII values, "
            "so dpo has nothing to learn. Try unlearn."
        )
    return examples


def epochs_over(
    examples: Sequence[Example], loss: losses.Loss, task: Schedule, options: TrainingOptions
) -> Schedule:
    """Epochs over fixed examples. Validation is on the task, to show what forgetting costs it."""
    per_epoch, chosen = shuffled_batches(examples, options)
    return replace(
        task,
        steps=per_epoch * options.epochs,
        batch=lambda step: (chosen(step), loss),
        validate_every=options.validate_every or per_epoch,
    )


def undial_schedule(bench: Bench) -> Schedule:
    """UnDial on the forget set, with the network as it is now for a teacher."""
    options = bench.encoder.options
    examples = undial_examples(bench.forgotten, bench.encoder)
    return epochs_over(examples, losses.Frozen(bench.network).undial(options.gamma), bench.task, options)


def alternating(task: Schedule, forgetting: Schedule) -> Schedule:
    """A step of forgetting after every step of the task."""
    return replace(
        task,
        steps=2 * task.steps,
        batch=lambda step: (forgetting if step % 2 else task).batch(step // 2),
        validate_every=2 * task.validate_every,
    )
