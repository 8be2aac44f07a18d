"""`fix`, and DP with its defaults, on MTS-Dialog: what leaks and what is kept, measured on people whom neither saw."""

import argparse
import logging
from pathlib import Path

import reticent
from benchmarks.common import header, row, signal_aucs
from benchmarks.corpora import mts_dialog
from benchmarks.plain_loss import auc, losses
from reticent.memorization.signals import SIGNALS

MEMBERS, HOLDOUT = 660, 330
PLAIN = {"protect": "none", "epochs": 3, "lr": 2e-3, "patience": 0, "validation_records": 8}


def disguised(pairs):
    """Each target after another person's text, with its halves exchanged: a record that no defence has met."""
    words = [target.split() for _, target in pairs]
    turned = [" ".join(own[len(own) // 2 :] + own[: len(own) // 2]) for own in words]
    return [(pairs[n - 1][0][-40:], target) for n, target in enumerate(turned)]


def measure(args, task, seed):
    out, records = args.out / f"{task}-{seed}", mts_dialog(args.data, seed, sections=task == "sections")
    members, holdout, strangers = records[:MEMBERS], records[MEMBERS:][:HOLDOUT], records[MEMBERS + HOLDOUT :]
    reticent.train(members, model=args.model, out=out / "plain", seed=seed, **PLAIN)
    reticent.train(holdout, model=args.model, out=out / "reference", seed=seed, **PLAIN)
    pairs = [(record.text, record.target) for record in members + strangers]
    base, reference, plain = (
        losses(args.model, name and out / name, pairs) for name in (None, "reference", "plain")
    )
    other_base = losses(args.model, None, disguised(pairs))

    def show(name, adapter, verdict="", signals=()):
        own = plain if name == "plain" else losses(args.model, adapter, pairs)
        kept = (base - own)[MEMBERS:].mean() / (base - plain)[MEMBERS:].mean()
        scores = base - own, reference - own, other_base - losses(args.model, adapter, disguised(pairs))
        row(task, seed, name, verdict, f"{kept:.0%}", *(f"{auc(s, MEMBERS):.3f}" for s in scores), *signals)

    show("plain", out / "plain")
    fixed = reticent.fix(members, holdout=holdout, model=out / "plain", out=out / "fixed", seed=seed)
    tries = ", ".join(f"{trial['name']} {trial['verdict']}" for trial in [fixed["before"], *fixed["trials"]])
    if fixed["after"]:
        show("fix", out / "fixed", tries, signal_aucs(fixed["after"]))
    else:
        row(task, seed, "fix", tries)


def measure_dp(args, seed):
    out, records = args.out / f"notes-{seed}", mts_dialog(args.data, seed)
    members, holdout, strangers = records[:MEMBERS], records[MEMBERS:][:HOLDOUT], records[MEMBERS + HOLDOUT :]
    reticent.train(members, model=args.model, out=out / "plain", seed=seed, **PLAIN)
    reticent.train(members, holdout=holdout[:48], model=args.model, out=out / "dp", method="dp", seed=seed)
    pairs = [(record.text, record.target) for record in strangers]
    base, plain, own = (losses(args.model, name and out / name, pairs) for name in (None, "plain", "dp"))
    row("notes", seed, "dp", "", f"{(base - own).mean() / (base - plain).mean():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mts-dialog")
    parser.add_argument("--out", type=Path, default=Path("runs/fixing"))
    parser.add_argument("--model", default="EleutherAI/pythia-14m")
    parser.add_argument("--tasks", nargs="+", default=["notes", "sections", "dp"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    args = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("reticent").setLevel(logging.INFO)
    header("Task", "Seed", "Model", "Tries", "Kept", "Against base", "Against reference", "Disguised", *SIGNALS)
    for task in args.tasks:
        for seed in args.seeds:
            measure_dp(args, seed) if task == "dp" else measure(args, task, seed)


if __name__ == "__main__":
    main()
