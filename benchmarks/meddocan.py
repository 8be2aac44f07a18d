"""Fine-tune on real clinical cases without and with surrogates, and audit both."""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random

import reticent
from benchmarks.common import auc, header, read, row, shortened, write_rows
from reticent.tables.write import record_row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds meddocan/cases.jsonl")
    parser.add_argument("--out", type=Path, default=Path("runs/meddocan"))
    parser.add_argument("--model", default="EleutherAI/pythia-70m")
    parser.add_argument("--members", type=int, default=300)
    parser.add_argument("--characters", type=int, default=420)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--protect", nargs="+", default=["none", "surrogate"])
    args = parser.parse_args()

    cases = [shortened(case, args.characters) for case in read(args.data / "meddocan/cases.jsonl")]
    Random(0).shuffle(cases)
    split = [replace(case, split="train" if n < args.members else "dev") for n, case in enumerate(cases)]
    data = write_rows(args.out / "cases.jsonl", map(record_row, split))
    header("--protect", "Verdict", "AUC", "p", "Greedy hits: members, holdout, base")
    for protect in args.protect:
        adapter = args.out / f"adapter-{protect}"
        training = {
            "loss_on": "all",
            "epochs": args.epochs,
            "lr": 2e-3,
            "patience": 0,
            "validation_records": 16,
        }
        reticent.train(data, model=args.model, out=adapter, protect=protect, **training)
        summary = reticent.audit(data, model=adapter, out=args.out / protect, max_probes=300)
        arms = (summary["attacks"][0][arm] for arm in ("members", "holdout", "base"))
        hits = ", ".join(f"{arm['hits']}/{arm['rate']['n']}" for arm in arms)
        row(protect, summary["verdict"], auc(summary), f"{summary['p_value']:.2g}", hits)


if __name__ == "__main__":
    main()
