"""The tests of the audit. A new one is a module with a `Signal`, and a place in this table.

Every report reads the table, so a signal imports numpy only where it measures.
"""

from reticent.errors import InputError, suggest
from reticent.memorization.options import AuditSettings
from reticent.memorization.signals.fields import Input, Target
from reticent.memorization.signals.link import Link
from reticent.memorization.signals.protocol import Signal
from reticent.memorization.signals.text import Recital
from reticent.memorization.signals.values import Values

SIGNALS: dict[str, type[Signal]] = {signal.name: signal for signal in (Values, Input, Target, Link, Recital)}


def chosen_signals(options: AuditSettings) -> list[type[Signal]]:
    """Those that `--signals` names, or all."""
    for name in options.signals:
        if name not in SIGNALS:
            raise InputError(
                f"--signals: there is no '{name}'.{suggest(name, SIGNALS)} Use {', '.join(SIGNALS)}."
            )
    return [signal for name, signal in SIGNALS.items() if name in (options.signals or SIGNALS)]
