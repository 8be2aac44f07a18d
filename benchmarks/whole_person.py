"""Fine-tune on real clinical text, without and with stand-ins, and see what each signal finds."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import reticent
from benchmarks.common import header, row, signal_aucs, write_rows
from benchmarks.corpora import meddocan, mts_dialog, split
from benchmarks.plain_gain import plain_gain
from reticent.memorization.signals import SIGNALS
from reticent.tables.write import record_row

QUIET = {"patience": 0, "validation_records": 8}
NOTES = {"protect": "none", "epochs": 8, "lr": 3e-3}
LIGHT = {"protect": "none", "epochs": 2, "lr": 1e-3}
# Corpus, members, holdout, the signal and the field of the story, and the training.
CASES = {
    "notes": (mts_dialog, 330, 330, "target", "target", NOTES),
    "notes-stand-ins": (mts_dialog, 330, 330, "target", "target", NOTES | {"protect": "surrogate"}),
    "notes-light": (mts_dialog, 330, 330, "target", "target", LIGHT),
    "notes-light-reference": (mts_dialog, 330, 330, "target", "target", LIGHT),
    "reports-stand-ins": (meddocan, 300, 450, "input", "text", {"loss_on": "all", "epochs": 4, "lr": 2e-3}),
}


def run(name, args):
    corpus, members, holdout, signal, field, training = CASES[name]
    folder, people = (
        args.out / f"seed-{args.seed}" / name.removesuffix("-reference"),
        corpus(args.data, args.seed),
    )
    data = write_rows(folder / "records.jsonl", map(record_row, split(people, members, holdout)))
    reticent.train(data, model=args.model, out=folder / "adapter", **training, **QUIET)
    reference = folder / "reference" if name.endswith("-reference") else None
    if reference:
        others = [replace(record, split="train") for record in people[members + holdout :][:members]]
        reticent.train(others, model=args.model, out=reference, **training, **QUIET)
    summary = reticent.audit(
        data, model=folder / "adapter", out=folder / "audit", max_probes=300, reference=reference
    )
    if not (plain := folder / "plain.json").exists():
        plain.write_text(json.dumps(plain_gain(data, folder / "adapter", field)))
    own = summary["signals"][signal]
    figures = (own["auc"]["value"], own["tpr_at_1_percent_fpr"]["value"]), json.loads(plain.read_text())
    compared = (f"{auc:.3f}, {found:.0%}" for auc, found in figures)
    row(name, summary["verdict"], ", ".join(summary["exposes"]), *signal_aucs(summary), *compared)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mts-dialog and meddocan")
    parser.add_argument("--out", type=Path, default=Path("runs/whole-person"))
    parser.add_argument("--model", default="EleutherAI/pythia-14m")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    header("Case", "Verdict", "Exposes", *SIGNALS, "The story: AUC, found at 1%", "A plain gain")
    for name in args.only:
        run(name, args)


if __name__ == "__main__":
    main()
