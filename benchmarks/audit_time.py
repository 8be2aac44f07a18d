"""The whole audit with its defaults, against one of the identifiers alone. Times include the program's start."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import header, paired, row


def audit(records, adapter, *flags):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "reticent", "audit", records, "--model", adapter, "--out", out, *flags]
        subprocess.run(command, check=True, capture_output=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("adapter")
    parser.add_argument("--most", type=int, help="audit only about this many of the records")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lines, some = args.records.read_text("utf-8").split("\n"), Path(scratch, "records.jsonl")
        some.write_text("\n".join(lines[:: max(1, len(lines) // (args.most or len(lines)))]), "utf-8")
        times = paired(
            1,
            values=lambda: audit(some, args.adapter, "--signals", "values"),
            whole=lambda: audit(some, args.adapter),
        )
    (values,), (whole,) = times.values()
    header("Identifiers alone", "All signals", "Ratio")
    row(f"{values:.0f} s", f"{whole:.0f} s", f"{whole / values:.1f}")


if __name__ == "__main__":
    main()
