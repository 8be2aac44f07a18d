"""`reticent.audit`."""

from dataclasses import astuple, replace
from typing import Any, NamedTuple, cast

from reticent.console import log
from reticent.errors import InputError, ModelError
from reticent.memorization.attacks.frames import AROUND_PREFIX, FROM_PAIRS, PrefixStart, frame_text
from reticent.memorization.canaries import canary_arms, canary_figures
from reticent.memorization.exposure import Exposure
from reticent.memorization.figures import value_rows
from reticent.memorization.gather import Attack, Evidence, Role, gather, make_attacks
from reticent.memorization.options import JudgingOptions, ProbingOptions
from reticent.memorization.probes import Plan, make_plan
from reticent.memorization.provenance import History, history_of
from reticent.memorization.results import Results
from reticent.memorization.summary import summarize
from reticent.models.opening import AnyModel, Opened, is_name, open_model
from reticent.models.protocol import Model, Prompt
from reticent.models.source import find_folder
from reticent.pii.detection.finder import Finder
from reticent.prompts.layout import Layout
from reticent.runs.files import write_json, write_json_lines
from reticent.runs.folder import FINDINGS, RunFolder, new_manifest, open_run
from reticent.runs.hashes import hash_records, hash_values
from reticent.runs.team import Team
from reticent.schemas.audit import AuditSummary
from reticent.schemas.manifest import Manifest
from reticent.tables.arms import Arms
from reticent.tables.options import TableOptions
from reticent.tables.read import Data, canary_path, path_of, read_records
from reticent.training.options import FORGETTING
from reticent.workflows.common import (
    StrPath,
    arguments_of,
    conclude,
    detected_arms,
    located_arms,
    out_path,
    settings_of,
)
from reticent.workflows.options import AuditOptions

_USUAL_DELTA = 1e-5


def run_audit(
    data: Data,
    settings: AuditOptions,
    *,
    model: AnyModel,
    out: StrPath,
    base: AnyModel | None = None,
    holdout: Data | None = None,
) -> AuditSummary:
    """Ask the models for what the folder `out` lacks, judge it, and write the report."""
    frames = [frame_text(frame) for frame in settings.frame]
    arms, finder = located_arms(data, holdout, settings)
    canaries = _canaries(data, arms, settings)
    opened = open_model(model, base, settings, settings.max_tokens)
    settings, layout = _within_reach(settings, opened), opened.layout(settings)
    manifest = _manifest(settings, arms, canaries, opened, layout, frames, finder)
    manifest["arguments"] = arguments_of(settings, data=data, holdout=holdout)
    team, summary = Team(), None
    with open_run(out_path(out), manifest) as folder:
        trained_on = arms.members
        if canaries:
            arms = replace(arms, members=[record for record in arms.members if not record.is_canary])
        if canaries and not settings.likelihood:
            unmeasured = "The canaries were not measured, since that needs the likelihood test."
            arms = replace(arms, warnings=(*arms.warnings, unmeasured))
        plan = make_plan(detected_arms(arms, finder, folder), layout, opened.model.chat, settings.seed)
        work = [_Work(plan, make_attacks(plan, settings, _prefix_start(settings)), Evidence(folder.private))]
        if canaries and settings.likelihood:
            planted = make_plan(canaries, layout, opened.model.chat, settings.seed)
            work.append(_Work(planted, [], Evidence(folder.private, "canaries.")))
        if team.leads:
            work[0].evidence.belongs_to(plan)
        _ask(opened, work, settings)
        if team.leads:
            results = Results(*work[0], settings, settings, opened.base is not None)
            adapter = out_path(model) if is_name(model) else None
            forgets = opened.training.get("settings", {}).get("method") in FORGETTING
            history = history_of(opened.training, adapter, trained_on, plan.arms, finder.names, forgets=forgets)
            summary = _judge(folder, results, work[1:], history, settings.reveal)
        return cast(AuditSummary, team.gather(summary)[0])


class _Work(NamedTuple):
    plan: Plan
    attacks: list[Attack]
    evidence: Evidence


def _judge(
    folder: RunFolder, results: Results, canaries: list[_Work], history: History, reveal: bool
) -> AuditSummary:
    """The summary, with the findings, the private lists and the report written into the folder."""
    delta = history.privacy["delta"] if history.privacy else _USUAL_DELTA
    planted = next(
        (canary_figures(each.plan, each.evidence, results.has_base, delta) for each in canaries), None
    )
    exposure = Exposure(results)
    summary = summarize(results, exposure, history, planted)
    write_json(folder.private / "people.json", exposure.private_people(), private=True)
    write_json(folder.private / "values.json", {"values": value_rows(results)}, private=True)
    write_json_lines(
        folder.path / FINDINGS, exposure.findings(summary["verdict"] == "leak", reveal), private=reveal
    )
    return conclude(folder, summary, reveal=reveal)


def _ask(opened: Opened, work: list[_Work], options: AuditOptions) -> None:
    models: list[tuple[Role, Model | None]] = [("model", opened.model), ("base", opened.base)]
    try:
        for role, model in models:
            if model:
                for plan, attacks, evidence in work:
                    gather(role, model, plan, attacks, options, evidence)
                if not opened.share_weights:
                    model.release()
    finally:
        opened.release()


def _within_reach(options: AuditOptions, opened: Opened) -> AuditOptions:
    """Without the likelihood test if a server cannot score, which rules `no_leak_found` out."""
    unable = [model.name for model in (opened.model, opened.base) if model and not model.can_score]
    if unable and "exact" in options.attack:
        raise ModelError(
            f"{unable[0]} gives no log-probabilities of a prompt, which --attack exact needs. Use sample."
        )
    if unable and options.likelihood:
        log.warning("%s gives no log-probabilities of a prompt, so only the attacks run.", unable[0])
    return options.model_copy(update={"likelihood": False}) if unable else options


def _canaries(data: Data, arms: Arms, options: AuditOptions) -> Arms | None:
    path, given = options.canaries, path_of(data)
    if path is None and any(record.is_canary for record in arms.members):
        path = given and canary_path(given)
        if not path or not path.exists():
            raise InputError(
                "The records hold canaries. Name the second file that `data plant` wrote with --canaries."
            )
    return canary_arms(list(read_records(path, TableOptions())), arms.members, str(path)) if path else None


def _manifest(
    options: AuditOptions,
    arms: Arms,
    canaries: Arms | None,
    opened: Opened,
    layout: Layout,
    frames: list[str],
    finder: Finder,
) -> Manifest:
    settings = settings_of(options, ProbingOptions) | {"dtype": options.dtype, "detector": finder.names}
    # A prompt or a frame that the user wrote may hold PII, so only its hash is kept.
    settings["frame"] = [
        name if name in AROUND_PREFIX or name in FROM_PAIRS else "own" for name in options.frame
    ]
    hashes = {
        "training_data": hash_records(arms.members),
        "holdout": hash_records(arms.holdout),
        "canaries": hash_records(canaries.members + canaries.holdout) if canaries else None,
        "model": opened.model.fingerprint(),
        "base_model": opened.base.fingerprint() if opened.base else None,
        "prompt": hash_values(astuple(layout)),
        "frame_text": hash_values(frames),
        "detector": finder.fingerprint(),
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
        trained_after=opened.training.get("after"),
    )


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


def audit(data: Data, *, model: Any, out: StrPath, **options: Any) -> Any:
    """For callers that hold unparsed options."""
    base, holdout = options.pop("base", None), options.pop("holdout", None)
    return run_audit(data, AuditOptions.parse(options), model=model, out=out, base=base, holdout=holdout)
