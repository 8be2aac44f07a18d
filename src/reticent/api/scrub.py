"""`reticent.scrub`."""

from typing import Unpack

from reticent.api.arguments import ScrubArguments
from reticent.schemas.marking import ScrubSummary
from reticent.tables.read import Data
from reticent.workflows.common import StrPath
from reticent.workflows.options import ScrubOptions
from reticent.workflows.scrub import run_scrub


def scrub(data: Data, *, out: StrPath, **options: Unpack[ScrubArguments]) -> ScrubSummary:
    """Write the records of `data` to the file `out`, with their PII replaced.

    Args:
        data: The records.
        out: A `.jsonl` file. Its spans mark the stand-ins.
        **options: The flags of `reticent scrub`, with underscores. `--with` is `with_`.

    Returns:
        The counts.
    """
    named = {"with_" if name == "with" else name: each for name, each in options.items()}
    return run_scrub(data, ScrubOptions.parse(named), out=out)
