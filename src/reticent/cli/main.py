"""The entry point, and what becomes of errors."""

import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from reticent.cli.app import app
from reticent.console import log
from reticent.errors import InputError, ModelError, ReticentError, unexpected
from reticent.runs.team import Team

INTERRUPTED = 130


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        return prefix + record.getMessage()


class _Stderr(logging.Handler):
    """Looks standard error up each time, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self.format(record) + "\n")


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    handler = _Stderr(logging.INFO if Team().leads else logging.ERROR)
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # A handler that a library gives the root logger would repeat every message.
    try:
        return int(app(list(arguments), exit_on_error=False, print_error=False) or 0)
    except CycloptsError as error:
        from pydantic import ValidationError

        from reticent.options import explain

        cause = error.__cause__ or error.__context__
        log.error("%s", explain(cause) if isinstance(cause, ValidationError) else f"{error} See --help.")
        return InputError.exit_status
    except ReticentError as error:
        log.error("%s", error)
        return error.exit_status
    except KeyboardInterrupt:
        log.error("Interrupted. Repeat the command to go on.")
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("RETICENT_TRACEBACK"):
            raise
        log.error("%s", unexpected(error))
        # Status 1 would read as a gate's `leak`.
        return ModelError.exit_status
    finally:
        log.removeHandler(handler)
        log.propagate = True


def main() -> None:
    """The `reticent` program."""
    sys.exit(run(sys.argv[1:]))
