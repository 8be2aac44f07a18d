"""The guard: scrub the source, let a model write, then check the result and repair what remains."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Literal

from reticent.pii.matching.locate import values_of
from reticent.pii.replacement.scrub import OMITTED, scrub_record
from reticent.records import Known, Record

Find = Callable[[Sequence[Record]], list[Record]]
"""From records to the same with a span for every known or detected value."""
Status = Literal["clean", "repaired", "withheld", "failed"]

_ROUNDS = 3
_LEFT_OVER = re.compile(rf" ?{re.escape(OMITTED)}")
_MOST_REPLACED = 0.8


class Guard:
    """Works on located records."""

    def __init__(self, find: Find, domain: str, kinds: Collection[str]) -> None:
        self._find, self._domain, self._kinds = find, domain, kinds

    def _guarded(self, record: Record) -> Record:
        spans = tuple(s for s in record.spans_in("text") if not self._kinds or s.kind in self._kinds)
        known = tuple(k for k in record.known if not self._kinds or k.kind in self._kinds)
        return Record(record.id, record.text, language=record.language, spans=spans, known=known)

    def scrubbed(self, record: Record) -> str:
        """A text in generic words, with no tag left in it."""
        return _LEFT_OVER.sub("", scrub_record(self._guarded(record), "generic", self._domain).text).strip()

    def repair(self, sources: Sequence[Record], outputs: Sequence[str]) -> list[tuple[str, Status]]:
        """Each output with no value of its source and none that a detector sees; else nothing, withheld."""
        known = [tuple(Known(v.kind, v.text) for v in values_of(self._guarded(source))) for source in sources]
        results: list[tuple[str, Status]] = [(output, "clean" if output else "failed") for output in outputs]
        waiting = [number for number, output in enumerate(outputs) if output]
        for round_ in range(_ROUNDS + 1):
            drafts = [Record("", results[n][0], language=sources[n].language, known=known[n]) for n in waiting]
            found = [(n, self._guarded(draft)) for n, draft in zip(waiting, self._find(drafts), strict=True)]
            waiting = []
            for number, draft in ((number, draft) for number, draft in found if draft.spans):
                # With nearly every word replaced, nothing of a summary would be left.
                hopeless = sum(span.end - span.start for span in draft.spans) > _MOST_REPLACED * len(draft.text)
                text = "" if hopeless or round_ == _ROUNDS else self.scrubbed(draft)
                results[number] = (text, "repaired" if text else "withheld")
                if text:
                    waiting.append(number)
        return results
