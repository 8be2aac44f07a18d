"""`reticent.evaluate`."""

from reticent.workflows.evaluate import evaluate

__all__ = ["evaluate"]
