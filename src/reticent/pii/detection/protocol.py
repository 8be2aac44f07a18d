"""What a detector is."""

from collections.abc import Collection, Sequence
from typing import Protocol

from reticent.records import Span

Text = tuple[str, str]
"""A text and the code of its language."""
USUAL_SCORE = 0.8
"""The score of a span whose detector gives none."""


class Detector(Protocol):
    """Making one is cheap: it loads its model in the first `find`, which a resumed run may never call."""

    @property
    def languages(self) -> Collection[str] | None:
        """Those in which it finds a name that has no title or label, or None where no limit is known."""

    def fingerprint(self) -> str | None:
        """A hash of the user's own files that decide its finds, or None where its name says it all."""

    def find(self, texts: Sequence[Text]) -> list[list[Span]]:
        """The spans of each text, which may overlap. A text may be empty.

        Raise on a failure, since an empty list would look like a clean text.
        """
