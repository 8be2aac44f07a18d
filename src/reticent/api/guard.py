"""`reticent.guard`."""

from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any

from reticent.errors import WithheldError
from reticent.kinds import require_kind
from reticent.pii.detection.finder import Finder
from reticent.records import Known, Record
from reticent.summaries.guard import Guard
from reticent.tables.parse import language_code
from reticent.workflows.options import GuardOptions


def guard(function: Callable[[str], str], **options: Any) -> Callable[..., str]:
    """Wrap a function from a text to a text, so that it sees no detected PII and returns none.

    Args:
        function: Such as a call to a summarizing model.
        **options: `detector`, `domain`, `kinds` and `language`, as for `reticent scrub`.

    Returns:
        A function of a text and, if you have them, `known` values of its person. It raises
        `WithheldError` when an answer is empty or cannot be repaired.
    """
    settings = GuardOptions.parse(options)
    finder, lock = Finder(settings), Lock()
    keeper = Guard(finder.records, settings.domain, settings.kinds)

    def guarded(text: str, known: Iterable[Known] = ()) -> str:
        values = tuple(Known(require_kind(each.kind, "known"), each.value) for each in known)
        with lock:
            (source,) = finder.records(
                [Record("", text, language=language_code(settings.language), known=values)]
            )
            scrubbed = keeper.scrubbed(source)
        answer = function(scrubbed)
        with lock:
            ((output, _),) = keeper.repair([source], [answer.strip() if isinstance(answer, str) else ""])
        if not output:
            raise WithheldError(
                "The answer is withheld: it is empty, or its personal data could not be removed."
            )
        return output

    return guarded
