"""`reticent.train`."""

from reticent.workflows.train import train

__all__ = ["train"]
