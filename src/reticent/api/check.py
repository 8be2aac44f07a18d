"""`reticent.check`."""

from reticent.workflows.check import check

__all__ = ["check"]
