"""Holding out enough people for a pass to be possible."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from reticent.memorization.sizing import holdout_share, people_needed
from reticent.records import Record
from reticent.seeds import derive
from reticent.stats.estimates import people_an_arm
from reticent.tables.people import people_of


def enough_held_out(
    members: Sequence[Record], holdout: Sequence[Record], tolerance: float, tries: int, seed: int
) -> tuple[list[Record], list[Record]]:
    """The members who stay, and those who join the holdout: a random choice of people, and at most half of all."""
    people = people_of([record for record in members if not record.is_canary])
    held = len(people_of(holdout))
    if not people or not people_needed(len(people), held, 1.0, tolerance, unsettled=False, tries=tries):
        return list(members), []
    everyone = len(people) + held
    wanted = math.floor(everyone * holdout_share(everyone, 2 * people_an_arm(tolerance, tries)))
    chosen = Random(derive(seed, "holdout")).sample(people, max(0, wanted - held))
    moved = {record.id for own in chosen for record in own}
    return (
        [record for record in members if record.id not in moved],
        [replace(record, id=f"moved-{record.id}") for record in members if record.id in moved],
    )
