import pytest

from reticent import InputError
from reticent.runs.files import write_json_lines
from reticent.runs.folder import RunFolder, new_manifest, open_run, refuse_changes
from reticent.runs.journal import Journal

MANIFEST = new_manifest("audit", {"seed": 0}, {})


def test_a_second_process_is_refused(tmp_path):
    with (
        open_run(tmp_path, MANIFEST),
        pytest.raises(InputError, match="Another process"),
        open_run(tmp_path, MANIFEST),
    ):
        pass


def test_other_peoples_files_and_newer_formats_are_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="not a run folder"), open_run(tmp_path, MANIFEST):
        pass
    (tmp_path / "manifest.json").write_text('{"format": 99, "command": "audit"}')
    with pytest.raises(InputError, match="Upgrade"):
        RunFolder(tmp_path).summary()


def test_a_journal_survives_a_torn_line_and_retries_failures(tmp_path):
    path, items, asked = tmp_path / "j.jsonl", {"a": 1, "b": 2, "c": 3}, []
    path.write_text('{"a": 10, "b": null}\n{"c": 3')
    Journal(path).fill(items, lambda chunk: asked.extend(chunk) or chunk, chunk_size=1, title="")
    assert (asked, Journal(path).results) == ([2, 3], {"a": 10, "b": 2, "c": 3})


@pytest.mark.parametrize(
    ("error", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError(28, "No space"), InputError)]
)
def test_a_write_that_fails_leaves_the_old_file(tmp_path, error, raised):
    def rows():
        yield {"new": 1}
        raise error

    (tmp_path / "a.jsonl").write_text("old")
    with pytest.raises(raised):
        write_json_lines(tmp_path / "a.jsonl", rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_hash_that_is_newer_than_the_run_is_no_change_but_one_that_was_null_is(tmp_path):
    with open_run(tmp_path, new_manifest("audit", {}, {"data": "a", "canaries": None})):
        (tmp_path / "summary.json").write_text("{}")
    refuse_changes(RunFolder(tmp_path), new_manifest("audit", {}, {"data": "a", "detector": "b"}))
    with pytest.raises(InputError, match="the canaries changed"):
        refuse_changes(RunFolder(tmp_path), new_manifest("audit", {}, {"data": "a", "canaries": "c"}))
