"""Scoring speed against bare forward passes, and peak memory on long records."""

import argparse
from dataclasses import replace

import torch

from benchmarks.common import header, median_ratio, paired, peak_gib, row
from reticent.corpora.options import SynthOptions
from reticent.corpora.synth import synthesize
from reticent.memorization.probes import make_plan
from reticent.models.batching import batches, padded
from reticent.models.opening import open_model
from reticent.models.options import ModelOptions
from reticent.models.protocol import Passage
from reticent.pii.matching.locate import locate
from reticent.prompts.layout import Layout
from reticent.tables.arms import Arms


def speed(model, repeats):
    records = [locate(replace(r, target=None)) for r in synthesize(SynthOptions(records=64, details=6))]
    passages = list(make_plan(Arms([], records), Layout(), model.chat, 0).passages.values())
    rows = [each.ids for each in model.tokens.encode([p.text for p in passages], [True] * len(passages))]
    network = model.weights.get()
    inputs = [padded([rows[n] for n in batch], network.device) for batch in batches(list(map(len, rows)), 1536)]

    def bare(module):
        with torch.inference_mode():
            for ids in inputs:
                module(input_ids=ids, use_cache=False)

    times = paired(
        repeats,
        ours=lambda: model.score(passages),
        full=lambda: bare(network),
        body=lambda: bare(network.base_model),
    )
    print(f"Scoring: {sum(map(len, rows)) / min(times['ours']):,.0f} tokens a second.\n")
    header("Baseline, on tokens that are already batched", "Scoring's speed as a share of it")
    row("Forward passes", f"{median_ratio(times['full'], times['ours']):.0%}")
    row("Forward passes without the output layer", f"{median_ratio(times['body'], times['ours']):.0%}")


def memory(model):
    """Every token is scored, which is the worst case."""
    text = " ".join(record.text for record in synthesize(SynthOptions(records=200)))
    text = text[: model.tokens.encode([text], [True])[0].ends[3999]]
    weights = sum(p.numel() * p.element_size() for p in model.weights.get().parameters()) / 2**30
    model.score([Passage(text, ((0, len(text)),))] * 2)
    print(
        f"Records of 4,000 tokens in one window: peak {peak_gib():.2f} GiB, of which weights {weights:.2f} GiB."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    model = open_model(args.model, None, ModelOptions(), window=4096).model
    memory(model)
    speed(model, args.repeats)


if __name__ == "__main__":
    main()
