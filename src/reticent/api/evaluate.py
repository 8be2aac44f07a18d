"""`reticent.evaluate`."""

from collections import defaultdict
from dataclasses import astuple
from typing import Any

from reticent.api.common import StrPath, Summary, finish, out_path, settings_of
from reticent.api.opening import open_model
from reticent.api.options import EvaluateOptions, TaskOptions
from reticent.errors import InputError
from reticent.models.protocol import Attempt, Decoding, Prompt
from reticent.quality.classify import is_right
from reticent.records import Record
from reticent.runs.folder import new_manifest, open_run
from reticent.runs.hashes import hash_records, hash_values
from reticent.runs.journal import Journal
from reticent.stats.estimates import clustered_rate
from reticent.tables.read import Data, path_of, read_records


def evaluate(data: Data, *, model: Any, out: StrPath, **options: Any) -> Summary:
    """Measure how well `model` does its task, and write the run folder `out`.

    Args:
        data: Records with targets. If any are marked dev, validation or test, only those are used.
        model: A hub name, a model or adapter folder, a loaded model, or a (model, tokenizer) pair.
        out: The run folder. The same call again resumes it.
        **options: The flags of `reticent evaluate`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    settings = EvaluateOptions.parse(options)
    read = list(read_records(data, settings))
    chosen = [record for record in read if record.held_out] or read
    records = [record for record in chosen if record.text.strip() and record.content("target").strip()]
    if not records:
        raise InputError(
            f"{path_of(data) or 'The data'} has no targets. Name their column with --target-column."
        )
    opened = open_model(model, None, settings)
    layout = opened.layout(settings)
    hashes = {
        "data": hash_records(records),
        "model": opened.model.fingerprint(),
        "prompt": hash_values(astuple(layout)),
    }
    manifest = new_manifest("evaluate", settings_of(settings, TaskOptions), hashes, model=opened.model.name)
    # No token is shorter than a byte, and two more leave room for a space and the end.
    decoding = Decoding(settings.max_new_tokens or max(len(r.content("target").encode()) for r in records) + 2)

    def answer(chunk: list[Record]) -> list[Attempt | None]:
        rendered = [layout.render(record, opened.model.chat) for record in chunk]
        return opened.model.generate(
            [Prompt(r.text, *r.ranges("target")[0], raw=r.raw) for r in rendered], decoding
        )

    with open_run(out_path(out), manifest) as folder:
        journal = Journal(folder.private / "outputs.jsonl")
        by_length = {record.id: record for record in sorted(records, key=lambda record: -len(record.text))}
        try:
            journal.fill(by_length, answer, chunk_size=opened.model.rows, title="Evaluating")
        finally:
            opened.release()
        people: dict[str, list[bool]] = defaultdict(list)
        for record in records:
            stored = journal.results[record.id]
            right = stored is not None and is_right(Attempt(*stored).texts[0], record.content("target"))
            people[record.subject or record.id].append(right)
        failed = sum(journal.results[record.id] is None for record in records)
        figures = {
            "task": settings.task,
            "counts": {"records": len(chosen), "skipped": len(chosen) - len(records), "failed": failed},
            "accuracy": clustered_rate((sum(own), len(own)) for own in people.values()),
        }
        return finish(folder, "evaluate", figures)
