"""Builders that many tests share."""

import json
import re
import subprocess
import sys
import time

from reticent.cli.main import run
from reticent.corpora.options import SynthOptions
from reticent.corpora.synth import synthesize
from reticent.records import Record, Span
from reticent.tables.options import TableOptions
from reticent.tables.read import read_records
from reticent.tables.write import record_row

ARCHITECTURES = ("llama", "gpt_neox", "gpt2", "qwen3", "gemma3_text")
CHAT_TEMPLATE = (
    "{% for m in messages %}<|user|>{{ m.role }}\n{{ m.content | trim }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|user|>assistant\n{% endif %}"
)


def made_up(records, **options):
    return list(synthesize(SynthOptions(**{"records": records, "details": 0} | options)))


def marked(text, target=None, **fields):
    """A record from a text in which [name:Ada] marks a span."""
    spans, plain = [], {}
    for field, source in (("text", text), ("target", target or "")):
        plain[field] = ""
        for piece in re.split(r"(\[\w+:[^\]]*\])", source):
            if found := re.fullmatch(r"\[(\w+):([^\]]*)\]", piece):
                spans.append(Span(len(plain[field]), len(plain[field]) + len(found[2]), found[1], field))
            plain[field] += found[2] if found else piece
    return Record(fields.pop("id", "r1"), plain["text"], plain["target"] or None, spans=tuple(spans), **fields)


def values(record, kind=None):
    return [record.value(span) for span in record.spans if kind in (None, span.kind)]


def read(data, **options):
    return list(read_records(data, TableOptions.parse(options)))


def write(path, rows):
    rows = (record_row(row) if isinstance(row, Record) else row for row in rows)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def cli(capsys, *arguments):
    """The exit status, standard output and standard error of one command."""
    capsys.readouterr()
    status = run([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def public_text(folder):
    files = (
        path for path in folder.rglob("*") if path.is_file() and "private" not in path.relative_to(folder).parts
    )
    return "\n".join(path.read_bytes().decode(errors="ignore") for path in files)


def train_tokenizer():
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast

    bpe = ByteLevelBPETokenizer()
    texts = [f"{record.text}\n\nAnswer: {record.target}" for record in made_up(300, seed=99)]
    bpe.train_from_iterator(texts, vocab_size=700, special_tokens=["<|end|>", "<|user|>"], show_progress=False)
    return PreTrainedTokenizerFast(tokenizer_object=bpe._tokenizer, eos_token="<|end|>", pad_token="<|end|>")


def build_model(architecture, tokenizer, seed=0, context=256):
    import torch
    import transformers

    sizes = {
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": context,
    }
    if architecture != "gpt2":
        sizes["intermediate_size"] = 128
    if architecture in ("llama", "qwen3", "gemma3_text"):
        sizes |= {"num_key_value_heads": 2, "head_dim": 16}
    if architecture == "gemma3_text":
        layers = ["sliding_attention", "full_attention"]
        sizes |= {"sliding_window": 8, "layer_types": layers, "final_logit_softcapping": 5.0}
    special = {"eos_token_id": 0, "bos_token_id": 0, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        initializer_range=0.15,
        tie_word_embeddings=False,
        **sizes,
        **special,
    )
    torch.manual_seed(seed)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


class Scripted:
    """A writer that answers with a function of its prompt, and remembers what it was asked."""

    name = "scripted"

    def __init__(self, answer=lambda prompt: prompt, context=10**6):
        self.answer, self.context, self.prompts = answer, context, []

    def fingerprint(self):
        return "scripted"

    def fits(self, chat, max_new_tokens):
        return sum(len(message["content"]) for message in chat) <= self.context

    def reply(self, chats, max_new_tokens, schema=None):
        from reticent.models.protocol import Reply

        assert all(self.fits(chat, 0) for chat in chats)
        self.prompts += [chat[-1]["content"] for chat in chats]
        answers = (self.answer(chat[-1]["content"]) for chat in chats)
        return [Reply(answer) if isinstance(answer, str) else answer for answer in answers]

    def release(self):
        pass


def detected(record, detector="rules"):
    from reticent.pii.detection.finder import Finder
    from reticent.pii.options import DetectorOptions

    record = Record("r", record) if isinstance(record, str) else record
    return Finder(DetectorOptions(detector=detector)).records([record])[0]


def program(*arguments, launcher=(), **options):
    """The command line in a process of its own."""
    command = [sys.executable, *launcher, "-m", "reticent", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def kill_when(process, condition):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    process.kill()
    process.communicate()
