"""Reading and checking the spans of a row."""

import re
from collections.abc import Mapping
from typing import Any

from reticent.console import log
from reticent.kinds import kind_of
from reticent.records import Field, Identifier, Span
from reticent.tables.cells import BadRowError, as_key
from reticent.tables.forms import Content, places

_IDENTIFIERS: dict[str, Identifier] = {"direct": "direct", "quasi": "quasi"}
_LARGEST_SCORE = 1e9
_ALIASES = ("prompt", "completion", "output")


class Labels:
    """Maps a file's labels to kinds, and reports each unknown label once."""

    def __init__(self) -> None:
        self._reported: set[str] = set()

    def kind(self, label: str) -> str:
        """The label's kind; `other` for an unknown one."""
        kind = kind_of(label)
        if kind is None:
            # With its keys mixed up, a file has values where its labels belong.
            shown = f"'{label}'" if re.fullmatch(r"[A-Z_-]{2,40}|[a-z_-]{2,40}", label) else "in mixed case"
            if shown not in self._reported:
                self._reported.add(shown)
                log.warning("The label %s is unknown, and is treated as 'other'.", shown)
        return kind or "other"


def first(item: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of `keys` that has one."""
    return next((item[key] for key in keys if item.get(key) is not None), None)


def parse_span(item: Mapping[str, Any], number: int, content: Content, labels: Labels) -> Span:
    """One span, checked against the text that it indexes."""
    start = _offset(first(item, "start", "start_offset", "begin"))
    end = _offset(first(item, "end", "end_offset"))
    label = as_key(first(item, "kind", "label", "entity_type", "type", "entity_group"))
    if start is None or end is None or label is None:
        raise BadRowError(f"span {number} needs whole numbers as 'start' and 'end', and a 'kind'")
    field, shift, text = _indexed(as_key(item.get("field")), number, content)
    if not 0 <= start < end <= len(text):
        raise BadRowError(
            f"span {number} runs from {start} to {end}, but its {field} has {len(text)} characters. "
            "Offsets count code points from 0, and the end is exclusive and after the start"
        )
    stated = first(item, "text", "value", "span_text")
    if stated is not None and str(stated) != text[start:end]:
        raise BadRowError(
            f"span {number} ({start} to {end}) does not mark the text that it states. "
            "Offsets must count code points, not bytes or UTF-16 units"
        )
    kind = labels.kind(label)
    identifier = as_key(first(item, "identifier", "identifier_type", "sensitivity_class")) or ""
    score = item.get("score")
    return Span(
        start + shift,
        end + shift,
        kind,
        field,
        entity=as_key(first(item, "entity", "cluster_id", "entity_id")),
        identifier=_IDENTIFIERS.get(identifier.lower().removesuffix("_identifier")),
        label=None if label == kind else label,
        detector=as_key(item.get("detector")),
        score=float(score) if isinstance(score, int | float) and abs(score) < _LARGEST_SCORE else None,
    )


def _offset(cell: Any) -> int | None:
    text = as_key(cell)
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,12}", text) else None


def _indexed(name: str | None, number: int, content: Content) -> tuple[Field, int, str]:
    """The field that a span lies in, where its offsets start there, and the text that they index."""
    own = places(content)
    if name not in own:
        names = [each for each in own if each and "whole" not in each and each not in _ALIASES]
        raise BadRowError(f"the 'field' of span {number} must be {' or '.join(names)}")
    return own[name]
