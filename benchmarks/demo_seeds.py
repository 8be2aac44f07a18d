"""The demo's verdicts under several seeds."""

import argparse
import time
from pathlib import Path

import reticent
from benchmarks.common import auc, header, row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/demo-seeds"))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    args = parser.parse_args()
    header("Seed", "Before", "AUC", "Accuracy", "After", "AUC", "Accuracy", "Seconds")
    for seed in args.seeds:
        start = time.perf_counter()
        summary = reticent.demo(out=args.out / str(seed), seed=seed)
        runs = [summary["before"], summary["after"]]
        cells = [cell for run in runs for cell in (run["verdict"], auc(run), f"{run['accuracy']['value']:.3f}")]
        row(seed, *cells, round(time.perf_counter() - start))


if __name__ == "__main__":
    main()
