"""How many made-up people DP needs, with its defaults, to learn the eight-class task."""

import argparse
from pathlib import Path

import reticent
from benchmarks.common import header, row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/dp-people"))
    parser.add_argument("--model", default="EleutherAI/pythia-14m")
    parser.add_argument("--people", type=int, nargs="+", default=[1000])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    args = parser.parse_args()
    header("People", "Seed", "Accuracy")
    for people in args.people:
        for seed in args.seeds:
            out = args.out / f"{people}-{seed}"
            data, test = (
                reticent.data.synth(out=out / f"{n}.jsonl", records=n, holdout_share=share, details=0, seed=own)
                for n, share, own in ((people + 64, 64 / (people + 64), seed), (400, 1, 1000 + seed))
            )
            reticent.train(data, model=args.model, out=out / "adapter", method="dp", seed=seed)
            task = reticent.evaluate(test, model=out / "adapter", out=out / "task")
            row(people, seed, f"{task['accuracy']['value']:.1%}")


if __name__ == "__main__":
    main()
