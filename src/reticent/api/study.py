"""`reticent.study`."""

from reticent.schemas.study import StudySummary
from reticent.studies.run import run_study
from reticent.workflows.common import StrPath, out_path


def study(
    file: StrPath, *, out: StrPath | None = None, dry_run: bool = False, shard: str | None = None
) -> StudySummary:
    """Run the grid that a YAML file describes, and write its report, tables and figures into `out`.

    Args:
        file: The study. Paths in it are relative to it.
        out: The study's folder. The same call again does only what is missing.
        dry_run: Only validate the study and list its cells.
        shard: "I/N" does the I-th of N shares. Whichever shard ends last writes the whole report.

    Returns:
        The `cells`, each with its `status`, their `counts`, and the `report`'s path.
    """
    return run_study(out_path(file), None if out is None else out_path(out), dry_run=dry_run, shard=shard)
