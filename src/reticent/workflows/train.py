"""Training: open the records and the model, train, and write the adapter's folder."""

from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any, cast

from reticent.errors import InputError
from reticent.models.opening import Trainable, is_name, training_manifest, unpack_loaded
from reticent.models.servers import is_served
from reticent.models.source import find_source
from reticent.pii.detection.finder import Finder
from reticent.prompts.layout import Layout
from reticent.runs.files import write_json
from reticent.runs.folder import (
    FORGOTTEN,
    FORMAT,
    MANIFEST,
    SUMMARY,
    RunFolder,
    new_manifest,
    open_run,
    refuse_changes,
)
from reticent.runs.hashes import hash_files, hash_pairs, hash_records, hash_texts, hash_values, record_mark
from reticent.runs.team import Team
from reticent.schemas.common import Privacy
from reticent.schemas.manifest import Manifest, StoredLayout
from reticent.schemas.training import TrainSummary
from reticent.summaries.prompts import Prompts
from reticent.summaries.tuning import instruction_records
from reticent.tables.arms import Arms, subjects_among
from reticent.tables.read import Data
from reticent.training.methods import METHODS
from reticent.training.options import TrainingOptions
from reticent.workflows.common import StrPath, detected_arms, located_arms, out_path, settings_of
from reticent.workflows.options import TrainOptions


def run_train(
    data: Data, settings: TrainOptions, *, model: Trainable, out: StrPath, holdout: Data | None = None
) -> TrainSummary:
    """Train an adapter into `out`, unless this very training has already ended there."""
    arms, finder = located_arms(data, holdout, settings)
    settings = settings.settled(any(record.target for record in arms.members))
    start = _Start(model, settings)
    settings = settings.model_copy(update={"quantize": start.quantized})
    stored = Layout(**start.training["layout"]) if start.training else None
    layout = Layout.resolve(settings, stored, start.tokens.chat_template)
    subjects = subjects_among(settings.forget_subjects, arms.members, "--forget-subjects")
    manifest = _manifest(settings, arms, start, layout, subjects, finder)
    adapter, team = RunFolder(out_path(out)), Team()
    refuse_changes(adapter, manifest)
    if (adapter.path / SUMMARY).exists() and any(adapter.path.glob("*.safetensors")):
        return cast(TrainSummary, adapter.summary())

    from reticent.training.forgetting import forget_set
    from reticent.training.run import Job, run_training

    with open_run(adapter.work.path, manifest) as work:
        arms = _prepared(detected_arms(arms, finder, work), settings)
        forgotten = forget_set(arms.members, settings, subjects) if METHODS[settings.method].forgets else []
        if team.leads:
            write_json(adapter.path / MANIFEST, manifest)
        checkpoint = work.private / "checkpoint.safetensors"
        job = Job(
            arms,
            forgotten,
            start.load(),
            start.base_name,
            start.tokens,
            layout,
            settings,
            settings.batch_tokens,
            adapter.path,
            checkpoint,
        )
        figures = run_training(job)
        figures["privacy"] = figures["privacy"] or _voided(start.training.get("privacy"), settings)
        summary: TrainSummary = {
            "format": FORMAT,
            "command": "train",
            "method": settings.method,
            "protect": settings.protect or "none",
            "loss_on": settings.loss_on or "all",
            **figures,
        }
        if team.leads:
            if forgotten:
                write_json(
                    work.private / FORGOTTEN, {"records": [record_mark(r) for r in forgotten]}, private=True
                )
            write_json(adapter.path / MANIFEST, manifest | {"privacy": summary["privacy"]})
            write_json(adapter.path / SUMMARY, summary)
    return summary


def _manifest(
    options: TrainOptions,
    arms: Arms,
    start: "_Start",
    layout: Layout,
    subjects: frozenset[str],
    finder: Finder,
) -> Manifest:
    hashes = {
        "training_data": hash_records(arms.members),
        "holdout": hash_records(arms.holdout),
        "texts": hash_texts(arms.members),
        "pairs": hash_pairs(arms.members),
        "base_model": start.fingerprint,
        "prompt": hash_values(astuple(layout)),
        "forget_set": hash_records(r for r in arms.members if (r.subject or r.id) in subjects)
        if subjects
        else None,
        "detector": finder.fingerprint(),
    }
    # Subjects can be names or record numbers, and this file travels with the adapter.
    settings = settings_of(options, TrainingOptions) | {"forget_subjects": len(subjects)}
    settings["exclude_subjects"] = bool(options.exclude_subjects)
    settings |= {"dtype": options.dtype, "detector": finder.names}
    if options.preset == "private-summaries":
        settings["task"] = options.task
    return new_manifest(
        "train",
        settings,
        hashes,
        base=start.base_name,
        layout=cast(StoredLayout, asdict(layout)),
        after=start.training.get("settings"),
    )


def _prepared(arms: Arms, options: TrainOptions) -> Arms:
    if options.protection.protects and not any(record.spans for record in arms.members):
        raise InputError(
            f"No PII is marked or found in the records, so --protect {options.protect} would protect nothing. "
            "Add spans, name PII columns with --known, choose another --detector, or pass --protect none."
        )
    if options.preset != "private-summaries":
        return arms
    prompts = Prompts(options)
    members, holdout = (instruction_records(arm, prompts) for arm in (arms.members, arms.holdout))
    return replace(
        arms, members=members, holdout=holdout, skipped=arms.skipped + len(arms.members) - len(members)
    )


def _voided(privacy: Privacy | None, options: TrainOptions) -> Privacy | None:
    """The guarantee of the adapter that training starts from, which more training without noise ends."""
    if privacy is None:
        return None
    reason = (
        f"The {options.method} stage, which read the private records without noise. The guarantee ends there."
    )
    return privacy | {"holds": False, "outside": [reason, *privacy["outside"]]}


class _Start:
    """The model to start from, whose weights load only when training is needed."""

    def __init__(self, model: Trainable, options: TrainOptions) -> None:
        if is_served(model):
            raise InputError("A served model cannot be trained here. Pass a hub name or a folder as --model.")
        self._options = options.model_copy(update={"dtype": "float32"}) if options.full else options
        self._source = source = find_source(model, options) if is_name(model) else None

        from reticent.models.loading import hash_weights, load_tokenizer
        from reticent.models.tokens import Tokens

        self.training = training_manifest(source) if source else {}
        self.quantized = options.quantize or bool(self.training.get("settings", {}).get("quantize"))
        if source:
            tokenizer, name = (
                load_tokenizer(source.name, source.tokenizer_folder, options),
                (source.base or source).name,
            )
            self.fingerprint, is_adapter = hash_files(source.files()), source.base is not None
        else:
            self._network, tokenizer = unpack_loaded(model, options)
            name, self.fingerprint = self._network.name_or_path, hash_weights(self._network)
            is_adapter = hasattr(self._network, "peft_config")
            if options.quantize and not getattr(self._network, "is_loaded_in_4bit", False):
                raise InputError(
                    "A model that is loaded cannot be quantized any more. Pass its name or folder."
                )
        from_adapter = METHODS[options.method].from_adapter
        if is_adapter and not from_adapter:
            raise InputError(
                "This is an adapter, and more training would not remove what it has learned. "
                "Pass its base model as --model."
            )
        if not is_adapter and from_adapter:
            raise InputError(
                f"--method {options.method} starts from a fine-tune. Pass its adapter's folder as --model."
            )
        self.base_name = (
            str(Path(name).expanduser().resolve()) if name and Path(name).expanduser().is_dir() else name
        )
        self.tokens = Tokens(tokenizer)

    def load(self) -> Any:
        """The network."""
        from reticent.models.loading import load_network

        if self._source is None:
            return self._network
        return load_network(self._source, self._options, len(self.tokens.tokenizer), quantize=self.quantized)
