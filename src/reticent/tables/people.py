"""Which records must stay together, wherever people are divided."""

from collections.abc import Sequence

from reticent.records import Record


def people_of(records: Sequence[Record]) -> list[list[Record]]:
    """The records in groups, such that no subject and no text is in two of them."""
    leaders = list(range(len(records)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first: dict[tuple[str, str], int] = {}
    for index, record in enumerate(records):
        for key in [("text", record.text), *([("subject", record.subject)] if record.subject else [])]:
            leaders[leader(index)] = leader(first.setdefault(key, index))
    groups: dict[int, list[Record]] = {}
    for index, record in enumerate(records):
        groups.setdefault(leader(index), []).append(record)
    return list(groups.values())
