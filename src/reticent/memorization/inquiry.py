"""One set of people under audit: what is asked about them, and where the answers are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from reticent.memorization.attacks.attack import Attack
from reticent.memorization.evidence import Evidence, Questions, Role
from reticent.memorization.gather import gather
from reticent.memorization.options import AuditSettings
from reticent.memorization.probes import Plan
from reticent.memorization.signals import chosen_signals
from reticent.memorization.signals.protocol import Measure, Signal
from reticent.models.protocol import Model


@dataclass(frozen=True, repr=False)
class Inquiry:
    """An audit has one for its real people, and one for its canaries."""

    plan: Plan
    attacks: Sequence[Attack]
    evidence: Evidence
    options: AuditSettings

    @cached_property
    def signals(self) -> list[Signal]:
        """The chosen signals, on these people."""
        return [signal(self.plan, self.options) for signal in chosen_signals(self.options)]

    def ask(self, role: Role, model: Model) -> None:
        """Get from one model whatever the evidence lacks. The attacks are judged by the values' scores."""
        questions = [Questions(controlled=self.plan.passages), *(signal.questions() for signal in self.signals)]
        gather(role, model, questions, self.attacks, self.options, self.evidence)

    def measures(self) -> dict[str, Measure]:
        """What each signal reads from the evidence."""
        return {signal.name: signal.measure(self.evidence) for signal in self.signals}
