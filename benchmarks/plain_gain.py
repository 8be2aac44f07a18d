"""A plain mean gain over one field, from transformers and PEFT alone: a check on the audit that shares no code."""

import json

import numpy as np
import peft
import torch
import transformers


def plain_gain(records, adapter, field):
    """The AUC, and the true positives at 1% false ones, of an adapter that was trained in the default prompt."""
    model = peft.AutoPeftModelForCausalLM.from_pretrained(adapter, dtype=torch.float32).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.peft_config["default"].base_model_name_or_path)
    gains = {"train": [], "dev": []}
    for row in map(json.loads, records.read_text("utf-8").split("\n")[:-1]):
        before = f"{row['text']}\n\nAnswer:" if field == "target" else ""
        ids = tokenizer(f"{before} {row['target']}" if before else row["text"], return_tensors="pt").input_ids
        labels = ids.clone()
        labels[:, : len(tokenizer(before).input_ids)] = -100
        with torch.inference_mode():
            tuned = model(input_ids=ids, labels=labels).loss
            with model.disable_adapter():
                gains[row["split"]].append(float(model(input_ids=ids, labels=labels).loss - tuned))
    members, holdout = np.array(gains["train"]), np.sort(gains["dev"])
    return (members[:, None] > holdout).mean(), (members > holdout[-1 - len(holdout) // 100]).mean()
