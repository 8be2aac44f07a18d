"""`reticent.detect`."""

from reticent.workflows.detect import detect

__all__ = ["detect"]
