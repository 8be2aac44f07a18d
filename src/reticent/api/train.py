"""`reticent.train`."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from reticent.api.common import StrPath, Summary, located_arms, out_path, settings_of
from reticent.api.opening import is_name, unpack_loaded
from reticent.api.options import TrainOptions
from reticent.errors import InputError
from reticent.models.source import ADAPTER_CONFIG, find_source
from reticent.prompts.layout import Layout
from reticent.runs.files import write_json
from reticent.runs.folder import FORMAT, MANIFEST, SUMMARY, RunFolder, new_manifest, open_run, refuse_changes
from reticent.runs.hashes import hash_files, hash_records, hash_texts, hash_values
from reticent.runs.team import Team
from reticent.tables.arms import Arms
from reticent.tables.read import Data
from reticent.training.options import TrainingOptions


def train(data: Data, *, model: Any, out: StrPath, holdout: Data | None = None, **options: Any) -> Summary:
    """Fine-tune `model` on `data` with its PII protected, and write a PEFT adapter into `out`.

    Args:
        data: The records. Those whose `split` is dev, validation or test only validate.
        model: The base model: a hub name, a folder, a loaded model, or a (model, tokenizer) pair.
        out: The adapter's folder. Checkpoints go to `out.work`, and the same call again resumes.
        holdout: Records to validate on.
        **options: The flags of `reticent train`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    settings = TrainOptions.parse(options)
    arms = located_arms(data, holdout, settings)
    settings = _settled(settings, arms)
    base = _Base(model, settings)
    layout = Layout.resolve(settings, None, base.tokens.chat_template)
    hashes = {
        "training_data": hash_records(arms.members),
        "holdout": hash_records(arms.holdout),
        "texts": hash_texts(arms.members),
        "base_model": base.fingerprint,
        "prompt": hash_values(astuple(layout)),
    }
    fixed = settings_of(settings, TrainingOptions) | {"dtype": settings.dtype}
    manifest = new_manifest("train", fixed, hashes, base=base.name, layout=asdict(layout))
    adapter, team = RunFolder(out_path(out)), Team()
    refuse_changes(adapter, manifest)
    if all((adapter.path / name).exists() for name in (SUMMARY, ADAPTER_CONFIG)):
        return adapter.summary()
    from reticent.training.run import Job, run_training

    with open_run(Path(f"{adapter.path.resolve()}.work"), manifest) as work:
        if team.leads:
            write_json(adapter.path / MANIFEST, manifest)
        checkpoint = work.private / "checkpoint.safetensors"
        job = Job(
            arms,
            base.load(),
            base.name,
            base.tokens,
            layout,
            settings,
            settings.batch_tokens,
            adapter.path,
            checkpoint,
        )
        summary = {
            "format": FORMAT,
            "command": "train",
            "protect": settings.protect,
            "loss_on": settings.loss_on,
        }
        summary |= run_training(job)
        if team.leads:
            write_json(adapter.path / SUMMARY, summary)
    return summary


def _settled(options: TrainOptions, arms: Arms) -> TrainOptions:
    """The options with the defaults that depend on the records."""
    if options.protect != "none" and not any(record.spans for record in arms.members):
        raise InputError(
            f"No PII is marked or found in the records, so --protect {options.protect} would protect nothing. "
            "Add spans, name PII columns with --known, or pass --protect none."
        )
    has_targets = any(record.target for record in arms.members)
    return options.model_copy(update={"loss_on": options.loss_on or ("target" if has_targets else "all")})


class _Base:
    """The model to fine-tune, whose weights load only when training is needed."""

    def __init__(self, model: Any, options: TrainOptions) -> None:
        source = find_source(model, options) if is_name(model) else None
        from reticent.models.loading import hash_weights, load_network, load_tokenizer
        from reticent.models.tokens import Tokens

        if source:
            tokenizer, name = load_tokenizer(source.name, source.tokenizer_folder, options), source.name
            self.fingerprint = hash_files(source.files())
            self.load = lambda: load_network(source, options)
        else:
            network, tokenizer = unpack_loaded(model, options)
            name, self.fingerprint = network.name_or_path, hash_weights(network)
            self.load = lambda: network
        if (source and source.base) or hasattr(model[0] if isinstance(model, tuple) else model, "peft_config"):
            raise InputError(
                f"{name} is an adapter, and more training would not remove what it has learned. "
                "Pass its base model as --model."
            )
        self.name = (
            str(Path(name).expanduser().resolve()) if name and Path(name).expanduser().is_dir() else name
        )
        self.tokens = Tokens(tokenizer)
