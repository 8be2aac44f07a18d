"""Workflows for a caller that has their options by name, as a study's steps do."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from reticent.options import Options

T = TypeVar("T")


def with_keywords(run: Callable[..., T], parse: Callable[[Mapping[str, Any]], Options]) -> Callable[..., T]:
    """The workflow, which then parses every keyword but `out` and `model` as an option."""

    def call(*data: Any, **given: Any) -> T:
        inputs = {name: given.pop(name) for name in ("out", "model") if name in given}
        return run(*data, parse(given), **inputs)

    return call
