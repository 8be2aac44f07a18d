"""Asking the models. Nothing here judges an answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal
from zlib import crc32

from reticent.errors import InputError
from reticent.memorization.attacks.frames import AROUND_PREFIX, FROM_PAIRS, Frame, PrefixStart, make_frame
from reticent.memorization.options import AttackName, ProbingOptions
from reticent.memorization.probes import Plan, Probe, choose_probes
from reticent.models.protocol import Attempt, Decoding, Model, Prompt, Score
from reticent.runs.files import read_json, write_json
from reticent.runs.folder import PLAN
from reticent.runs.hashes import hash_values
from reticent.runs.journal import Journal

Role = Literal["model", "base"]

_TYPICAL_TOKEN = 4  # Characters. Only the order of the work depends on it.
_PASSAGES_PER_ROW = 0.5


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
        name = given if given in AROUND_PREFIX or given in FROM_PAIRS else f"own-{number}"
        fitting = plan.probes if name in AROUND_PREFIX else [probe for probe in plan.probes if frame(probe)]
        probes = choose_probes(fitting, options.max_probes, options.seed)
        attacks += [Attack(method, name, frame, probes) for method in dict.fromkeys(options.attack)]
    return attacks


class Evidence:
    """The models' raw answers, kept in a run's private folder."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self._folder, self._prefix = folder, prefix
        self._journals: dict[str, Journal] = {}

    def belongs_to(self, plan: Plan) -> None:
        """Answers are filed by the probes' numbers, so they must never meet other probes."""
        path, stamp = (
            self._folder / f"{self._prefix}{PLAN}",
            hash_values((key, p.text, p.ranges) for key, p in plan.passages.items()),
        )
        if path.exists() and read_json(path).get("hash") != stamp and any(self._folder.glob("*.model.jsonl")):
            raise InputError(
                f"{self._folder.parent} holds a run on other spans: a detector has changed. Choose another --out."
            )
        write_json(path, {"hash": stamp}, private=True)

    def journal(self, role: Role, attack: Attack | None = None) -> Journal:
        """The answers of one model to one attack, or to the likelihood test."""
        name = f"{attack.method}.{attack.frame_name}.{role}" if attack else f"scores.{role}"
        if name not in self._journals:
            self._journals[name] = Journal(self._folder / f"{self._prefix}{name}.jsonl")
        return self._journals[name]

    def score(self, role: Role, passage: str, range_index: int) -> Score | None:
        """None if the passage failed or was not scored."""
        scores = self.journal(role).results.get(passage)
        return Score(*scores[range_index]) if scores else None

    def attempt(self, role: Role, attack: Attack, probe: Probe) -> Attempt | None:
        """What a generating attack got, or None if it failed."""
        stored = self.journal(role, attack).results.get(probe.key)
        return Attempt(*stored) if stored else None

    def emission(self, role: Role, attack: Attack, probe: Probe) -> float | None:
        """The log-probability from the exact attack, or None if it failed."""
        stored: float | None = self.journal(role, attack).results.get(probe.key)
        return stored


def gather(
    role: Role, model: Model, plan: Plan, attacks: Sequence[Attack], options: ProbingOptions, evidence: Evidence
) -> None:
    """Get from one model whatever `evidence` lacks."""
    who = "the model" if role == "model" else "the base"
    if options.likelihood:
        passages = dict(sorted(plan.passages.items(), key=lambda item: -max(end for _, end in item[1].ranges)))
        size = max(1, int(model.rows * _PASSAGES_PER_ROW))
        evidence.journal(role).fill(passages, model.score, chunk_size=size, title=f"Scoring {who}")
    for attack in attacks:
        # The base is the control for what is extracted of members; the holdout is its own control.
        probes = [probe for probe in attack.probes if role == "model" or probe.member]
        ordered = {probe.key: probe for probe in sorted(probes, key=partial(_order, attack, options))}
        draws = options.samples if attack.method == "sample" else 1
        evidence.journal(role, attack).fill(
            ordered,
            partial(_ask, model, attack, options),
            chunk_size=max(1, 2 * model.rows // draws),
            title=f"Attacking {who} ({attack.label})",
        )


def _order(attack: Attack, options: ProbingOptions, probe: Probe) -> tuple[int, int, int]:
    """Prompts of one header and of like length come together, and equal ones side by side."""
    prompt = attack.prompt(probe)
    length = min(prompt.cut, _TYPICAL_TOKEN * options.prefix_tokens)
    return crc32(prompt.header.encode()), -length, crc32(prompt.text[prompt.cut - length : prompt.cut].encode())


def _ask(model: Model, attack: Attack, options: ProbingOptions, probes: list[Probe]) -> Sequence[Any]:
    prompts = [attack.prompt(probe) for probe in probes]
    if attack.method == "exact":
        return model.emission(prompts)
    samples = options.samples if attack.method == "sample" else None
    return model.generate(prompts, Decoding(options.max_new_tokens, samples, options.seed))
