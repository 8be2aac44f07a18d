"""A PII value, apart from how one text happens to write it."""

from dataclasses import dataclass

from reticent.pii.text import names
from reticent.pii.text.decoding import plain
from reticent.pii.text.language import language
from reticent.pii.text.words import Words


@dataclass(frozen=True, slots=True, repr=False)
class Value:
    """A PII value to look for."""

    kind: str
    text: str
    language: str | None = None

    @property
    def words(self) -> Words:
        """Its words, decoded."""
        return plain(self.text)

    @property
    def key(self) -> tuple[str, str]:
        """Equal for two spellings that differ only in case, accents, punctuation, encoding or a title."""
        words = self.words
        kept = names.core(words, language(self.language)) if self.kind == "name" else range(len(words))
        return self.kind, "".join(words.keys[kept.start : kept.stop])
