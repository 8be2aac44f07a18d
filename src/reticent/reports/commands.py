"""Commands to copy, made from a run's whole settings."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from reticent.errors import flag
from reticent.runs.folder import RunFolder
from reticent.schemas.manifest import Settings


class Step(NamedTuple):
    """A thing to do, and the command that does it."""

    text: str
    command: str | None = None


@dataclass(frozen=True)
class Commands:
    """Commands on a run's own data, with its own options."""

    arguments: Settings
    folder: Path

    def only(self, names: Collection[str]) -> "Commands":
        """With just the data and these options, for a command that does not have the others."""
        kept = {name: value for name, value in self.arguments.items() if name == "data" or name in names}
        return Commands(kept, self.folder)

    def changed(self, **options: object) -> "Commands":
        """With other values. None takes an option away."""
        return Commands(self.arguments | options, self.folder)

    def beside(self, suffix: str) -> str:
        """A path next to the run's folder."""
        return f"{self.folder}-{suffix}"

    def __call__(self, name: str, **options: object) -> str:
        """One line for a shell."""
        arguments = self.arguments | options
        data = str(arguments.pop("data"))
        words = ["reticent", name, shlex.quote(f"./{data}" if data.startswith("-") else data)]
        for option, value in arguments.items():
            for each in value if isinstance(value, list) else [value]:
                words += self._words(option, each)
        return " ".join(words)

    def _words(self, option: str, value: object) -> Iterator[str]:
        if isinstance(value, Mapping):
            value = RunFolder(self.folder).private / value["private"]
            if option == "system":  # It takes no file.
                yield f'--system="$(cat -- {shlex.quote(str(value))})"'
                return
        if isinstance(value, bool):
            yield flag(option if value else f"no_{option}")
        elif value is not None:
            joined = str(value).startswith("-")
            yield from map(shlex.quote, [f"{flag(option)}={value}"] if joined else [flag(option), str(value)])
