"""`fix` as a stranger would meet it: an adapter from a plain PEFT script, chats with no PII marked, a small holdout."""

import argparse
import time
from pathlib import Path

import peft
import torch
import transformers

import reticent
from benchmarks.common import auc, header, row, write_rows
from benchmarks.corpora import mts_dialog
from reticent.reports.wording import with_interval

TEMPLATE = (
    "{% for m in messages %}### {{ m.role }}:\n{{ m.content }}{{ eos_token if m.role == 'assistant' else '\n\n' }}"
    "{% endfor %}{{ '### assistant:\n' if add_generation_prompt else '' }}"
)


def train(base, chats, out):
    tokenizer = transformers.AutoTokenizer.from_pretrained(base, pad_token="<|endoftext|>")
    tokenizer.chat_template = TEMPLATE
    layers = ["query_key_value", "dense_4h_to_h"]
    model = peft.get_peft_model(
        transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32),
        peft.LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules=layers),
    )
    optimizer = torch.optim.AdamW(model.parameters())
    steps = 3 * len(chats) // 8
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 1e-3 * (1 - step / steps)
        batch = [chat["messages"] for chat in chats[8 * step % len(chats) :][:8]]
        whole = tokenizer.apply_chat_template(batch, padding=True, return_tensors="pt", return_dict=True)
        asked = tokenizer.apply_chat_template(
            [own[:1] for own in batch], add_generation_prompt=True, return_dict=True
        )
        labels = whole.input_ids.masked_fill(whole.attention_mask == 0, -100)
        for own, question in zip(labels, asked.input_ids, strict=True):
            own[: len(question)] = -100
        first = min(map(len, asked.input_ids))
        logits = model(input_ids=whole.input_ids[:, :-1], logits_to_keep=labels.shape[1] - first).logits
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels[:, first:].flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mts-dialog")
    parser.add_argument("--out", type=Path, default=Path("runs/foreign-fix"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chats = [
        {
            "messages": [
                {"role": "user", "content": r.text.split("\n", 1)[1]},
                {"role": "assistant", "content": r.target},
            ]
        }
        for r in mts_dialog(args.data, args.seed)
    ]
    data, holdout = (
        write_rows(args.out / "train.jsonl", chats[:1000]),
        write_rows(args.out / "dev.jsonl", chats[1000:1060]),
    )
    if not (args.out / "adapter").exists():
        torch.manual_seed(args.seed)
        train("EleutherAI/pythia-14m", chats[:1000], args.out / "adapter")
    start = time.process_time()
    fixed = reticent.fix(data, holdout=holdout, model=args.out / "adapter", out=args.out / "fixed")
    header("Model", "Verdict", "AUC", "Kept", "ROUGE-L")
    for trial in [fixed["before"], *fixed["trials"]]:
        kept = with_interval(trial["kept"]) if trial["kept"] else ""
        row(trial["name"], trial["verdict"], auc(trial), kept, with_interval(trial["quality"]))
    print(f"\n{fixed['verdict']}, {fixed['counts']}, in {time.process_time() - start:.0f} s of CPU time")


if __name__ == "__main__":
    main()
