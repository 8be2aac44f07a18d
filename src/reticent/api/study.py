"""`reticent.study`."""

from reticent.errors import InputError, needs
from reticent.studies.grid import in_shard, make_cells
from reticent.studies.options import in_section, validate
from reticent.studies.runner import Runner, study_summary
from reticent.studies.spec import read_spec
from reticent.workflows.common import StrPath, Summary, out_path


def study(
    file: StrPath, *, out: StrPath | None = None, dry_run: bool = False, shard: str | None = None
) -> Summary:
    """Run the grid that a YAML file describes, and write its report, tables and figures into `out`.

    Args:
        file: The study. Paths in it are relative to it.
        out: The study's folder. The same call again does only what is missing.
        dry_run: Only validate the study and list its cells.
        shard: "I/N" does the I-th of N shares. Whichever shard ends last writes the whole report.

    Returns:
        The `cells`, each with its `status`, their `counts`, and the `report`'s path.
    """
    path = out_path(file)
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
    runner = Runner(spec, path.parent, out_path(out))
    for number, cell in enumerate(own, 1):
        runner.run(cell, f"[{number}/{len(own)}]")
    return runner.report(cells)
