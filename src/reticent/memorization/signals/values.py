"""`values`: how familiar the model finds a person's marked PII."""

from reticent.memorization.evidence import Evidence, Questions
from reticent.memorization.signals.protocol import Measure, Signal, Stretch


class Values(Signal):
    """The tokens of the values that cannot be copied from earlier in the prompt."""

    name = "values"
    title = "Their names, numbers and dates"
    of_marked_values = True
    shows = "identifiers"
    finding = "It knows the names, numbers or dates of people it was trained on better than those of others."

    def questions(self) -> Questions:
        """The probes' passages."""
        return Questions(controlled=self.plan.passages)

    def measure(self, evidence: Evidence) -> Measure:
        """Over the kinds that are judged."""
        from reticent.memorization.signals.familiarity import familiarity

        plan, kinds = self.plan, self.options.kinds
        stretches = [
            Stretch(probe.person, probe.passage, plan.passages[probe.passage], probe.range_index)
            for probe in plan.probes
            if self.options.likelihood and (not kinds or probe.span.kind in kinds)
        ]
        return familiarity(stretches, evidence)
