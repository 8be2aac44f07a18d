"""Find out whether a language model gives away personal data, whose, and how to stop it.

The names in `__all__` are the public interface. Every other module may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reticent import data
    from reticent.api.audit import audit
    from reticent.api.callback import AuditCallback
    from reticent.api.check import check
    from reticent.api.demo import demo
    from reticent.api.detect import detect
    from reticent.api.evaluate import evaluate
    from reticent.api.guard import guard
    from reticent.api.report import report
    from reticent.api.review import review
    from reticent.api.scrub import scrub
    from reticent.api.study import study
    from reticent.api.summarize import summarize
    from reticent.api.train import train
    from reticent.errors import InputError, ModelError, ReticentError, WithheldError
    from reticent.records import Known, Record, Span

__version__ = "0.1.0"
__all__ = [
    "AuditCallback",
    "InputError",
    "Known",
    "ModelError",
    "Record",
    "ReticentError",
    "Span",
    "WithheldError",
    "audit",
    "check",
    "data",
    "demo",
    "detect",
    "evaluate",
    "guard",
    "report",
    "review",
    "scrub",
    "study",
    "summarize",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import reticent` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'reticent' has no attribute '{name}'")
    if name == "data":
        return import_module("reticent.data")
    module = "errors" if name.endswith("Error") else "records" if name[0].isupper() else f"api.{name}"
    module = "api.callback" if name == "AuditCallback" else module
    return getattr(import_module(f"reticent.{module}"), name)


def __dir__() -> list[str]:
    return __all__
