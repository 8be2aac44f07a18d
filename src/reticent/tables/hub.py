"""Data sets of the Hugging Face hub, named as `hf:NAME` or `hf:NAME:CONFIG`."""

from collections.abc import Iterator
from pathlib import Path

from reticent.errors import InputError, needs
from reticent.tables.rows import Row, memory_rows


def is_hub_name(path: Path) -> bool:
    """Whether a path names a data set instead of a file."""
    return str(path).startswith("hf:") and not path.exists()


def hub_rows(given: str) -> Iterator[Row]:
    """The rows of all its splits, each with its split's name."""
    with needs("datasets", given):
        import datasets
    name, _, configuration = given.removeprefix("hf:").partition(":")
    datasets.disable_progress_bars()
    try:
        splits = datasets.load_dataset(name, configuration or None)
    except Exception as error:  # It raises its HTTP library's errors, and Arrow's, which may quote a row.
        raise InputError(
            f"{given}: cannot load this data set ({type(error).__name__}). Check the name and the connection; "
            "name a configuration as hf:NAME:CONFIG; for a gated one, set HF_TOKEN."
        ) from None
    yield from memory_rows(splits)
