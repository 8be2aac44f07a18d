"""Asking the models. Nothing here judges an answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from zlib import crc32

from reticent.memorization.attacks.attack import Attack
from reticent.memorization.evidence import Evidence, Questions, Role
from reticent.memorization.options import ProbingOptions
from reticent.memorization.probes import Probe
from reticent.models.protocol import Decoding, Model, Passage, Prompt, Score

_TYPICAL_TOKEN = 4  # Characters. Only the order of the work depends on it.
_DIGITS = 6


def gather(
    role: Role,
    model: Model,
    questions: Sequence[Questions],
    attacks: Sequence[Attack],
    options: ProbingOptions,
    evidence: Evidence,
) -> None:
    """Get from one model whatever `evidence` lacks."""
    who, passages, prompts = f"the {role}", dict[str, Passage](), dict[str, Prompt]()
    for asked in questions:
        passages |= asked.controlled
        if role == "model":
            passages |= asked.alone
            prompts |= asked.continued
    if options.likelihood:
        evidence.journal(role).fill(
            _by_length(passages), partial(score_together, model), chunk_size=model.rows, title=f"Scoring {who}"
        )
    if prompts:
        evidence.journal(role, "continuations").fill(
            dict(sorted(prompts.items(), key=lambda item: -item[1].cut)),
            lambda chunk: model.generate(chunk, Decoding(options.max_new_tokens)),
            chunk_size=2 * model.rows,
            title="Continuing records",
        )
    for attack in attacks if role != "reference" else ():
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


def _by_length(passages: Mapping[str, Passage]) -> dict[str, Passage]:
    """The longest first, and those with the same text side by side."""
    reach: dict[str, int] = defaultdict(int)
    for passage in passages.values():
        reach[passage.text] = max(reach[passage.text], *(end for _, end in passage.ranges))
    return dict(sorted(passages.items(), key=lambda item: (-reach[item[1].text], item[1].text)))


def score_together(model: Model, passages: Sequence[Passage]) -> list[list[Score] | None]:
    """One pass for each distinct text, over the ranges of all the passages that have it."""
    ranges: dict[tuple[str, bool], dict[tuple[int, int], None]] = defaultdict(dict)
    for passage in passages:
        ranges[passage.text, passage.raw] |= dict.fromkeys(passage.ranges)
    merged = [Passage(text, tuple(own), raw) for (text, raw), own in ranges.items()]
    answers = {
        (passage.text, passage.raw): dict(zip(passage.ranges, map(_rounded, scores), strict=True))
        for passage, scores in zip(merged, model.score(merged), strict=True)
        if scores
    }
    return [
        [own[bounds] for bounds in passage.ranges]
        if (own := answers.get((passage.text, passage.raw)))
        else None
        for passage in passages
    ]


def _rounded(score: Score) -> Score:
    """Further digits are noise, and would double the size of a journal."""
    return score._replace(log_probs=[round(log_prob, _DIGITS) for log_prob in score.log_probs])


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
