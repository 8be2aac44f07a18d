"""The built-in prompts, and a user's own."""

import re
import tomllib
from importlib.resources import files

from reticent.errors import InputError, suggest
from reticent.summaries.options import VARIANTS, Variant, WordingOptions

_SLOT = re.compile(r"\{(text|summary|privacy|example)\}")


class Prompts:
    """The prompts of one task."""

    def __init__(self, options: WordingOptions) -> None:
        built_in = tomllib.loads((files("reticent.summaries") / "prompts.toml").read_text("utf-8"))
        task = built_in.pop("tasks")[options.task]
        self.domain: str = task["domain"]
        self.texts: dict[str, str] = built_in | {"summary": task["summary"]}
        if options.prompts:
            self.texts |= self._own(options)

    def _own(self, options: WordingOptions) -> dict[str, str]:
        try:
            own = tomllib.loads(options.prompts.read_text("utf-8-sig")) if options.prompts else {}
        except (OSError, ValueError):
            raise InputError(
                f'{options.prompts}: cannot read it as TOML, with lines such as plain = "{{text}} ...".'
            ) from None
        for name, text in own.items():
            if name not in self.texts:
                raise InputError(f"{options.prompts}: there is no prompt '{name}'.{suggest(name, self.texts)}")
            if not isinstance(text, str) or (
                name not in (*VARIANTS, "example", "summary") and text.count("{text}") != 1
            ):
                raise InputError(
                    f"{options.prompts}: '{name}' must be a text with one {{text}} where the document goes."
                )
        return own

    def around(self, name: str, variant: Variant, example: str = "") -> tuple[str, str]:
        """What stands before and after the document. Nothing that is filled in is read as a template."""
        slots = {
            "summary": self.texts["summary"],
            "privacy": self.texts[variant],
            "example": example or self.texts["example"],
        }
        before, after = (
            _SLOT.sub(lambda found: slots[found[1]], part) for part in self.texts[name].split("{text}")
        )
        return before, after
