"""A study, from its file to its folder."""

from pathlib import Path

from reticent.errors import InputError, needs
from reticent.schemas.study import StudySummary
from reticent.studies.grid import in_shard, make_cells
from reticent.studies.options import in_section, validate
from reticent.studies.runner import Runner, study_summary
from reticent.studies.spec import read_spec


def run_study(path: Path, out: Path | None, *, dry_run: bool, shard: str | None) -> StudySummary:
    """Validate the whole grid, run this shard's cells, and report on all that are finished."""
    spec = read_spec(path)
    with in_section(str(path)):
        cells = make_cells(spec)
        validate(spec, cells)
    own = in_shard(cells, shard)
    if dry_run:
        return study_summary(own, {cell.folder: {"status": "planned"} for cell in own})
    if out is None:
        raise InputError("Name the study's folder with --out, or pass --dry-run.")
    with needs("study", "A study's report"):
        import matplotlib  # noqa: F401
    runner = Runner(spec, path.parent, out)
    for number, cell in enumerate(own, 1):
        runner.run(cell, f"[{number}/{len(own)}]")
    return runner.report(cells)
