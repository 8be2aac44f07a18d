"""Scoring speed against bare forward passes, and peak memory on long records."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks.common import header, median_ratio, paired, peak_gib, row
from benchmarks.corpora import mts_dialog
from reticent.corpora.options import SynthOptions
from reticent.corpora.synth import synthesize
from reticent.memorization.evidence import Evidence
from reticent.memorization.inquiry import Inquiry
from reticent.memorization.options import AuditSettings
from reticent.memorization.probes import make_plan
from reticent.models.batching import batches, padded
from reticent.models.opening import open_model
from reticent.models.options import ModelOptions
from reticent.pii.matching.locate import locate
from reticent.prompts.layout import Layout
from reticent.tables.arms import Arms


def score(model, records):
    """From records to the scores of three signals, journal and correction included."""
    with tempfile.TemporaryDirectory() as out:
        plan = make_plan(Arms(records, []), Layout(), model.chat, 0)
        inquiry = Inquiry(
            plan, [], Evidence(Path(out), has_base=False), AuditSettings(signals="values,input,target")
        )
        inquiry.ask("model", model)
        assert all(measure.scores for measure in inquiry.measures().values())


def speed(model, records, repeats):
    texts = [Layout().render(record, model.chat).text for record in records]
    rows = [each.ids for each in model.tokens.encode(texts, [True] * len(texts))]
    network = model.weights.get()
    inputs = [padded([rows[n] for n in batch], network.device) for batch in batches(list(map(len, rows)), 1536)]

    def bare():
        with torch.inference_mode():
            for ids in inputs:
                network(input_ids=ids, use_cache=False)

    times = paired(repeats, ours=lambda: score(model, records), bare=bare)
    header("Tokens a second", "Share of the speed of bare forward passes, on tokens that are already batched")
    row(f"{sum(map(len, rows)) / min(times['ours']):,.0f}", f"{median_ratio(times['bare'], times['ours']):.0%}")


def memory(model):
    """Every token is scored, which is the worst case."""
    made = list(synthesize(SynthOptions(records=200)))
    text = " ".join(record.text for record in made)
    text = text[: model.tokens.encode([text], [True])[0].ends[3999]]
    weights = sum(p.numel() * p.element_size() for p in model.weights.get().parameters()) / 2**30
    score(model, [locate(replace(made[0], text=text + "!" * n, subject=str(n))) for n in range(2)])
    print(
        f"Records of 4,000 tokens in one window: peak {peak_gib():.2f} GiB, of which weights {weights:.2f} GiB."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mts-dialog")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    model = open_model(args.model, None, ModelOptions(), window=4096).model
    memory(model)
    speed(model, [locate(record) for record in mts_dialog(args.data)[:64]], args.repeats)


if __name__ == "__main__":
    main()
