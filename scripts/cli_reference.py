"""Write docs/cli.md from the program's own options. `make docs` runs it, and a test fails when it is out of date."""

import inspect
from collections import Counter
from pathlib import Path

from reticent.cli.app import app

PAGE = Path(__file__).parents[1] / "docs/cli.md"
INTRODUCTION = """# Commands

`make docs` generates this page from the program. In Python, each command is the function of its name, and
`--max-probes` is the argument `max_probes`.

| Exit status | Meaning |
| --- | --- |
| 0 | Done |
| 1, 3 | With `--gate`: `leak`, `inconclusive` |
| 2 | Bad input or usage |
| 4 | A model, a server or a study's cell failed |
| 130 | Interrupted; the same command resumes |
"""


def commands(parent, prefix):
    children = (parent[name] for name in parent if not name.startswith("-"))
    for child in sorted(children, key=lambda child: child.sort_key or 0):
        name = f"{prefix} {child.name[0]}"
        yield from [(name, child)] if child.default_command else commands(child, name)


def rows(command):
    for argument in command.assemble_argument_collection(parse_docstring=True):
        if argument.show and argument.parameter.help:
            default, choices = argument.field_info.default, argument.get_choices()
            shown = ",".join(map(str, default)) if isinstance(default, tuple) else str(default)
            plain = default not in (None, False, (), inspect.Parameter.empty) or type(default) in (int, float)
            text = " ".join(argument.parameter.help.split()) + (
                f" One of {', '.join(choices)}." if choices else ""
            )
            yield argument.name, "required" if argument.required else shown if plain else "", text


def table(own):
    lines = (f"| `{name}` | {default} | {text} |\n" for name, default, text in own)
    return "| Option | Default | Meaning |\n| --- | --- | --- |\n" + "".join(lines)


def reference():
    found = {name: (command, list(rows(command))) for name, command in commands(app, "reticent")}
    uses = Counter(row for _, own in found.values() for row in own)
    shared = [
        row for row, times in uses.items() if times > 2 and row[0].startswith("--") and row[1] != "required"
    ]
    page = INTRODUCTION
    for name, (command, own) in found.items():
        page += f"\n## {name}\n\n{inspect.cleandoc(command.help)}\n\n{table(row for row in own if row not in shared)}"
        if common := [f"`{row[0]}`" for row in own if row in shared]:
            page += f"\n[Shared options](#shared-options): {', '.join(common)}.\n"
    return f"{page}\n## Shared options\n\n{table(shared)}"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
