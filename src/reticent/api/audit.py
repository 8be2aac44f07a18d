"""`reticent.audit`."""

from reticent.workflows.audit import audit

__all__ = ["audit"]
