"""A Llama model behind llama.cpp's server, on loopback. The tests use it too."""

import json
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import gguf
import torch


def to_gguf(network, tokenizer, path):
    """Write a Llama network with a byte-level BPE tokenizer, in float32."""
    config = network.config
    head = config.head_dim
    writer = gguf.GGUFWriter(path, "llama")
    for add, value in (
        (writer.add_block_count, config.num_hidden_layers),
        (writer.add_context_length, config.max_position_embeddings),
        (writer.add_embedding_length, config.hidden_size),
        (writer.add_feed_forward_length, config.intermediate_size),
        (writer.add_head_count, config.num_attention_heads),
        (writer.add_head_count_kv, config.num_key_value_heads),
        (writer.add_rope_dimension_count, head),
        (writer.add_rope_freq_base, float(config.rope_parameters["rope_theta"])),
        (writer.add_layer_norm_rms_eps, config.rms_norm_eps),
    ):
        add(value)
    _add_tokenizer(writer, tokenizer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    # transformers keeps a head's rotary pairs half a head apart, and llama.cpp side by side.
    pairs = torch.arange(head).view(2, -1).T.flatten()
    for name, weight in network.named_parameters():
        rows = weight.detach().float()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            rows = rows.unflatten(0, (-1, head))[:, pairs].flatten(0, 1)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), rows.numpy())
    for step in (
        writer.write_header_to_file,
        writer.write_kv_data_to_file,
        writer.write_tensors_to_file,
        writer.close,
    ):
        step()


def _add_tokenizer(writer, tokenizer):
    described = json.loads(tokenizer.backend_tokenizer.to_str())
    control = {token["id"] for token in described["added_tokens"] if token["special"]}
    numbers = range(len(tokenizer))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm" if "Digits" in json.dumps(described["pre_tokenizer"]) else "gpt-2")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(numbers)))
    writer.add_token_types([gguf.TokenType.CONTROL if n in control else gguf.TokenType.NORMAL for n in numbers])
    writer.add_token_merges([" ".join(pair) for pair in described["model"]["merges"]])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_bos_token_id(tokenizer.bos_token_id or tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.chat_template)


@contextmanager
def llama_server(weights, *, slots=4, context=4096):
    """Yield the address of a running server."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = (
        f"llama-server --host 127.0.0.1 --port {port} -np {slots} -c {context} --offline --no-webui".split()
    )
    threads = ["-t", str(torch.get_num_threads())]
    server = subprocess.Popen(
        [*command, *threads, "-m", weights], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        for _ in range(600):
            if server.poll() is not None:
                raise RuntimeError("llama-server ended at once")
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=1):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()
