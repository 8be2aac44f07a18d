"""The prompt that a record is trained in. The audit must use the same one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from reticent.errors import InputError
from reticent.options import Options
from reticent.records import Field, Record
from reticent.runs.files import names_file

Message = dict[str, str]
ChatRenderer = Callable[[Sequence[Message], str], str]

DEFAULT_PROMPT = "{text}\n\nAnswer: {target}"

_PLACEHOLDER = re.compile(r"\{(text|target|prompt|completion|instruction|input|context|output|response)\}")
_SAME_AS = {"prompt": "text", "completion": "target", "output": "target", "response": "target"}
_ROLES = ("system", "user", "assistant")
# Templates get a marker for each piece of content, so that no content is ever parsed as a template.
_MARKER = re.compile("(\t?)\ue000(\\d+)\ue001(\t?)")


class PromptOptions(Options):
    """How records are laid out. An adapter that Reticent trained remembers these."""

    prompt: str | None = None
    """The training prompt, or a file that holds it, with {text} (or {instruction} and {input}) and
    {target}. A typed backslash-n is a line break."""
    chat: bool | None = None
    """Use the model's chat template (default: for messages, and for a text with a target if the model
    has a template and no --prompt is given)."""
    chat_template: Path | None = None
    """A Jinja chat template to use instead of the model's."""
    system: str | None = None
    """A system message for chat records that have none."""


class Piece(NamedTuple):
    """A stretch of a record's field that stands at `at` in the rendered text."""

    field: Field
    start: int
    end: int
    at: int


@dataclass(frozen=True, repr=False)
class Rendered:
    """A record inside its prompt. A `raw` text still needs the tokenizer's special tokens."""

    text: str
    pieces: tuple[Piece, ...]
    raw: bool

    def ranges(self, field: Field, start: int = 0, end: int = 2**62) -> list[tuple[int, int]]:
        """Wherever a range of a field stands in the rendered text."""
        clipped = ((p, max(start, p.start), min(end, p.end)) for p in self.pieces if p.field == field)
        return [(p.at + low - p.start, p.at + high - p.start) for p, low, high in clipped if low < high]


@dataclass(frozen=True, repr=False)
class Layout:
    """Resolved prompt options."""

    prompt: str | None = None
    chat: bool | None = None
    chat_template: str | None = None
    system: str | None = None

    @classmethod
    def resolve(cls, options: PromptOptions, stored: "Layout | None", model_template: str | None) -> "Layout":
        """The options that were given; without any, the layout stored with the adapter."""
        if stored and all(getattr(options, name) is None for name in PromptOptions.model_fields):
            return stored
        template = _read(options.chat_template) if options.chat_template else model_template
        chat = True if options.chat is None and (options.chat_template or options.system) else options.chat
        return cls(_prompt_text(options.prompt) if options.prompt else None, chat, template, options.system)

    def uses_chat(self, record: Record) -> bool:
        """Whether the record goes through a chat template."""
        if self.chat is not None:
            return self.chat
        if self.prompt or not self.chat_template:
            return False
        return record.form == "messages" or (record.form != "completion" and record.target is not None)

    def render(self, record: Record, chat: ChatRenderer) -> Rendered:
        """Lay one record out."""
        sources: list[tuple[Field, int, int]] = []

        def marker(field: Field, start: int = 0, end: int | None = None) -> str:
            sources.append((field, start, len(record.content(field)) if end is None else end))
            return f"\t\ue000{len(sources) - 1}\ue001\t"

        if not self.uses_chat(record):
            return _fill(self._raw_skeleton(record, marker), record, sources, raw=True)
        if not self.chat_template:
            raise InputError("The model has no chat template. Pass --chat-template FILE, or --no-chat.")
        if record.form == "messages":
            messages = [{"role": p.role, "content": marker("text", p.start, p.end)} for p in record.parts]
        else:
            # A system message and earlier rounds may have columns of their own, before what is asked.
            earlier = list(takewhile(lambda part: part.role in _ROLES, record.parts[:-1]))
            asked = record.parts[len(earlier)].start if earlier else 0
            question = re.split(r"\{(?:target|completion|output|response)\}", self.prompt or "{text}")[0]
            messages = [{"role": p.role, "content": marker("text", p.start, p.end)} for p in earlier]
            messages.append({"role": "user", "content": _mark(question, record, marker, asked)})
        if self.system and messages[0]["role"] != "system":
            messages.insert(0, {"role": "system", "content": self.system})
        if record.target is not None:
            messages.append({"role": "assistant", "content": marker("target")})
        return _fill(chat(messages, self.chat_template), record, sources, raw=False)

    def question(self, record: Record) -> list[Message]:
        """The messages that ask for a record's target, for a model that applies its own chat template."""
        asked: list[Message] = []

        def keep(messages: Sequence[Message], _: str) -> str:
            asked.extend(messages)
            return "\ue002".join(message["content"] for message in messages)

        rendered = replace(self, chat=True, chat_template="-").render(replace(record, target=None), keep)
        contents = rendered.text.split("\ue002", len(asked) - 1)
        return [message | {"content": content} for message, content in zip(asked, contents, strict=True)]

    def _raw_skeleton(self, record: Record, marker: Callable[..., str]) -> str:
        if self.prompt:
            has_target = any(_SAME_AS.get(name, name) == "target" for name in _PLACEHOLDER.findall(self.prompt))
            return _mark(self.prompt if has_target else self.prompt + "{target}", record, marker)
        joined = record.target is None or record.form == "completion"
        return _mark("{text}{target}" if joined else DEFAULT_PROMPT, record, marker)


def _mark(prompt: str, record: Record, marker: Callable[..., str], start: int = 0) -> str:
    def placeholder(found: re.Match[str]) -> str:
        name = _SAME_AS.get(found[1], found[1])
        roles = (name, "input") if name == "context" else (name,)
        part = next((part for role in roles for part in record.parts if part.role == role), None)
        if part:
            return marker("text", part.start, part.end)
        if name == "instruction":
            raise InputError("--prompt has {instruction}, but the records have no such column. Use {text}.")
        if name == "context":
            return found[0]
        return marker("target") if name == "target" else marker("text", start)

    return _PLACEHOLDER.sub(placeholder, prompt)


def _fill(skeleton: str, record: Record, sources: list[tuple[Field, int, int]], *, raw: bool) -> Rendered:
    text, pieces, read = "", [], 0
    for found in _MARKER.finditer(skeleton):
        field, start, end = sources[int(found[2])]
        content = record.content(field)[start:end]
        # A marker that lost a tab shows that the template trims that side.
        if not found[1]:
            start, content = end - len(content.lstrip()), content.lstrip()
        if not found[3]:
            content = content.rstrip()
        text += skeleton[read : found.start()]
        pieces.append(Piece(field, start, start + len(content), len(text)))
        text += content
        read = found.end()
    return Rendered(text + skeleton[read:], tuple(pieces), raw)


def template_text(given: str, option: str) -> str:
    """A template that was typed as an option's value, or the content of the file that the value names."""
    if "{" in given:
        return given.replace("\\n", "\n")
    if names_file(given):
        return _read(Path(given))
    raise InputError(f"{option} is neither a file nor a template with a placeholder in braces.")


def _prompt_text(given: str) -> str:
    prompt = template_text(given, "--prompt")
    if not {_SAME_AS.get(name, name) for name in _PLACEHOLDER.findall(prompt)} - {"target"}:
        raise InputError("--prompt needs {text}, or {instruction} and {input}, where the record goes.")
    return prompt


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError):
        raise InputError(f"{path}: cannot read it as UTF-8 text. Check the path.") from None
