"""Telling one state of a detector's model from the next."""

from pathlib import Path

from reticent.models.options import ModelOptions
from reticent.models.source import find_source
from reticent.runs.hashes import hash_files


def folder_fingerprint(model: str, options: ModelOptions) -> str | None:
    """A hash of a model in a folder, which can be trained again in place. A hub's or a server's has none."""
    return hash_files(find_source(model, options).files()) if Path(model).expanduser().is_dir() else None
