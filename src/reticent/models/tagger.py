"""Token classifiers. On a CPU they run as int8 in ONNX Runtime, converted once and kept in the user's cache."""

import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from reticent.console import log, root_logger_untouched
from reticent.errors import InputError, ModelError
from reticent.models.options import ModelOptions
from reticent.models.source import Source, find_source
from reticent.runs.files import atomic, read_json
from reticent.runs.hashes import hash_files

Logits = NDArray[np.float32]
Engine = Callable[[Sequence[Sequence[int]]], list[Logits]]

_TRIAL = (
    "On Monday, Maria Lindgren of the Northfield Savings Bank flew from Lisbon to meet Dr. Okafor in Leeds."
)
_LEAST_AGREEMENT = 0.9


class Tagger:
    """Label probabilities for each token of each window."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        source = find_source(name, options)
        config = read_json(source.folder / "config.json")
        if not any("TokenClassification" in each for each in config.get("architectures", [])):
            raise InputError(f"--detector ner:{name}: this is not a token classifier. Name a model for NER.")
        self.labels: list[str] = [config["id2label"][str(n)] for n in range(len(config["id2label"]))]
        self.context = int(config.get("max_position_embeddings", 512)) - 4
        fast = _int8_engine(source, options) if _wants_int8(options) else None
        self.tokenizer, self._engine = fast or _torch_engine(source, options)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        framed = self.tokenizer.encode("a")
        inside = [at for at, special in enumerate(framed.special_tokens_mask) if not special]
        self._before, self._after = framed.ids[: inside[0]], framed.ids[inside[-1] + 1 :]

    def predict(self, windows: Sequence[Sequence[int]]) -> list[Logits]:
        """The probabilities for windows that have no special tokens yet."""
        answers = []
        for window, logits in zip(
            windows, self._engine([[*self._before, *w, *self._after] for w in windows]), strict=True
        ):
            own = logits[len(self._before) : len(self._before) + len(window)]
            if not np.isfinite(own).all():
                raise ModelError("The NER model gave no usable scores. Try --dtype float32.")
            weights = np.exp(own - own.max(1, keepdims=True))
            answers.append(weights / weights.sum(1, keepdims=True))
        return answers


def _wants_int8(options: ModelOptions) -> bool:
    """Importing torch to ask for a GPU takes seconds, so look for its driver instead."""
    has_gpu = Path("/proc/driver/nvidia").exists()
    return options.dtype == "auto" and (options.device == "cpu" or (options.device == "auto" and not has_gpu))


def _load(source: Source, options: ModelOptions) -> tuple[Tokenizer, Any]:
    import transformers

    from reticent.models.loading import load_tokenizer, loading

    with loading(source.name):
        network = transformers.AutoModelForTokenClassification.from_pretrained(
            source.folder, trust_remote_code=options.trust_remote_code
        )
    return load_tokenizer(source.name, source.folder, options).backend_tokenizer, network.float().eval()


def _torch_engine(source: Source, options: ModelOptions) -> tuple[Tokenizer, Engine]:
    import torch

    from reticent.models.batching import Budget, map_batches, padded
    from reticent.models.loading import pick_device

    tokenizer, network = _load(source, options)
    device = pick_device(options.device)
    network.to(device)
    budget = Budget.for_device(device, options.batch_tokens)

    def work(rows: list[Sequence[int]]) -> list[Logits]:
        mask = padded([[1] * len(row) for row in rows], device)
        with torch.inference_mode():
            return list(network(input_ids=padded(rows, device), attention_mask=mask).logits.cpu().numpy())

    return tokenizer, lambda rows: map_batches(work, rows, len, budget)


def _int8_engine(source: Source, options: ModelOptions) -> tuple[Tokenizer, Engine] | None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "reticent" / f"ner-int8-{hash_files(source.files())[:24]}"
    if not (folder / "model.onnx").exists():
        log.info("Converting %s for this CPU, which is needed once.", source.name)
        tokenizer, network = _load(source, options)
        try:
            with root_logger_untouched():
                _convert(tokenizer, network, folder)
        except Exception as error:  # Exporters fail in many ways, and the plain model still works.
            log.warning("%s runs unconverted, which is slower (%s).", source.name, type(error).__name__)
            return None
    return Tokenizer.from_file(str(folder / "tokenizer.json")), _session(folder / "model.onnx")


def _session(path: Path) -> Engine:
    """One window at a time on each core: int8 scales depend on the whole input, so batches would change results."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

    def run(rows: Sequence[Sequence[int]]) -> list[Logits]:
        with ThreadPoolExecutor(cores) as pool:
            return list(pool.map(lambda row: session.run(None, {"ids": np.array([row], np.int64)})[0][0], rows))

    return run


def _convert(tokenizer: Tokenizer, network: Any, folder: Path) -> None:
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic

    class Bare(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, ids: torch.Tensor) -> Any:
            return self.network(input_ids=ids).logits

    trial = tokenizer.encode(_TRIAL).ids
    quiet = StringIO()
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        plain = Path(scratch) / "plain.onnx"
        with redirect_stdout(quiet), redirect_stderr(quiet), atomic(folder / "model.onnx") as converted:
            shapes = {"ids": {1: "tokens"}, "logits": {1: "tokens"}}
            torch.onnx.export(
                Bare().eval(), (torch.tensor([trial[:8]]),), plain, input_names=["ids"], output_names=["logits"],
                dynamic_axes=shapes, dynamo=False, opset_version=17,
            )  # fmt: skip
            # Seven-bit weights keep the products from saturating on CPUs without VNNI.
            quantize_dynamic(plain, converted, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
            with torch.inference_mode():
                expected = network(input_ids=torch.tensor([trial])).logits[0].argmax(1).numpy()
            if (_session(converted)([trial])[0].argmax(1) == expected).mean() < _LEAST_AGREEMENT:
                raise ArithmeticError("int8 changes the labels")
            with atomic(folder / "tokenizer.json") as partial:
                tokenizer.save(str(partial))
