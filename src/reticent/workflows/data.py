"""The functions of `reticent.data`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from reticent.console import count, log
from reticent.corpora import gretel as recipe
from reticent.corpora.fill import fill_blanks
from reticent.corpora.options import FillOptions, SplitOptions, SynthOptions
from reticent.corpora.plant import make_canaries, planted_among
from reticent.corpora.section import cut_section
from reticent.corpora.split import split_by_person
from reticent.corpora.synth import synthesize
from reticent.errors import InputError
from reticent.pii.detection.finder import Finder, chunks, finder_for
from reticent.records import Record
from reticent.runs.files import records_path, write_json_lines
from reticent.tables.arms import Arms
from reticent.tables.options import TableOptions
from reticent.tables.read import Data, canary_path, path_of, read_records
from reticent.tables.write import record_row
from reticent.workflows.common import StrPath
from reticent.workflows.options import DataPlantOptions, DataSectionOptions

_HOSTS = 256


def _path(out: StrPath, data: Data, options: TableOptions) -> Path:
    return records_path(out, path_of(data), options.known_file)


def _write(path: Path, records: Iterable[Record], *, private: bool = True) -> Path:
    write_json_lines(path, map(record_row, records), private=private)
    return path


def _report(kept: int, dropped: Counter[str]) -> None:
    reasons = ", ".join(f"{times:,} {reason.replace('_', ' ')}" for reason, times in dropped.items()) or "none"
    if not kept:
        raise InputError(f"No record is left. Dropped: {reasons}. Check the file and the options.")
    log.info("Kept %s. Dropped: %s.", count(kept, "record"), reasons)


def synth(*, out: StrPath, **options: Any) -> Path:
    """Made-up clinical and financial records, with exact spans and a label."""
    return _write(records_path(out), synthesize(SynthOptions.parse(options)), private=False)


def plant(data: Data, *, out: StrPath, **options: Any) -> Path:
    """The records with canaries among them. `NAME.canaries.jsonl`, beside `out`, lists them for the audit."""
    settings = DataPlantOptions.parse(options)
    path = _path(out, data, settings)
    listing = _path(canary_path(path), data, settings)
    records = list(read_records(data, settings))
    members = [record for record in records if not record.held_out and record.text.strip()]
    if not members or any(record.is_canary for record in records):
        raise InputError(
            "Canaries need training records that hold none yet. Check the file and its 'split' column."
        )
    hosts = members[:: max(1, len(members) // _HOSTS)]
    canaries = make_canaries(finder_for(Arms(members, []), settings).records(hosts), settings)
    _write(listing, canaries)
    planted = sum(canary.extra["canary"]["planted"] for canary in canaries)
    log.info(
        "Planted %s; %d are twins. Train on %s, and keep %s beside it.",
        count(planted, "canary", "canaries"),
        len(canaries) - planted,
        path,
        listing.name,
    )
    return _write(path, planted_among(records, canaries, settings.seed))


def fill(data: Data, *, out: StrPath, **options: Any) -> Path:
    """De-identified notes with a made-up person in their blanks, `___` and `[** **]`, and spans on the values."""
    settings = FillOptions.parse(options)

    def filled() -> Iterator[Record]:
        blanks = 0
        for record in read_records(data, settings):
            changed, number = fill_blanks(record, settings.seed)
            blanks += number
            yield changed
        if not blanks:
            raise InputError("The records have no blank such as ___ or [** **]. Check --text-column.")
        log.info("Filled %s.", count(blanks, "blank"))

    return _write(_path(out, data, settings), filled())


def gretel(data: Data, *, out: StrPath, **options: Any) -> Path:
    """Gretel's multilingual finance corpus, filtered as in Szep et al., with the document type as the target."""
    settings = TableOptions.parse(recipe.COLUMNS | options)
    reasons = [(recipe.reason_to_drop(record), record) for record in read_records(data, settings)]
    kept = [recipe.kept_spans(record) for reason, record in reasons if reason is None]
    _report(len(kept), Counter(reason for reason, _ in reasons if reason))
    return _write(_path(out, data, settings), kept)


def section(data: Data, *, out: StrPath, **options: Any) -> Path:
    """Letters with one headed section cut out as the target, its PII masked, and split by person."""
    settings = DataSectionOptions.parse(options)
    path, records = _path(out, data, settings), list(read_records(data, settings))
    finder: Finder = finder_for(Arms(records, []), settings)
    cut = [cut_section(record, settings) for chunk in chunks(records) for record in finder.records(chunk)]
    kept = [record for record in cut if isinstance(record, Record)]
    _report(len(kept), Counter(reason for reason in cut if isinstance(reason, str)))
    return _write(path, split_by_person(kept, settings))


def split(data: Data, *, out: StrPath, **options: Any) -> Path:
    """The records with a `split` of train, validation or test, drawn at random for each person."""
    settings = SplitOptions.parse(options)
    return _write(_path(out, data, settings), split_by_person(list(read_records(data, settings)), settings))
