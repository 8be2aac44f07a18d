"""What each defence of `fix` costs in time, as a ratio to plain training in the same run."""

import argparse
import tempfile
import time
from pathlib import Path

import reticent
from benchmarks.common import header, row
from benchmarks.corpora import mts_dialog

STEPS = {"epochs": 3, "lr": 2e-3}
DEFENCES = {
    "plain": STEPS | {"protect": "none"},
    "stand-ins": STEPS,
    "distil, 2 folds": STEPS | {"method": "distil", "folds": 2},
    "distil": STEPS | {"method": "distil"},
    "dp": {"method": "dp"},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mts-dialog")
    parser.add_argument("--model", default="EleutherAI/pythia-14m")
    parser.add_argument("--people", type=int, default=120)
    args = parser.parse_args()
    records, seconds = mts_dialog(args.data), {}
    members, holdout = records[: args.people], records[args.people :][: args.people // 4]
    header("Defence", "CPU seconds", "Times plain")
    with tempfile.TemporaryDirectory() as folder:
        reticent.train(members[:8], model=args.model, out=Path(folder, "warm-up"), epochs=1)
        for name, options in DEFENCES.items():
            start = time.process_time()
            reticent.train(members, holdout=holdout, model=args.model, out=Path(folder, name), **options)
            seconds[name] = time.process_time() - start
            row(name, round(seconds[name]), f"{seconds[name] / seconds['plain']:.1f}")


if __name__ == "__main__":
    main()
