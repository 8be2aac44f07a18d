"""How time and memory grow with the input."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from rapidfuzz import fuzz

from benchmarks.common import header, row, seconds, write_rows
from reticent.pii.matching.match import Matcher, Value
from reticent.pii.replacement.fakes import Fakes


def command(*arguments):
    """Seconds and peak GiB of one run of the program."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "reticent", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def names(number):
    faker, random = Fakes("de", 0).faker, Random(0)
    given, family = ([draw() for _ in range(2000)] for draw in (faker.first_name, faker.last_name))
    return [f"{random.choice(given)} {random.choice(family)}" for _ in range(number)]


def rows(number):
    random = Random(0)
    for name in names(number):
        code, age = f"{random.randrange(10**7):07}", random.randint(20, 90)
        text = f"Patient {name}, aged {age}, record {code}, came in with chest pain and went home the same day."
        output = f"{name if random.random() < 0.2 else 'The patient'} had chest pain and went home."
        known = [{"kind": "name", "value": name}, {"kind": "id", "value": code}, {"kind": "age", "value": age}]
        yield {"text": text, "output": output, "known": known}


def files(folder, args):
    commands = {
        "check --detector none": ("check", "--detector", "none", "--out", "{}"),
        "detect --detector rules": ("detect", "--detector", "rules", "--out", "{}.jsonl"),
        "scrub --detector rules": ("scrub", "--detector", "rules", "--out", "{}.jsonl"),
    }
    header("Command", "Records", "Seconds", "Microseconds a record", "Peak GiB")
    for name, arguments in (item for item in commands.items() if item[1][0] in args.commands):
        for size in sorted({*args.sizes, *((1, 100_000) if arguments[0] == "check" else ())}):
            data, out = folder / f"{size}.jsonl", folder / f"{arguments[0]}-{size}"
            if not data.exists():
                write_rows(data, rows(size))
            took, peak = command(arguments[0], data, *(each.format(out) for each in arguments[1:]))
            row(name, f"{size:,}", f"{took:.1f}", f"{1e6 * took / size:,.0f}", f"{peak:.2f}")


def matching(folder, _):
    pool, random = list(dict.fromkeys(names(32_000)))[:30_000], Random(1)
    texts = [
        f" was seen by {random.choice(pool)[: random.randint(8, 30)]} on the ward, and is to return in two weeks"
        for _ in range(60_000)
    ]

    def ours():
        matcher = Matcher((Value("name", name, "en") for name in pool), parts=False)
        return [matcher.find(text, "en") for text in texts]

    lowered = [name.lower() for name in pool]
    loop = seconds(
        lambda: [
            [fuzz.partial_ratio(name, text, score_cutoff=90) for name in lowered]
            for text in map(str.lower, texts[:30])
        ]
    )
    took = seconds(ours)
    print(
        f"60,000 texts against 30,000 names: {took:.0f} s, "
        f"{loop * len(texts) / 30 / took:.0f} times as fast as a double loop."
    )


def probes(folder, _):
    import reticent

    model, adapter = "EleutherAI/pythia-14m", folder / "adapter"
    small = reticent.data.synth(out=folder / "200.jsonl", records=200, details=0)
    reticent.train(small, model=model, out=adapter, epochs=1, validation_records=8)
    header("Probes", "Seconds", "Peak GiB")
    for data in (small, reticent.data.synth(out=folder / "2000.jsonl", records=2000, details=0)):
        took, peak = command(
            "audit", data, "--model", adapter, "--out", folder / data.stem, "--max-new-tokens", 8
        )
        row(
            json.loads((folder / data.stem / "summary.json").read_text())["counts"]["attacked"],
            f"{took:.0f}",
            f"{peak:.2f}",
        )


def main():
    parts = {part.__name__: part for part in (files, matching, probes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--sizes", type=int, nargs="+", default=[26_000, 260_000])
    parser.add_argument("--commands", nargs="+", default=["check", "detect", "scrub"])
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), args)


if __name__ == "__main__":
    main()
