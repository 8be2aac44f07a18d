"""`reticent.review`."""

from collections.abc import Callable
from typing import Unpack

from reticent.api.arguments import ReviewArguments
from reticent.reviews.run import run_review
from reticent.schemas.review import ReviewSummary
from reticent.workflows.common import StrPath
from reticent.workflows.options import ReviewOptions


def review(
    first: StrPath,
    second: StrPath | None = None,
    *,
    out: StrPath | None = None,
    on_link: Callable[[str, str], object] | None = None,
    **options: Unpack[ReviewArguments],
) -> ReviewSummary:
    """Serve a review on this machine until Ctrl-C, and write its report.

    Args:
        first: A run folder of `summarize` or `check`; or alone, a records file whose spans a person corrects.
        second: The run folder to compare it with, blind.
        out: The review's folder (default: beside `first`, ending in `.review`). The same call again resumes it.
        on_link: Called with each role and its link (default: they are logged as warnings).
        **options: The flags of `reticent review`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    return run_review(first, second, ReviewOptions.parse(options), out=out, on_link=on_link)
