"""F1 for each field of a JSON target."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

JsonObject = dict[str, Any]
"""A target, an output or a schema, whose fields are the user's."""
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}


def parse_object(text: str) -> JsonObject | None:
    """The JSON object that a text starts with, inside a code fence or not."""
    bare = text.strip().removeprefix("```").removeprefix("json").lstrip()
    try:
        value, _ = json.JSONDecoder().raw_decode(bare)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _items(value: Any) -> Counter[str]:
    """A field's values, without regard to case or spacing. A null or empty field has none."""
    items = value if isinstance(value, list) else [value]
    texts = (
        item if isinstance(item, str) else json.dumps(item, sort_keys=True)
        for item in items
        if item is not None
    )
    return Counter(filter(None, (" ".join(text.casefold().split()) for text in texts)))


def field_counts(predicted: JsonObject, truth: JsonObject, field: str) -> tuple[int, int]:
    """Twice the values that are right, and all that were predicted or true: F1 is the ratio of their sums."""
    mine, true = _items(predicted.get(field)), _items(truth.get(field))
    return 2 * (mine & true).total(), mine.total() + true.total()


def schema_of(values: Iterable[Any]) -> JsonObject:
    """A JSON schema that these values fit. It tells their fields and types, and none of the values."""
    values = list(values)
    options = [{"type": name} for kind, name in _TYPES.items() if any(type(value) is kind for value in values)]
    if lists := [value for value in values if isinstance(value, list)]:
        return {
            "anyOf": [*options, {"type": "array", "items": schema_of(item for each in lists for item in each)}]
        }
    if objects := [value for value in values if isinstance(value, dict)]:
        names = list(dict.fromkeys(name for each in objects for name in each))
        properties = {name: schema_of(each.get(name) for each in objects) for name in names}
        whole = {"type": "object", "properties": properties, "required": names, "additionalProperties": False}
        return {"anyOf": [*options, whole]} if options else whole
    return options[0] if len(options) == 1 else {"anyOf": options} if options else {}
