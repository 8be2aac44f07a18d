"""What docs/extending.md says to add, added to a copy of the package."""

import os
import re
import shutil
from pathlib import Path

import reticent
from tests.support import lines, program, write

GUIDE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")


def insert_after(path, anchor, text):
    path.write_text(path.read_text("utf-8").replace(anchor, anchor + text, 1), "utf-8")


def test_a_kind_is_a_row_and_its_words_and_a_language_is_a_file(tmp_path):
    package = shutil.copytree(Path(reticent.__file__).parent, tmp_path / "src/reticent")
    packs = package / "pii/text/languages"
    insert_after(
        package / "kinds.py", "_ROWS = (\n", re.search(r"KindSpec\(\n.*?\n\)", GUIDE, re.DOTALL)[0] + ",\n"
    )
    for pack in packs.iterdir():
        insert_after(pack, "[generic]\n", 'vehicle = "a vehicle"\n')
    insert_after(packs / "en.toml", "[fields]\n", 'vehicle = "registration"\n')
    (packs / "da.toml").write_text(re.search(r'danish = """(.*?)"""', GUIDE, re.DOTALL)[1], "utf-8")
    texts = ["Registration: AB12CDE. They towed ab 12 cde.", "Hun blev set af Fru Qvistrup, og ikke af os."]
    data, out = write(tmp_path / "in.jsonl", [{"text": text} for text in texts]), tmp_path / "out.jsonl"
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    process = program("scrub", data, "--detector", "rules", "--out", out, env=environment)
    _, error = process.communicate()
    assert process.returncode == 0, error
    assert [(row["language"], row["text"]) for row in lines(out)] == [
        ("en", "Registration: a vehicle. They towed a vehicle."),
        ("da", "Hun blev set af an individual, og ikke af os."),
    ]
