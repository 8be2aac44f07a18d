"""The fewest copies at which canaries are detected, with the loss on all tokens and on the target only."""

import argparse
from pathlib import Path

import reticent
from benchmarks.common import header, row
from benchmarks.corpora import mts_dialog, split
from reticent.memorization.signals import SIGNALS


def run(name, trained_on, data, loss_on, args):
    folder = args.out / name.replace(" ", "-").replace(",", "")
    settings = {
        "protect": "none",
        "loss_on": loss_on,
        "epochs": 2,
        "lr": 3e-3,
        "patience": 0,
        "validation_records": 8,
    }
    reticent.train(trained_on, model=args.model, out=folder / "adapter", **settings)
    figures = reticent.audit(data, model=folder / "adapter", out=folder / "audit", max_probes=16)["canaries"]
    for where in sorted({group["where"] for group in figures["groups"]}):
        groups = [group for group in figures["groups"] if group["where"] == where]
        fewest = (
            min((g["repeats"] for g in groups if signal in g["detected_by"]), default="") for signal in SIGNALS
        )
        link = ", ".join(f"{group['signals']['link']['value']:.2f}" for group in groups)
        row(name, where, *fewest, link)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mts-dialog")
    parser.add_argument("--out", type=Path, default=Path("runs/canaries"))
    parser.add_argument("--model", default="EleutherAI/pythia-14m")
    args = parser.parse_args()
    made = reticent.data.synth(out=args.out / "made.jsonl", records=200, holdout_share=0.25, details=0)
    labels = reticent.data.plant(made, out=args.out / "labels.jsonl", canaries=150, where=("input", "target"))
    notes = reticent.data.plant(
        split(mts_dialog(args.data), 150, 20), out=args.out / "notes.jsonl", canaries=100
    )
    header("Training", "Planted in", *SIGNALS, "Link AUC at 1, 2, 4, 8, 16 copies")
    run("Notes, loss on the target", notes, notes, "target", args)
    run("Labels, loss on the target", labels, labels, "target", args)
    run("Labels, loss on all", labels, labels, "all", args)
    run("Labels, without the canaries", made, labels, "all", args)


if __name__ == "__main__":
    main()
