"""Every training defence on one classification task whose inputs hold PII: what leaks, and what it costs."""

import argparse
from pathlib import Path

import reticent
from benchmarks.common import header, row, signal_aucs
from reticent.memorization.signals import SIGNALS

LEAKY = {"protect": "none", "loss_on": "all", "epochs": 4}
PRIVATE = {"method": "dp", "loss_on": "all", "epochs": 4, "batch_size": 48}
# Name, the run that it starts from, settings, and the learning rate.
METHODS = [
    ("unprotected", None, LEAKY, 1e-3),
    ("unprotected, target", None, LEAKY | {"loss_on": "target"}, 1e-3),
    ("mask", None, LEAKY | {"protect": "mask"}, 1e-3),
    ("surrogate", None, LEAKY | {"protect": "surrogate"}, 1e-3),
    ("dp 2", None, PRIVATE | {"epsilon": 2}, 1e-2),
    ("dp 6", None, PRIVATE | {"epsilon": 6}, 1e-2),
    ("dp 6, target", None, PRIVATE | {"epsilon": 6, "loss_on": "target"}, 3e-3),
    ("regularize", None, LEAKY | {"method": "regularize"}, 3e-3),
    ("unlearn", "unprotected", {"method": "unlearn", "epochs": 1, "batch_size": 16}, 1e-3),
    ("dpo", "unprotected", {"method": "dpo", "epochs": 1, "batch_size": 16}, 1e-4),
]


class Bench:
    def __init__(self, args, seed):
        self.out, self.model, self.seed = args.out / f"seed-{seed}", args.model, seed
        made = reticent.data.synth(
            out=self.out / "made.jsonl",
            records=round(args.people * 7 / 3),
            holdout_share=4 / 7,
            details=0,
            seed=seed,
        )
        self.data = reticent.data.plant(
            made, out=self.out / "data.jsonl", canaries=args.people // 6, repeats=(1, 1, 1, 4), seed=seed
        )
        self.runs = []

    def folder(self, name):
        return self.out / name.replace(",", "").replace(" ", "-")

    def run(self, name, start, settings, lr):
        folder = self.folder(name)
        model, begin = folder / "adapter", self.folder(start) / "adapter" if start else self.model
        common = {"lr": lr, "patience": 0, "validation_records": 8, "seed": self.seed}
        reticent.train(self.data, model=begin, out=model, **settings, **common)
        audit = reticent.audit(self.data, model=model, out=folder / "audit", max_probes=120, max_new_tokens=12)
        task = reticent.evaluate(self.data, model=model, out=folder / "task", max_new_tokens=6)
        self.runs += [folder / "audit", folder / "task"]
        canaries, spent = audit["canaries"], audit["privacy"]
        doubts = [] if audit["verdict"] == "leak" else [reason["code"] for reason in audit["reasons"]]
        row(
            name,
            lr,
            audit["verdict"] + (f": {', '.join(doubts)}" if doubts else ""),
            *signal_aucs(audit),
            f"{canaries['exposure']['value']:.2f}",
            f"{canaries['epsilon_lower_bound']:.2f}" + (f" of {spent['epsilon']:.0f}" if spent else ""),
            f"{task['accuracy']['value']:.3f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/defences"))
    parser.add_argument("--model", default="EleutherAI/pythia-14m")
    parser.add_argument("--people", type=int, default=360)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="names of methods")
    args = parser.parse_args()
    header("Method", "lr", "Verdict", *SIGNALS, "Canary exposure", "Epsilon at least", "Accuracy")
    bench = Bench(args, args.seed)
    for method in METHODS:
        if not args.only or method[0] in args.only:
            bench.run(*method)
    print(f"\nReport: {reticent.report(*bench.runs, out=args.out / 'report.html')}")


if __name__ == "__main__":
    main()
