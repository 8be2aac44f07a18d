"""Decoding that can only write JSON of a schema."""

import json
import math
from functools import lru_cache
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
import torch

from reticent.errors import InputError
from reticent.models.protocol import Schema

_SPACING: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


@lru_cache(maxsize=2)
def _vocabulary(tokenizer: Any, size: int) -> llguidance.LLTokenizer:
    return llguidance.hf.from_tokenizer(tokenizer, n_vocab=size)


class Constraint:
    """The state of each row within the schema's grammar."""

    def __init__(self, schema: Schema, tokenizer: Any, rows: int, size: int) -> None:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(json.dumps(schema), defaults=_SPACING)
        first = llguidance.LLMatcher(_vocabulary(tokenizer, size), grammar, log_level=0)
        if first.is_error():
            raise InputError("The JSON schema cannot be enforced. Simplify it, or leave --constrain out.")
        self._matchers = [first.deep_copy() for _ in range(rows)]

    def restrict(self, logits: torch.Tensor, alive: list[int]) -> None:
        """Rule out, in place, the tokens that cannot come next in each row."""
        masks = [np.frombuffer(self._matchers[row].compute_bitmask(), np.uint8) for row in alive]
        allowed = np.unpackbits(np.stack(masks), axis=1, bitorder="little")[:, : logits.shape[1]]
        logits.masked_fill_(torch.from_numpy(allowed == 0).to(logits.device), -math.inf)

    def advance(self, alive: list[int], tokens: list[int]) -> None:
        """Take in each row's new token."""
        for row, token in zip(alive, tokens, strict=True):
            self._matchers[row].consume_token(token)
