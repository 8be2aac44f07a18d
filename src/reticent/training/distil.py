"""Distilling: each record is learned from a teacher that never saw its person (after SELENA, Tang et al. 2022)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random

from reticent.console import count, log
from reticent.errors import InputError
from reticent.records import Record
from reticent.seeds import derive
from reticent.tables.people import people_of
from reticent.training.bench import Bench
from reticent.training.examples import Example
from reticent.training.gradients import Gradients
from reticent.training.loop import Loop, Schedule
from reticent.training.losses import Frozen, Loss
from reticent.training.sft import sft_schedule

_TEACHERS = {"patience": 2, "validate_every": None, "validation_records": 96}
_COMPARED = 192


def folds_by_person(records: Sequence[Record], folds: int, seed: int) -> list[list[Record]]:
    """A teacher that saw another record of a person, or a copy of one, has seen them."""
    people = people_of(records)
    if len(people) < folds:
        raise InputError(
            f"--method distil needs a person for each of its {folds} folds, and the records are about "
            f"{count(len(people), 'person', 'people')}. Check --subject-column, or lower --folds."
        )
    Random(derive(seed, "folds")).shuffle(people)
    return [[record for own in people[fold::folds] for record in own] for fold in range(folds)]


def train_teachers(bench: Bench, folds: Sequence[Sequence[Record]]) -> tuple[list[Frozen], int]:
    """For each fold, an adapter that learned all the others; and the most epochs from which any of them gained."""
    start, teachers, epochs = Frozen(bench.network), [], 1
    encoder = replace(bench.encoder, options=bench.encoder.options.model_copy(update=_TEACHERS))
    for number, unseen in enumerate(folds, 1):
        seen = [record for fold in folds if fold is not unseen for record in fold]
        schedule = replace(sft_schedule(seen, unseen, encoder), shrinks=True)
        loop = Loop(Gradients(*bench.machinery), encoder.options, f"Teacher {number} of {len(folds)}")
        state = loop.run(schedule, bench.private / f"teacher-{number}.safetensors")
        teachers.append(Frozen(bench.network))
        epochs = max(epochs, state.best_check + 1 if state.checks else encoder.options.epochs)
        start.restore()
    return teachers, epochs


def remembered(bench: Bench, folds: Sequence[Sequence[Record]], teachers: Sequence[Frozen]) -> float:
    """By what share a record's loss is lower under a teacher that saw it than under the one that did not."""
    loop, start = Loop(Gradients(*bench.machinery), bench.encoder.options), Frozen(bench.network)
    unseen = seen = 0.0
    for number, fold in enumerate(folds):
        sample = Random(number).sample(fold, min(len(fold), _COMPARED // len(folds)))
        examples = replace(bench.task, validation=[e for e in bench.encoder.encode(sample, -1) if e])
        if examples.validation:
            teachers[number].restore()
            unseen += loop.validation_loss(examples)
            teachers[number - 1].restore()
            seen += loop.validation_loss(examples)
    start.restore()
    return max(0.0, 1 - seen / unseen) if unseen else 0.0


def discount(remembered: float) -> float:
    """On clinical notes, members look like strangers near 0.15, at any usual learning rate.

    Teachers that remember little pass little on, and the full discount would undo what they teach.
    """
    return min(0.15, 1.5 * remembered)


def distil_schedule(bench: Bench) -> Schedule:
    """Train the teachers. Each of the student's batches is of one fold, so that it needs one teacher.

    The student takes no more epochs than they did. In further ones it would learn the discount by heart, and so
    give its people away by their low scores.
    """
    options, size = bench.encoder.options, bench.encoder.options.batch_size
    folds = folds_by_person(bench.records, options.folds, options.seed)
    teachers, epochs = train_teachers(bench, folds)
    share = options.discount * discount(remembered(bench, folds, teachers))
    log.info("Distilling, with a discount of %.2f.", share)
    taught = [teacher.distil(share) for teacher in teachers]

    @lru_cache(maxsize=1)
    def batches(epoch: int) -> list[tuple[list[Record], Loss]]:
        random, found = Random(derive(options.seed, "order", epoch)), []
        for fold, loss in zip(folds, taught, strict=True):
            order = random.sample(fold, len(fold))
            found += [(order[at : at + size], loss) for at in range(0, len(order), size)]
        return random.sample(found, len(found))

    per_epoch = len(batches(0))

    def batch(step: int) -> tuple[list[Example], Loss]:
        epoch, place = divmod(step, per_epoch)
        records, loss = batches(epoch)[place]
        return [example for example in bench.encoder.encode(records, epoch) if example], loss

    steps = per_epoch * epochs
    every = options.validate_every or (per_epoch if options.patience else steps)
    return replace(bench.task, steps=steps, batch=batch, validate_every=every, shrinks=True)
