"""A review, from its inputs to its folder."""

from collections.abc import Callable
from pathlib import Path

from reticent.console import log
from reticent.errors import InputError, needs
from reticent.reports.pages import labels
from reticent.reviews import results
from reticent.reviews.items import comparison_items, correction_items
from reticent.reviews.standing import Standing
from reticent.reviews.store import Store
from reticent.runs.files import write_json_lines
from reticent.runs.folder import MANIFEST, RunFolder, new_manifest, open_run
from reticent.runs.hashes import hash_values
from reticent.schemas.review import ReviewSummary
from reticent.tables.read import read_records
from reticent.tables.write import record_row
from reticent.workflows.common import StrPath, conclude, out_path
from reticent.workflows.options import ReviewOptions


def run_review(
    first: StrPath,
    second: StrPath | None,
    settings: ReviewOptions,
    *,
    out: StrPath | None,
    on_link: Callable[[str, str], object] | None,
) -> ReviewSummary:
    """Draw the items, serve them until Ctrl-C, and write the report of the answers so far."""
    paths = [out_path(path).resolve() for path in (first, second) if path is not None]
    if len(paths) == 1 and (paths[0] / MANIFEST).exists():
        raise InputError(
            f"{first} is a run folder. Name a second one to compare it with, or a records file alone."
        )
    reviewers = settings.reviewers if len(paths) == 2 or "reviewers" in settings.model_fields_set else 1
    drawing = settings.sample, settings.calibration if reviewers > 1 else 0, settings.seed
    records = list(read_records(paths[0], settings)) if len(paths) == 1 else []
    items = (
        correction_items(records, *drawing) if records else comparison_items([*map(RunFolder, paths)], *drawing)
    )
    fixed = dict(zip(("sample", "calibration", "seed"), drawing, strict=True)) | {"reviewers": reviewers}
    manifest = new_manifest(
        "review", fixed, {"texts": hash_values([item["id"], item["source"], item["panels"]] for item in items)}
    )
    home = out_path(out) if out else Path(paths[0].parent, "-vs-".join(path.name for path in paths) + ".review")
    with open_run(home, manifest) as folder:
        store, systems = Store(folder.private / "review.sqlite", items, reviewers), labels(paths)

        def write() -> ReviewSummary:
            return conclude(folder, results.review_summary(Standing(store), systems, home))

        def export() -> ReviewSummary:
            standing = Standing(store)
            marked = (
                results.corrected_records(standing, records)
                if records
                else results.marked_outputs(standing, systems)
            )
            write_json_lines(folder.private / "records.jsonl", map(record_row, marked), private=True)
            return write()

        if settings.serve:
            with needs("review", "The review's page"):
                from reticent.reviews.server import serve
            export()
            serve(
                store,
                settings.port,
                on_link or (lambda role, link: log.warning("%s: %s", role, link)),
                write if records else export,
            )
        return export()
