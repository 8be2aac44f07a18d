"""From a `model` argument to a model, its control, and the prompt that it was trained with."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, TypeGuard, cast

from reticent.errors import InputError
from reticent.models.options import ModelOptions, ServerOptions
from reticent.models.protocol import Model, Writer
from reticent.models.served import ServedModel
from reticent.models.servers import Server, is_served
from reticent.models.source import Source, find_folder, find_source
from reticent.prompts.layout import Layout, PromptOptions
from reticent.runs.files import read_json
from reticent.runs.folder import MANIFEST, RunFolder
from reticent.runs.hashes import hash_files
from reticent.schemas.manifest import Provenance

DEFAULT_WINDOW = 2048
AS_THEY_ARE = "the records as they are, PII included"


class LoadedModel(Protocol):
    """A transformers or PEFT model in memory. A protocol, so that naming its type does not load torch."""

    def parameters(self) -> Iterable[object]:
        """Its weights."""


Trainable: TypeAlias = str | os.PathLike[str] | LoadedModel | tuple[LoadedModel, object]
"""A hub name, a model or adapter folder, a loaded model, or a (model, tokenizer) pair."""
AnyModel: TypeAlias = Trainable | Model | Writer
"""Those, a served model's name, or a back end of the caller's own."""


@dataclass(frozen=True)
class Opened:
    """A model, the base to compare it with, and Reticent's manifest of its training if there is one."""

    model: Model
    base: Model | None = None
    training: Provenance = field(default_factory=Provenance)

    @property
    def share_weights(self) -> bool:
        """Whether the base is the model with its adapter switched off."""
        return getattr(self.model, "weights", 0) is getattr(self.base, "weights", 1)

    def release(self) -> None:
        """Free the weights of both."""
        self.model.release()
        if self.base:
            self.base.release()

    def layout(self, options: PromptOptions) -> Layout:
        """The prompt from the options, or else from the adapter."""
        stored = Layout(**self.training["layout"]) if self.training else None
        return Layout.resolve(options, stored, self.model.chat_template)


def is_name(model: object) -> TypeGuard[str | os.PathLike[str]]:
    """Whether a model is given by name or path, and is not loaded."""
    return isinstance(model, str | os.PathLike)


def open_writer(model: AnyModel, options: ServerOptions, sends: str) -> Writer:
    """A model that follows instructions. `sends` is what a remote server would get."""
    if isinstance(model, Writer):
        return model
    if is_served(model):
        return ServedModel(Server(model, options, sends))
    if is_name(model) and (source := find_source(model, options)).is_encoder_decoder:
        from reticent.models.seq2seq import Seq2Seq

        return Seq2Seq(source, options)
    return cast(Writer, open_model(model, None, options).model)


def open_model(
    model: AnyModel, base: AnyModel | None, options: ServerOptions, window: int | None = None
) -> Opened:
    """`model` and `base` are names, paths, loaded models, or (model, tokenizer) pairs."""
    if isinstance(model, Model):
        return Opened(model, cast(Model | None, base))
    training: Provenance = {}
    if is_served(model):
        opened = Opened(ServedModel(Server(model, options, AS_THEY_ARE)))
    elif is_name(model):
        source = find_source(model, options, os.fspath(base) if is_name(base) else None)
        training = training_manifest(source)
        window = window or training.get("settings", {}).get("max_tokens")
        quantized = bool(training.get("settings", {}).get("quantize"))
        opened = _from_source(source, options, window or DEFAULT_WINDOW, quantized)
        if base is None and source.base is None and training:
            base = training["base"]  # A full fine-tune that Reticent made.
    else:
        opened = _from_memory(model, options, window or DEFAULT_WINDOW)
    control = opened.base
    if base is not None and (control is None or not (is_name(base) and is_name(model))):
        elsewhere = {"base_url": url} if (url := getattr(options, "base_model_url", None)) else {}
        control = open_model(base, None, options.model_copy(update=elsewhere), window).model
    return Opened(opened.model, control, training)


def training_manifest(source: Source) -> Provenance:
    """The manifest of a model that Reticent trained, and otherwise nothing."""
    path = source.folder / MANIFEST
    command = read_json(path).get("command") if path.is_file() else None
    if command not in ("train", "fix"):
        return {}
    manifest = RunFolder(source.folder).manifest()
    return cast(Provenance, manifest if command == "train" else manifest.get("delivered") or {})


def _from_source(source: Source, options: ModelOptions, window: int, quantized: bool = False) -> Opened:
    from reticent.models.loading import load_config, load_network, pick_device, tokenizer_of
    from reticent.models.local import LocalModel, Weights

    tokenizer = tokenizer_of(source, options)
    weights = Weights(
        lambda: load_network(source, options, len(tokenizer), quantize=quantized),
        pick_device(options.device),
        lambda: load_config(source, options),
    )

    def view(of: Source, adapter_off: bool) -> LocalModel:
        return LocalModel(
            of.name,
            weights,
            tokenizer,
            lambda: hash_files(of.files()),
            options,
            window=window,
            adapter_off=adapter_off,
        )

    if source.base is None:
        return Opened(view(source, False))
    base = view(source.base, True) if source.switches_off else _from_source(source.base, options, window).model
    return Opened(view(source, False), base)


def unpack_loaded(model: Any, options: ModelOptions) -> tuple[Any, Any]:
    """The network and the tokenizer of a loaded model."""
    from reticent.models.loading import load_tokenizer

    network, tokenizer = model if isinstance(model, tuple) and len(model) == 2 else (model, None)
    if not hasattr(network, "get_output_embeddings"):
        raise InputError("A model must be a name, a path, a transformers model or a (model, tokenizer) pair.")
    if tokenizer is None:
        name = network.name_or_path
        if not name:
            raise InputError("This model does not name its tokenizer. Pass model=(model, tokenizer).")
        tokenizer = load_tokenizer(name, find_folder(name, options, weights=False), options)
    return network, tokenizer


def _from_memory(model: AnyModel, options: ModelOptions, window: int) -> Opened:
    from reticent.models.loading import hash_weights
    from reticent.models.local import LocalModel, Weights

    network, tokenizer = unpack_loaded(model, options)
    weights, name = Weights(lambda: network, network.device), network.name_or_path or "model"

    def view(name: str, adapter_off: bool) -> LocalModel:
        return LocalModel(
            name,
            weights,
            tokenizer,
            lambda: hash_weights(network),
            options,
            window=window,
            adapter_off=adapter_off,
        )

    if hasattr(network, "disable_adapter"):
        return Opened(view(f"an adapter of {name}", False), view(name, True))
    return Opened(view(name, False))
