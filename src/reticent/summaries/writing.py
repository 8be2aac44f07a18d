"""Asking a model to summarize or rewrite texts of any length."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from reticent.errors import InputError
from reticent.models.protocol import Chat, Reply, Writer
from reticent.runs.hashes import hash_values
from reticent.runs.journal import Journal
from reticent.schemas.outputs import Usage

_BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"\n|[.!?。]\s"), re.compile(r"\s"))
_SHORTEST_PART = 40
_CHATS_AT_ONCE = 16
_MOST_ROUNDS = 6
_BYTES_PER_REWRITTEN_TOKEN = 3
_LONGEST_REWRITE = 1024


class Draft(NamedTuple):
    """A text on its way to a summary. An empty one has failed."""

    text: str
    reasoning: str = ""

    def __repr__(self) -> str:
        return f"Draft({len(self.text)} characters)"


Wrapping = tuple[str, str]
"""What stands before and after a text."""


def halves(text: str) -> tuple[str, str]:
    """Cut near the middle: at a paragraph if there is one, else a sentence, else a word."""
    for pattern in _BREAKS:
        places = [found.end() for found in pattern.finditer(text, len(text) // 4, 3 * len(text) // 4)]
        if places:
            cut = min(places, key=lambda place: abs(2 * place - len(text)))
            return text[:cut], text[cut:]
    return text[: len(text) // 2], text[len(text) // 2 :]


class Scribe:
    """A writer whose raw replies a journal keeps, so that no request is answered twice."""

    def __init__(self, writer: Writer, journal: Journal, max_new_tokens: int) -> None:
        self._writer, self._journal, self._tokens = writer, journal, max_new_tokens
        self.usage = Usage(requests=0, prompt_tokens=0, new_tokens=0, in_parts=0)

    def summarize(self, drafts: Sequence[Draft], wrappings: Sequence[Wrapping]) -> list[Draft]:
        """A text that is too long is summarized in parts, and then so are the parts' summaries."""
        drafts, waiting = list(drafts), list(range(len(drafts)))
        for round_ in range(_MOST_ROUNDS):
            answers, split = self._in_parts(
                [drafts[n] for n in waiting], [wrappings[n] for n in waiting], rewrite=False
            )
            if round_ == 0:
                self.usage["in_parts"] += sum(split)
            shorter = [len(new.text) < len(drafts[n].text) for n, new in zip(waiting, answers, strict=True)]
            for number, answer in zip(waiting, answers, strict=True):
                drafts[number] = answer
            waiting = [n for n, again, shrank in zip(waiting, split, shorter, strict=True) if again and shrank]
            if not waiting:
                break
        return drafts

    def rewrite(self, drafts: Sequence[Draft], wrappings: Sequence[Wrapping]) -> list[Draft]:
        """Each text in other words, part by part, with room for as much as it had."""
        return self._in_parts(drafts, wrappings, rewrite=True)[0]

    def _room(self, text: str, rewrite: bool) -> int:
        """In steps of 128 for a rewrite, so that requests can share a batch."""
        return (len(text.encode()) // _BYTES_PER_REWRITTEN_TOKEN // 128 + 1) * 128 if rewrite else self._tokens

    def _parts(self, text: str, wrapping: Wrapping, rewrite: bool) -> list[tuple[Chat, int]]:
        chat, room = [{"role": "user", "content": wrapping[0] + text + wrapping[1]}], self._room(text, rewrite)
        if self._writer.fits(chat, room) and not (rewrite and room > _LONGEST_REWRITE):
            return [(chat, room)]
        if len(text) < _SHORTEST_PART:
            raise InputError(
                f"The prompt and --max-new-tokens leave {self._writer.name} no room for a document. Lower it."
            )
        return [part for half in halves(text) for part in self._parts(half, wrapping, rewrite)]

    def _in_parts(
        self, drafts: Sequence[Draft], wrappings: Sequence[Wrapping], *, rewrite: bool
    ) -> tuple[list[Draft], list[bool]]:
        parts = [
            self._parts(d.text, wrapping, rewrite) if d.text.strip() else []
            for d, wrapping in zip(drafts, wrappings, strict=True)
        ]
        replies = iter(self._ask([request for own in parts for request in own]))
        joined = []
        for draft, own in zip(drafts, parts, strict=True):
            answers = [next(replies) for _ in own]
            text = (
                "\n\n".join(answer.text for answer in answers) if all(answer.text for answer in answers) else ""
            )
            joined.append(
                Draft(text, "\n".join(filter(None, (draft.reasoning, *(a.reasoning for a in answers)))))
            )
        return joined, [len(own) > 1 for own in parts]

    def _ask(self, requests: Sequence[tuple[Chat, int]]) -> list[Reply]:
        keys = [hash_values(request)[:24] for request in requests]
        for room in sorted({room for _, room in requests}):

            def work(chats: list[Chat], room: int = room) -> list[Reply | None]:
                replies = self._writer.reply(chats, room)
                return [reply if reply and (reply.text or reply.reasoning) else None for reply in replies]

            alike = sorted(
                ((k, chat) for k, (chat, own) in zip(keys, requests, strict=True) if own == room),
                key=lambda item: -len(item[1][0]["content"]),
            )
            self._journal.fill(dict(alike), work, chunk_size=_CHATS_AT_ONCE, title=None)
        replies = [Reply(*(self._journal.results.get(key) or [""])) for key in keys]
        self.usage["requests"] += len(replies)
        self.usage["prompt_tokens"] += sum(reply.prompt_tokens for reply in replies)
        self.usage["new_tokens"] += sum(reply.new_tokens for reply in replies)
        return replies
