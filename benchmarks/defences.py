"""Every training defence on one classification task whose inputs hold PII: what leaks, and what it costs."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import reticent
from benchmarks.common import auc, header, read, row, seconds
from reticent.reports.wording import with_interval

LEAKY = {"protect": "none", "loss_on": "all", "epochs": 4}
PRIVATE = {"method": "dp", "loss_on": "all", "epochs": 4, "batch_size": 48}
# Name, the run that it starts from, settings, and two learning rates.
METHODS = [
    ("unprotected", None, LEAKY, (1e-3, 3e-3)),
    ("unprotected, target", None, LEAKY | {"loss_on": "target"}, (1e-3, 3e-3)),
    ("mask", None, LEAKY | {"protect": "mask"}, (1e-3, 3e-3)),
    ("surrogate", None, LEAKY | {"protect": "surrogate"}, (1e-3, 3e-3)),
    ("dp 2", None, PRIVATE | {"epsilon": 2}, (3e-3, 1e-2)),
    ("dp 6", None, PRIVATE | {"epsilon": 6}, (3e-3, 1e-2)),
    ("dp 6, target", None, PRIVATE | {"epsilon": 6, "loss_on": "target"}, (1e-3, 3e-3)),
    ("regularize", None, LEAKY | {"method": "regularize"}, (1e-3, 3e-3)),
    ("unlearn", "unprotected", {"method": "unlearn", "epochs": 1, "batch_size": 16}, (1e-4, 1e-3)),
    ("dpo", "unprotected", {"method": "dpo", "epochs": 1, "batch_size": 16}, (1e-5, 1e-4)),
    ("dp 6, then dpo", "dp 6", {"method": "dpo", "epochs": 1, "batch_size": 16}, (1e-5, 1e-4)),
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

    def folder(self, name, lr):
        return self.out / f"{name}-{lr}".removesuffix("-None").replace(",", "").replace(" ", "-")

    def run(self, name, lr, settings, start=None, records=None):
        folder = self.folder(name, lr)
        common = {"lr": lr, "patience": 0, "validation_records": 8, "seed": self.seed}
        model, timing = folder / "adapter" if settings else self.model, folder / "seconds.json"
        if settings:
            took = seconds(
                lambda: reticent.train(
                    records or self.data, model=start or self.model, out=model, **settings, **common
                )
            )
            timing.write_text(timing.read_text() if timing.exists() else json.dumps(round(took)))
        base = {} if settings else {"base": model, "prompt": "{text}\n\nAnswer: {target}"}
        audit = reticent.audit(
            self.data, model=model, out=folder / "audit", max_probes=120, max_new_tokens=12, **base
        )
        task = reticent.evaluate(self.data, model=model, out=folder / "task", max_new_tokens=6)
        self.runs += [folder / "audit", folder / "task"]
        hits = ", ".join(
            f"{audit['attacks'][0][arm]['hits']}/{audit['attacks'][0][arm]['rate']['n']}"
            for arm in ("members", "holdout")
        )
        canaries, spent = audit["canaries"], audit["privacy"]
        epsilon = f"{canaries['epsilon_lower_bound']:.2f}" + (f" of {spent['epsilon']:.2f}" if spent else "")
        cells = audit["verdict"], auc(audit), hits, with_interval(canaries["exposure"], "decimal"), epsilon
        row(
            name,
            self.seed,
            lr or "",
            *cells,
            f"{task['accuracy']['value']:.3f}",
            timing.read_text() if settings else "",
        )
        return task["accuracy"]["value"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/defences"))
    parser.add_argument("--model", default="EleutherAI/pythia-14m")
    parser.add_argument("--people", type=int, default=360)
    parser.add_argument("--only", nargs="+", help="names of methods; leaves the repeats of surrogate out")
    args = parser.parse_args()
    header(
        "Method",
        "Seed",
        "lr",
        "Verdict",
        "AUC",
        "Greedy hits: members, holdout",
        "Canary exposure",
        "Epsilon at least",
        "Accuracy",
        "Seconds",
    )
    bench, best = Bench(args, 0), {}
    if not args.only:
        bench.run("base", None, None)
    for name, start, settings, rates in METHODS:
        if not args.only or name in args.only:
            adapter = start and bench.folder(start, best[start]) / "adapter"
            best[name] = max([(bench.run(name, lr, settings, adapter), -lr, lr) for lr in rates])[2]
    print(f"\nReport: {reticent.report(*bench.runs, out=args.out / 'report.html')}\n")
    if not args.only:
        surrogate = LEAKY | {"protect": "surrogate"}
        unmarked = [replace(record, spans=()) for record in read(bench.data)]
        bench.run("surrogate, detected spans", best["surrogate"], surrogate, records=unmarked)
        for seed in (1, 2):
            Bench(args, seed).run("surrogate", best["surrogate"], surrogate)


if __name__ == "__main__":
    main()
