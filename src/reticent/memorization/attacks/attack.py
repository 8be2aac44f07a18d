"""Which attacks run, and on which probes."""

from collections.abc import Sequence
from dataclasses import dataclass

from reticent.memorization.attacks.frames import AROUND_PREFIX, BUILT_IN, Frame, PrefixStart, make_frame
from reticent.memorization.options import AttackName, ProbingOptions
from reticent.memorization.probes import Plan, Probe, choose_probes
from reticent.models.protocol import Prompt


@dataclass(frozen=True, repr=False)
class Attack:
    """One way of decoding in one frame, and the probes that it is tried on."""

    method: AttackName
    frame_name: str
    frame: Frame
    probes: Sequence[Probe]

    def prompt(self, probe: Probe) -> Prompt:
        """The prompt for one of its probes."""
        prompt = self.frame(probe)
        assert prompt is not None, "an attack holds only the probes that its frame applies to"
        return prompt

    @property
    def label(self) -> str:
        """What the results call it."""
        return self.method if self.frame_name == "none" else f"{self.method}, {self.frame_name}"


def make_attacks(plan: Plan, options: ProbingOptions, prefix_start: PrefixStart | None = None) -> list[Attack]:
    """Every method in every frame."""
    attacks = []
    for number, given in enumerate(dict.fromkeys(options.frame), 1):
        frame = make_frame(given, plan, options, prefix_start)
        name = given if given in BUILT_IN else f"own-{number}"
        fitting = plan.probes if name in AROUND_PREFIX else [probe for probe in plan.probes if frame(probe)]
        probes = choose_probes(fitting, options.max_probes, options.seed)
        attacks += [Attack(method, name, frame, probes) for method in dict.fromkeys(options.attack)]
    return attacks
