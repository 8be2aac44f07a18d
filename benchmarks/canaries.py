"""The fewest copies at which canaries are detected, with the loss on all tokens and on the target only."""

import argparse
from pathlib import Path

import reticent
from benchmarks.common import header, row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/canaries"))
    parser.add_argument("--model", default="EleutherAI/pythia-14m")
    args = parser.parse_args()
    made = reticent.data.synth(out=args.out / "made.jsonl", records=200, holdout_share=0.25, details=0)
    data = reticent.data.plant(made, out=args.out / "data.jsonl", canaries=150, where=("input", "target"))
    header(
        "Training",
        "Planted in",
        "Fewest copies detected",
        "AUC by copies: 1, 2, 4, 8, 16",
        "Written out: planted, twins",
    )
    for name, records, loss_on in (
        ("Loss on all", data, "all"),
        ("Loss on the target", data, "target"),
        ("Without the canaries", made, "all"),
    ):
        folder = args.out / name.replace(" ", "-")
        settings = {
            "protect": "none",
            "loss_on": loss_on,
            "epochs": 2,
            "lr": 3e-3,
            "patience": 0,
            "validation_records": 8,
        }
        reticent.train(records, model=args.model, out=folder / "adapter", **settings)
        figures = reticent.audit(data, model=folder / "adapter", out=folder / "audit", max_probes=16)[
            "canaries"
        ]
        for where in ("input", "target"):
            groups = [group for group in figures["groups"] if group["where"] == where]
            fewest = min((group["repeats"] for group in groups if group["detected"]), default="none")
            aucs = ", ".join(f"{group['auc']['value']:.2f}" for group in groups)
            row(name, where, fewest, aucs, "{planted}, {twins}".format(**figures["extracted"]))


if __name__ == "__main__":
    main()
