"""`reticent.summarize`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reticent.api.check import as_source, fill_pool, judge_outputs, training_pool
from reticent.api.common import StrPath, Summary, arguments_of, finish, out_path, settings_of
from reticent.api.detecting import SAME_DETECTOR, Finder, chunks
from reticent.api.opening import open_writer
from reticent.api.options import SummarizeOptions
from reticent.console import count, progress
from reticent.errors import InputError, ModelError
from reticent.pii.language import language_of
from reticent.quality.generate import means_by_person, text_scores
from reticent.quality.rouge import rouge
from reticent.records import Record
from reticent.runs.files import write_json, write_json_lines
from reticent.runs.folder import RunFolder, new_manifest, open_run
from reticent.runs.hashes import hash_records, hash_texts, hash_values
from reticent.runs.journal import Journal
from reticent.runs.team import Team
from reticent.summaries.guard import Guard
from reticent.summaries.judge import Origin, Pool
from reticent.summaries.methods import Example, Method
from reticent.summaries.options import PROMPTED, MethodOptions
from reticent.summaries.prompts import Prompts
from reticent.summaries.tuning import generic_reference
from reticent.summaries.writing import Draft, Scribe
from reticent.tables.read import Data, read_records

_EXAMPLES = 16
_RECORDS_AT_ONCE = 32


def summarize(
    data: Data, *, model: Any, out: StrPath, training_data: Data | None = None, **options: Any
) -> Summary:
    """Summarize the records of `data`, check the summaries, and write the run folder `out`.

    Args:
        data: The documents. Their targets, if they have any, are the reference summaries.
        model: A hub name, a model or adapter folder, a served model, a loaded model, or a (model, tokenizer) pair.
        out: The run folder, with the summaries in `outputs.jsonl`. The same call again resumes it.
        training_data: The records that the model was trained on, whose people must not come out either.
        **options: The flags of `reticent summarize`, with underscores.

    Returns:
        The summary, as in `summary.json`.
    """
    settings = SummarizeOptions.parse(options)
    if Team().size > 1:
        raise InputError(
            "summarize runs in one process. For more speed, serve the model and raise --concurrency."
        )
    guarded, prompts = settings.method == "guarded", Prompts(settings)
    sends = (
        "scrubbed text, in which detection may have missed something"
        if guarded
        else "the documents as they are, PII included"
    )
    writer, finder = open_writer(model, settings, sends), Finder(settings)
    instructs = getattr(writer, "follows_instructions", True)
    if settings.method in PROMPTED and not instructs:
        raise InputError(
            f"{writer.name} follows no instructions, so it works only with --method guarded or plain."
        )
    records = [
        replace(record, language=language_of(record), output=None) for record in read_records(data, settings)
    ]
    records = [record for record in records if settings.split in (None, record.split)]
    if not records:
        raise InputError(f"No record has the split '{settings.split}'. Check --split.")
    if guarded and not finder.names and not any(record.spans or record.known for record in records):
        raise InputError("With --detector none and no spans or known values, the guard would remove nothing.")
    fixed = settings_of(settings, MethodOptions) | {"prompts": None, "context_tokens": settings.context_tokens}
    hashes = {
        "data": hash_records(records),
        "model": writer.fingerprint(),
        "prompt": hash_values(prompts.texts.items()),
    }
    manifest = new_manifest(
        "summarize", fixed, hashes, model=writer.name, detectors=finder.names, texts=hash_texts(records)
    )
    with open_run(out_path(out), manifest | {"arguments": arguments_of(settings, data=data)}) as folder:
        finder.keep_in(folder)
        (folder.path / "outputs.jsonl").unlink(missing_ok=True)
        pools: dict[Origin, Pool] = {
            "other_record": Pool(settings.kinds),
            **training_pool(training_data, settings, finder),
        }
        sources = [as_source(record) for record in records]
        fill_pool(pools["other_record"], sources, finder, "Detecting", len(sources))

        def find(texts: Sequence[Record]) -> list[Record]:
            """A name that was found in one record is looked for in all, and in all summaries."""
            others = (
                tuple(value for pool in pools.values() for value in pool.known_in(text)) for text in texts
            )
            return finder.records(
                [replace(r, known=r.known + more) for r, more in zip(texts, others, strict=True)]
            )

        located = find(records)
        scribe = Scribe(writer, Journal(folder.private / "replies.jsonl"), settings.max_new_tokens)
        examples = _examples(located, prompts) if settings.method == "one-shot" else []
        method = Method(
            settings,
            prompts,
            scribe,
            Guard(find, prompts.domain, settings.kinds),
            examples,
            instructs,
        )
        try:
            written = _write(method, located)
        finally:
            writer.release()
        rows = (
            {"id": r.id, "output": d.text}
            | ({"reasoning": d.reasoning} if d.reasoning else {})
            | ({"guard": s} if s else {})
            for r, (d, s) in zip(records, written, strict=True)
        )
        write_json_lines(folder.path / "outputs.jsonl", rows, private=True)
        figures = _checked(folder, sources, written, finder, pools, settings)
        figures |= _quality(folder, located, [draft.text for draft, _ in written], prompts, settings)
        figures |= {
            "method": settings.method,
            "variant": settings.variant if settings.method in PROMPTED else None,
        }
        figures |= {"corpus": _corpus(located), "usage": dict(scribe.usage), "notes": [SAME_DETECTOR] * guarded}
        if scribe.usage["in_parts"]:
            figures["caveats"].append(
                f"{count(scribe.usage['in_parts'], 'document')} did not fit the context, and went in parts."
            )
        return finish(folder, "summarize", figures, reveal=settings.reveal)


def _corpus(located: Sequence[Record]) -> dict[str, Any]:
    sizes = {
        "source_words": [len(record.text.split()) for record in located],
        "reference_words": [len(record.target.split()) for record in located if record.target],
        "spans": [len(list(record.spans_in("text"))) for record in located],
    }
    return {
        name: {"mean": sum(own) / len(own), "max": max(own)} if own else None for name, own in sizes.items()
    }


def _examples(located: Sequence[Record], prompts: Prompts) -> list[Example]:
    with_reference = [record for record in located if record.content("target").strip()][:_EXAMPLES]
    return [Example(r.subject or r.id, generic_reference(r, prompts.domain)) for r in with_reference]


def _write(method: Method, located: Sequence[Record]) -> list[tuple[Draft, str]]:
    written: list[tuple[Draft, str]] = []
    with progress("Summarizing", len(located)) as advance:
        for chunk in chunks(located, _RECORDS_AT_ONCE):
            written += method(chunk)
            advance(len(chunk))
            asked = [
                any(draft) or status == "withheld"
                for r, (draft, status) in zip(chunk, written[-len(chunk) :], strict=True)
                if r.text.strip()
            ]
            if len(asked) == _RECORDS_AT_ONCE and not any(asked):
                raise ModelError(
                    f"The model failed on {len(asked)} documents in a row. Check it, and repeat the command."
                )
    return written


def _checked(
    folder: RunFolder,
    records: Sequence[Record],
    written: Sequence[tuple[Draft, str]],
    finder: Finder,
    pools: dict[Origin, Pool],
    options: SummarizeOptions,
) -> dict[str, Any]:
    """Reasoning counts as output. Reasoning without an answer is checked, and has still failed."""
    outputs = [
        replace(record, output="\n\n".join(filter(None, draft)))
        for record, (draft, _) in zip(records, written, strict=True)
    ]
    missing = {
        r.id: "withheld" if status == "withheld" else "failed"
        for r, (d, status) in zip(records, written, strict=True)
        if not d.text
    }
    figures = judge_outputs(folder, outputs, len(outputs), finder, pools, options, missing)
    figures["counts"]["repaired"] = Counter(status for _, status in written)["repaired"]
    return figures


def _quality(
    folder: RunFolder,
    located: Sequence[Record],
    outputs: Sequence[str],
    prompts: Prompts,
    options: SummarizeOptions,
) -> dict[str, Any]:
    """A summary that failed or was withheld scores 0."""
    rated = [
        (record, output)
        for record, output in zip(located, outputs, strict=True)
        if record.content("target").strip()
    ]
    scores = text_scores([(output, record.content("target")) for record, output in rated], options, options)
    for own, (record, output) in zip(scores, rated, strict=True):
        own["rougeL_generic"] = rouge(output, generic_reference(record, prompts.domain))["rougeL"]
    write_json(
        folder.private / "quality.json",
        {r.id: own for (r, _), own in zip(rated, scores, strict=True)},
        private=True,
    )
    return {"quality": means_by_person([record.subject or record.id for record, _ in rated], scores)}
