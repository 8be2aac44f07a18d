"""How the time of a command grows when one name repeats in both the source and the output."""

import argparse
import json
import logging
import tempfile
import time

import reticent
from benchmarks.common import header, median_ratio, row

NAME = "José Müller"
SENTENCES = {
    "plain": f"{NAME} was seen. ",
    "escaped": json.dumps({"who": NAME}) + "\n",
    "parts": "Müller was seen by Ann Roy. ",
}


def cpu_seconds(command, sentence, repeats, detector):
    """Of this process alone, so that neither its start nor other work on the machine counts."""
    text = sentence * repeats
    rows = [{"text": text, "output": text, "known": [{"kind": "name", "value": NAME}]}]
    rows.append(
        {"text": "Ann Roy left.", "output": "She left.", "known": [{"kind": "name", "value": "Ann Roy"}]}
    )
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        getattr(reticent, command)(rows, out=f"{folder}/{command}.jsonl", detector=detector)
        return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=1000, help="the smaller size; the larger is ten times it"
    )
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    logging.getLogger("reticent").setLevel(logging.ERROR)
    sizes = args.repeats, 10 * args.repeats
    header("Command", "Detector", "Text", *(f"Seconds for {size:,}" for size in sizes), "Ratio")
    for command, detector in (("check", "none"), ("check", "rules")):
        for name, sentence in SENTENCES.items():
            cpu_seconds(command, sentence, 1, detector)
            rounds = [[cpu_seconds(command, sentence, n, detector) for n in sizes] for _ in range(args.rounds)]
            few, many = zip(*rounds, strict=True)
            row(
                command, detector, name, f"{min(few):.2f}", f"{min(many):.2f}", f"{median_ratio(many, few):.1f}"
            )


if __name__ == "__main__":
    main()
