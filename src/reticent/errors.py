"""The errors that Reticent raises on purpose. No message may hold a PII value."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class ReticentError(Exception):
    """Base of every expected failure. `exit_status` is what the command line exits with."""

    exit_status = 2


class InputError(ReticentError):
    """A file, record, option or run folder cannot be used as given."""


class ModelError(ReticentError):
    """A model or a server failed."""

    exit_status = 4


class WithheldError(ModelError):
    """A guarded function gave an answer that could not be made safe."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, with a leading space, or nothing."""
    near = get_close_matches(word, list(choices), n=1)
    return f" Did you mean '{near[0]}'?" if near else ""


def flag(option: str) -> str:
    """The command-line spelling of a Python option."""
    return "--" + option.strip("_").replace("_", "-")


@contextmanager
def needs(extra: str, what: str) -> Iterator[None]:
    """Turn a failed import into the command that installs it."""
    try:
        yield
    except ImportError:
        raise InputError(
            f"{what} needs the extra '{extra}'. In Reticent's folder, run: pip install '.[{extra}]'"
        ) from None


def unexpected(error: BaseException) -> str:
    """Where an error came from, without its message: another library's may quote a record."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Unexpected {type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}. Its message is "
        "withheld, since it may hold personal data. Set RETICENT_TRACEBACK=1 to see it, and please report it."
    )
