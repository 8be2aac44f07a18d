"""`reticent.summarize`."""

from reticent.workflows.summarize import summarize

__all__ = ["summarize"]
