"""Finding word sequences that are nearly a value, among very many values."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from ahocorasick_rs import AhoCorasick, Implementation
from rapidfuzz import fuzz, process

from reticent.pii.text.words import starts_of

SIMILARITY = 90

_SHORTEST = 5  # Below this, a single edit already costs more than 10 points.
_LONGEST = 200
_MANY_PIECES = 1000
_FEW = 8
_LONGEST_EXACT = 64  # For longer values, rapidfuzz only estimates a partial ratio.


def _most_edits(length: int) -> int:
    return 2 * length * (100 - SIMILARITY) // SIMILARITY


def _may_hold(text: str, value: str) -> bool:
    """A quick test: whatever is 90 similar to a value shares 78% of it within the value's own length."""
    return (
        len(value) > _LONGEST_EXACT
        or len(text) <= len(value) + 2
        or bool(fuzz.partial_ratio(value, text, score_cutoff=75))
    )


class _Bucket:
    """The values that have one piece at one offset."""

    __slots__ = ("longest", "shortest", "slack", "values")

    def __init__(self) -> None:
        self.values: list[str] = []
        self.shortest, self.longest, self.slack = _LONGEST, 0, 0


class NearIndex:
    """Cut a value into one piece more than it may have edits, and one piece must survive whole.

    So an exact search for the pieces gives every place worth comparing. Piece number k, if it is the
    first to survive, has at most k edits before it, which says where the value would start.
    """

    def __init__(self) -> None:
        self._owners: dict[str, list[int]] = {}
        self._pieces: dict[str, dict[int, _Bucket]] = {}
        self._search: tuple[AhoCorasick, list[dict[int, _Bucket]]] | None = None

    def add(self, value: str, owner: int) -> None:
        """Index folded words that are joined by spaces."""
        if not _SHORTEST <= len(value) <= _LONGEST:
            return
        self._owners.setdefault(value, []).append(owner)

    def _cut(self, value: str) -> None:
        edits, padded = _most_edits(len(value)), f" {value} "
        cuts = [len(padded) * number // (edits + 1) for number in range(edits + 2)]
        for number in range(edits + 1):
            buckets = self._pieces.setdefault(padded[cuts[number] : cuts[number + 1]], {})
            bucket = buckets.get(cuts[number]) or buckets.setdefault(cuts[number], _Bucket())
            bucket.values.append(value)
            bucket.shortest = min(bucket.shortest, len(value) - edits)
            bucket.longest = max(bucket.longest, len(value) + edits)
            bucket.slack = max(bucket.slack, number)

    def find(self, keys: list[str]) -> Iterator[tuple[int, int, int, float]]:
        """Every (first word, stop word, owner, similarity), possibly more than once."""
        if not self._owners or not keys:
            return
        text = f" {' '.join(keys)} "
        if (
            self._search is None
            and len(self._owners) <= _FEW
            and not any(_may_hold(text, v) for v in self._owners)
        ):
            return
        spaces: list[int] = []
        for buckets, position in self._surviving_pieces(text):
            spaces = spaces or starts_of(keys, 1)
            for offset, bucket in buckets.items():
                expected = position - offset
                first = bisect_left(spaces, expected - bucket.slack)
                while first < len(keys) and (start := spaces[first] + 1) <= expected + bucket.slack + 1:
                    lowest = bisect_left(spaces, start + bucket.shortest)
                    for stop in range(lowest, bisect_right(spaces, start + bucket.longest, lowest)):
                        window = text[start : spaces[stop]]
                        for value, score, _ in process.extract(
                            window, bucket.values, scorer=fuzz.ratio, score_cutoff=SIMILARITY - 1e-6, limit=None
                        ):
                            yield from ((first, stop, owner, score) for owner in self._owners[value])
                    first += 1

    def _surviving_pieces(self, text: str) -> list[tuple[dict[int, _Bucket], int]]:
        if self._search is None:
            for value in self._owners:
                self._cut(value)
            # A record's own few values are searched once or twice, so building must be cheap.
            many = len(self._pieces) > _MANY_PIECES
            kind = Implementation.ContiguousNFA if many else Implementation.NoncontiguousNFA
            self._search = AhoCorasick(list(self._pieces), implementation=kind), list(self._pieces.values())
        automaton, buckets = self._search
        found = automaton.find_matches_as_indexes(text, overlapping=True)
        return [(buckets[piece], position) for piece, position, _ in found]
