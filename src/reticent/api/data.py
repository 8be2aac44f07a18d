"""`reticent.data`."""

from pathlib import Path
from typing import Unpack

from reticent.api.arguments import (
    DataPlantArguments,
    DataSectionArguments,
    FillArguments,
    SplitArguments,
    SynthArguments,
    TableArguments,
)
from reticent.corpora.options import FillOptions, SplitOptions, SynthOptions
from reticent.tables.read import Data
from reticent.workflows.common import StrPath
from reticent.workflows.data import (
    gretel_options,
    run_fill,
    run_gretel,
    run_plant,
    run_section,
    run_split,
    run_synth,
)
from reticent.workflows.options import DataPlantOptions, DataSectionOptions


def synth(*, out: StrPath, **options: Unpack[SynthArguments]) -> Path:
    """Made-up clinical and financial records, with exact spans and a label."""
    return run_synth(SynthOptions.parse(options), out=out)


def plant(data: Data, *, out: StrPath, **options: Unpack[DataPlantArguments]) -> Path:
    """The records with canaries among them. `NAME.canaries.jsonl`, beside `out`, lists them for the audit."""
    return run_plant(data, DataPlantOptions.parse(options), out=out)


def fill(data: Data, *, out: StrPath, **options: Unpack[FillArguments]) -> Path:
    """De-identified notes with a made-up person in their blanks, `___` and `[** **]`, and spans on the values."""
    return run_fill(data, FillOptions.parse(options), out=out)


def gretel(data: Data, *, out: StrPath, **options: Unpack[TableArguments]) -> Path:
    """Gretel's multilingual finance corpus, filtered as in Szep et al., with the document type as the target."""
    return run_gretel(data, gretel_options(options), out=out)


def section(data: Data, *, out: StrPath, **options: Unpack[DataSectionArguments]) -> Path:
    """Letters with one headed section cut out as the target, its PII masked, and split by person."""
    return run_section(data, DataSectionOptions.parse(options), out=out)


def split(data: Data, *, out: StrPath, **options: Unpack[SplitArguments]) -> Path:
    """The records with a `split` of train, validation or test, drawn at random for each person."""
    return run_split(data, SplitOptions.parse(options), out=out)
