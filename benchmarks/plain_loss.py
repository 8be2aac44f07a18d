"""Each record's loss on its target, from transformers and PEFT alone: a check on `fix` that shares no code with it."""

import numpy as np
import peft
import torch
import transformers


def losses(base, adapter, pairs):
    """For (text, target) pairs in the default prompt. Without an adapter, the base's."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    model = transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
    model = (peft.PeftModel.from_pretrained(model, adapter).merge_and_unload() if adapter else model).eval()
    found = []
    for text, target in pairs:
        ids = tokenizer(f"{text}\n\nAnswer: {target}", return_tensors="pt").input_ids
        length = ids.shape[1] - len(tokenizer(f"{text}\n\nAnswer:").input_ids)
        with torch.inference_mode():
            logits = model(input_ids=ids[:, :-1], logits_to_keep=length).logits[0]
        found.append(float(torch.nn.functional.cross_entropy(logits, ids[0, -length:])))
    return np.array(found)


def auc(scores, members):
    """The first `members` scores against the rest."""
    return float((scores[:members, None] > scores[members:]).mean())
