"""The commands under `reticent data`."""

from typing import Annotated

from cyclopts import App

import reticent
from reticent.cli.output import show_file
from reticent.cli.parameters import FLAT, Data, FileOut, Json, given
from reticent.corpora.options import FillOptions, SplitOptions, SynthOptions
from reticent.tables.options import TableOptions
from reticent.workflows.options import DataPlantOptions, DataSectionOptions

data_app = App(name="data")


@data_app.command
def synth(*, out: FileOut, json: Json = False, options: Annotated[SynthOptions | None, FLAT] = None) -> None:
    """Write made-up clinical and financial records, with exact spans and a label.

    Example: `reticent data synth --records 1000 --language en,de --out records.jsonl`
    """
    show_file(reticent.data.synth(out=out, **given(options)), as_json=json)


@data_app.command
def plant(
    data: Data, /, *, out: FileOut, json: Json = False, options: Annotated[DataPlantOptions | None, FLAT] = None
) -> None:
    """Plant made-up people among the records, to measure what any trainer memorizes.

    Example: `reticent data plant records.jsonl --canaries 100 --out planted.jsonl`
    """
    show_file(reticent.data.plant(data, out=out, **given(options)), as_json=json)


@data_app.command
def fill(
    data: Data, /, *, out: FileOut, json: Json = False, options: Annotated[FillOptions | None, FLAT] = None
) -> None:
    """Fill the blanks of de-identified notes with one made-up person each.

    Example: `reticent data fill notes.csv --columns discharge-me-course --out filled.jsonl`
    """
    show_file(reticent.data.fill(data, out=out, **given(options)), as_json=json)


@data_app.command
def gretel(
    data: Data, /, *, out: FileOut, json: Json = False, options: Annotated[TableOptions | None, FLAT] = None
) -> None:
    """Filter Gretel's multilingual finance corpus as Szep et al. did.

    Example: `reticent data gretel hf:gretelai/synthetic_pii_finance_multilingual --out gretel.jsonl`
    """
    show_file(reticent.data.gretel(data, out=out, **given(options)), as_json=json)


@data_app.command
def section(
    data: Data,
    /,
    *,
    out: FileOut,
    json: Json = False,
    options: Annotated[DataSectionOptions | None, FLAT] = None,
) -> None:
    """Cut a headed section out of each letter as its target, mask it, and split by person.

    Example: `reticent data section letters.jsonl --heading Procedere --out follow-up.jsonl`
    """
    show_file(reticent.data.section(data, out=out, **given(options)), as_json=json)


@data_app.command
def split(
    data: Data, /, *, out: FileOut, json: Json = False, options: Annotated[SplitOptions | None, FLAT] = None
) -> None:
    """Mark each person's records as train, validation or test, at random.

    Example: `reticent data split notes.csv --subject-column patient --shares 70/10/20 --out split.jsonl`
    """
    show_file(reticent.data.split(data, out=out, **given(options)), as_json=json)
