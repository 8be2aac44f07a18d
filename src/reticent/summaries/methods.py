"""The six ways to a summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from reticent.records import Record
from reticent.seeds import derive
from reticent.summaries.guard import Guard
from reticent.summaries.options import MethodOptions
from reticent.summaries.prompts import Prompts
from reticent.summaries.writing import Draft, Frame, Scribe


@dataclass(frozen=True, repr=False)
class Example:
    """Another record's reference, reworded generically."""

    person: str
    summary: str


@dataclass(frozen=True, repr=False)
class Method:
    """`instructs` is false for a model that only summarizes, such as BART, which gets the document alone."""

    options: MethodOptions
    prompts: Prompts
    scribe: Scribe
    guard: Guard
    examples: Sequence[Example]
    instructs: bool

    def __call__(self, records: Sequence[Record]) -> list[tuple[Draft, str]]:
        """Each located record's summary, and what the guard did to it."""
        method, scribe = self.options.method, self.scribe
        drafts = [
            Draft(self.guard.scrubbed(record) if method == "guarded" else record.text) for record in records
        ]
        if method == "anonymize-first":
            drafts = scribe.rewrite(drafts, self._frames("anonymize", records))
        drafts = scribe.summarize(
            drafts, self._frames(method if method in ("private", "one-shot") else "plain", records)
        )
        if method == "anonymize-last":
            drafts = scribe.rewrite(drafts, self._frames("anonymize", records))
        if method != "guarded":
            return [(draft, "") for draft in drafts]
        # The guard hands on no reasoning, so none can leak.
        return [
            (Draft(text), status)
            for text, status in self.guard.repair(records, [draft.text for draft in drafts])
        ]

    def _frames(self, name: str, records: Sequence[Record]) -> list[Frame]:
        if not self.instructs:
            return [("", "")] * len(records)
        return [self.prompts.around(name, self.options.variant, self._example(record)) for record in records]

    def _example(self, record: Record) -> str:
        others = [
            example.summary for example in self.examples if example.person != (record.subject or record.id)
        ]
        return Random(derive(self.options.seed, record.id)).choice(others) if others else ""
