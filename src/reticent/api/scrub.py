"""`reticent.scrub`."""

from reticent.workflows.scrub import scrub

__all__ = ["scrub"]
