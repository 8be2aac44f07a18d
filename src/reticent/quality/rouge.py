"""ROUGE for any script."""

import unicodedata
from functools import cache
from typing import Any

import regex

ROUGES = ("rouge1", "rouge2", "rougeL")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.V1)


class _Tokenizer:
    """rouge-score's own on ASCII. That one drops every other letter, and so gives equal Chinese texts 0."""

    def tokenize(self, text: str) -> list[str]:
        return list(_TOKEN.findall(unicodedata.normalize("NFC", text).lower()))


@cache
def _scorer() -> Any:
    from rouge_score.rouge_scorer import RougeScorer

    return RougeScorer(list(ROUGES), tokenizer=_Tokenizer())


def rouge(candidate: str, reference: str) -> dict[str, float]:
    """The F1 of ROUGE-1, -2 and -L, without stemming."""
    return {name: float(score.fmeasure) for name, score in _scorer().score(reference, candidate).items()}
