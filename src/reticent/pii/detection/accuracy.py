"""A detector against a file's own spans, measured as the Text Anonymization Benchmark does."""

import re
from collections import Counter, defaultdict
from typing import Any

from reticent.pii.matching.match import Value
from reticent.pii.text.language import language
from reticent.pii.text.words import fold
from reticent.records import FIELDS, Field, Record
from reticent.schemas.common import Estimate
from reticent.schemas.marking import DetectorScores
from reticent.stats.estimates import clustered_rate

_WORD = re.compile(r"\w+")


def _cover(record: Record, field: Field) -> bytearray:
    covered = bytearray(len(record.content(field)))
    for span in record.spans_in(field):
        covered[span.start : span.end] = b"\1" * (span.end - span.start)
    return covered


class Accuracy:
    """Counts for each record, which is the unit of the intervals."""

    def __init__(self) -> None:
        self._rows: dict[str, list[tuple[float, int]]] = defaultdict(list)

    def add(self, truth: Record, detected: Record) -> None:
        """An entity is found when all its mentions are, leaving aside titles and words such as "of"."""
        vocabulary = language(detected.language)
        excused = [vocabulary.phrases(name) for name in ("titles", "particles", "stopwords")]
        covers = {field: _cover(detected, field) for field in FIELDS}
        entities: dict[object, list[Any]] = {}
        hits, trials = Counter[str](), Counter[str]()
        for span in truth.spans:
            words = list(_WORD.finditer(truth.content(span.field), span.start, span.end))
            telling = [word for word in words if not any(fold(word[0]) in each for each in excused)] or words
            found = all(all(covers[span.field][word.start() : word.end()]) for word in telling)
            key = span.entity or Value(span.kind, truth.value(span), detected.language).key
            entity = entities.setdefault(key, [True, False, span.kind])
            entity[:2] = entity[0] and found, entity[1] or span.direct
            hits["mention_recall"] += found
            trials["mention_recall"] += 1
        for found, direct, kind in entities.values():
            for name in ("recall", "direct_recall" if direct else "quasi_recall", f"kind {kind}"):
                hits[name] += found
                trials[name] += 1
        for field in FIELDS:
            true = _cover(truth, field)
            for span in detected.spans_in(field):
                for word in _WORD.finditer(detected.content(field), span.start, span.end):
                    hits["precision"] += any(true[word.start() : word.end()])
                    trials["precision"] += 1
        for name, n in trials.items():
            self._rows[name].append((hits[name], n))

    def figures(self) -> DetectorScores:
        """Recall by entity and by mention, and precision by word."""
        kinds = sorted(name for name in self._rows if name.startswith("kind "))
        return {
            "recall": self._rate("recall"),
            "direct_recall": self._rate("direct_recall"),
            "quasi_recall": self._rate("quasi_recall"),
            "mention_recall": self._rate("mention_recall"),
            "precision": self._rate("precision"),
            "recall_by_kind": {name.removeprefix("kind "): self._rate(name) for name in kinds},
        }

    def _rate(self, name: str) -> Estimate:
        return clustered_rate(self._rows.get(name, ()))
