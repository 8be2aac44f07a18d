"""Recall, precision and speed of the default detectors, beside Presidio and the transformers pipeline."""

import argparse
import re
import tempfile
from pathlib import Path

import reticent
from benchmarks.common import header, median_ratio, paired, read, row
from reticent.pii.detection.finder import Finder
from reticent.pii.detection.ner import DEFAULT_NER
from reticent.pii.options import DetectorOptions

SAMPLES = Path(__file__).parent / "samples"


def labelled(name):
    """Texts written and labelled by a model for this benchmark, in which [kind:value] marks a span."""
    records = []
    for number, source in enumerate((SAMPLES / name).read_text("utf-8").split("\n----\n")):
        text, spans = "", []
        for index, piece in enumerate(re.split(r"\[(\w+:[^\]]+)\]", source)):
            kind, _, value = piece.partition(":") if index % 2 else ("", "", piece)
            spans += [reticent.Span(len(text), len(text) + len(value), kind)] * bool(kind)
            text += value
        records.append(reticent.Record(str(number), text, spans=tuple(spans)))
    return records


def accuracy(corpora, detectors):
    header("Data", "Detector", "Direct recall", "Quasi recall", "Recall", "Precision")
    for name, records in corpora.items():
        for label, chosen in detectors.items():
            with tempfile.TemporaryDirectory() as out:
                summary = reticent.detect(records, out=f"{out}/found.jsonl", score=True, detector=chosen)
            figures = (
                summary[each]["value"] for each in ("direct_recall", "quasi_recall", "recall", "precision")
            )
            row(f"{name} ({len(records)})", label, *(f"{figure:.3f}" for figure in figures))


def speed(records, repeats):
    import transformers

    texts = [(record.text, "en") for record in records]
    words = sum(len(text.split()) for text, _ in texts)
    finders = {name: Finder(DetectorOptions(detector=name)) for name in ("rules", "presidio", "ner")}
    pipeline = transformers.pipeline(
        "token-classification", DEFAULT_NER, aggregation_strategy="first", stride=32
    )
    pipeline.tokenizer.model_max_length = 512
    for finder in finders.values():
        finder.spans(texts[:1])
    contenders = {name: lambda finder=finder: finder.spans(texts) for name, finder in finders.items()}
    times = paired(repeats, **contenders, pipeline=lambda: [pipeline(text) for text, _ in texts])
    header("Detector", "Words a second", "Baseline", "Its words a second", "Ratio")
    for ours, theirs in (("rules", "presidio"), ("ner", "pipeline")):
        rates = [f"{words / min(times[name]):,.0f}" for name in (ours, theirs)]
        row(ours, rates[0], theirs, rates[1], f"{median_ratio(times[theirs], times[ours]):.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tab/ and meddocan/")
    parser.add_argument("--meddocan", type=int, default=100, help="how many of its last cases")
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--detectors", nargs="+", default=["default", "rules", "presidio"])
    args = parser.parse_args()
    tab = read(args.data / "tab/cases.jsonl")
    if args.only != "accuracy":
        speed(tab[:8], 3)
    if args.only != "speed":
        corpora = {"TAB": tab, "MEDDOCAN": read(args.data / "meddocan/cases.jsonl")[-args.meddocan :]}
        corpora |= {
            "German letters": labelled("german_letters.txt"),
            "Short English": labelled("short_english.txt"),
        }
        accuracy(corpora, {name: () if name == "default" else name for name in args.detectors})


if __name__ == "__main__":
    main()
