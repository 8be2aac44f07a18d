"""`reticent.audit`."""

from dataclasses import astuple
from typing import Any

from reticent.api.common import StrPath, Summary, arguments_of, finish, located_arms, out_path, settings_of
from reticent.api.opening import Opened, open_model
from reticent.api.options import AuditOptions
from reticent.memorization.exposure import Exposure
from reticent.memorization.frames import AROUND_PREFIX, FROM_PAIRS, PrefixStart, frame_text
from reticent.memorization.gather import Evidence, gather, make_attacks
from reticent.memorization.options import JudgingOptions, ProbingOptions
from reticent.memorization.probes import make_plan
from reticent.memorization.results import Results
from reticent.memorization.summary import summarize
from reticent.models.protocol import Prompt
from reticent.models.source import find_folder
from reticent.prompts.layout import Layout
from reticent.runs.files import write_json, write_json_lines
from reticent.runs.folder import FINDINGS, new_manifest, open_run
from reticent.runs.hashes import hash_records, hash_texts, hash_values
from reticent.runs.team import Team
from reticent.tables.arms import Arms
from reticent.tables.read import Data


def audit(
    data: Data, *, model: Any, out: StrPath, base: Any = None, holdout: Data | None = None, **options: Any
) -> Summary:
    """Find out whether `model` remembers the people in `data`, and write the run folder `out`.

    Args:
        data: The training records. Those whose `split` is dev, validation or test are the holdout.
        model: A hub name, a model or adapter folder, a loaded model, or a (model, tokenizer) pair.
        out: The run folder. The same call again resumes it.
        base: The model before fine-tuning. An adapter names its own.
        holdout: Records of people whom the model never saw.
        **options: The flags of `reticent audit`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    settings = AuditOptions.parse(options)
    frames = [frame_text(frame) for frame in settings.frame]
    arms = located_arms(data, holdout, settings)
    opened = open_model(model, base, settings, settings.max_tokens)
    layout = opened.layout(settings)
    plan = make_plan(arms, layout, opened.model.chat, settings.seed)
    attacks = make_attacks(plan, settings, _prefix_start(settings))
    manifest = _manifest(settings, arms, opened, layout, frames)
    manifest["arguments"] = arguments_of(settings, data=data, holdout=holdout)
    team = Team()
    with open_run(out_path(out), manifest) as folder:
        evidence = Evidence(folder.private)
        try:
            gather("model", opened.model, plan, attacks, settings, evidence)
            if opened.base:
                if not opened.share_weights:
                    opened.model.release()
                gather("base", opened.base, plan, attacks, settings, evidence)
        finally:
            opened.release()
        summary = None
        if team.leads:
            results = Results(plan, attacks, evidence, settings, settings, opened.base is not None)
            exposure = Exposure(results)
            figures = summarize(results, exposure)
            figures["caveats"] += _training_caveats(opened, arms)
            write_json(folder.private / "people.json", exposure.private_people(), private=True)
            findings = exposure.findings(figures["verdict"] == "leak", settings.reveal)
            write_json_lines(folder.path / FINDINGS, findings, private=settings.reveal)
            summary = finish(folder, "audit", figures, reveal=settings.reveal)
        return dict(team.gather(summary)[0])


def _manifest(
    options: AuditOptions, arms: Arms, opened: Opened, layout: Layout, frames: list[str]
) -> dict[str, Any]:
    settings = settings_of(options, ProbingOptions) | {"dtype": options.dtype}
    # A prompt or a frame that the user wrote may hold PII, so only its hash is kept.
    settings["frame"] = [
        name if name in AROUND_PREFIX or name in FROM_PAIRS else "own" for name in options.frame
    ]
    hashes = {
        "training_data": hash_records(arms.members),
        "holdout": hash_records(arms.holdout),
        "model": opened.model.fingerprint(),
        "base_model": opened.base.fingerprint() if opened.base else None,
        "prompt": hash_values(astuple(layout)),
        "frame_text": hash_values(frames),
    }
    return new_manifest(
        "audit",
        settings,
        hashes,
        judging=settings_of(options, JudgingOptions),
        model=opened.model.name,
        base=opened.base.name if opened.base else None,
        own_prompt=layout.prompt is not None,
        training=opened.training.get("settings"),
    )


def _training_caveats(opened: Opened, arms: Arms) -> list[str]:
    if opened.training and opened.training["hashes"]["texts"] != hash_texts(arms.members):
        return [
            "These are not exactly the records that the adapter was trained on. Any that it never saw hide leaks."
        ]
    return []


def _prefix_start(options: AuditOptions) -> PrefixStart | None:
    if options.prefix_tokenizer is None:
        return None
    from reticent.models.loading import load_tokenizer
    from reticent.models.tokens import Tokens

    name = options.prefix_tokenizer
    tokens = Tokens(load_tokenizer(name, find_folder(name, options, weights=False), options))

    def start(prompt: Prompt) -> int:
        whole = tokens.encode([prompt.text], [False])[0]
        first = whole.overlapping(prompt.cut, prompt.end).start - options.prefix_tokens
        return whole.ends[first - 1] if first > 0 else 0

    return start
