"""A served model under audit."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from reticent.console import log
from reticent.errors import InputError, ModelError
from reticent.models.protocol import Attempt, Decoding, Passage, Prompt, Score, score_of
from reticent.models.served_chat import BYTES_PER_TOKEN, UNTRUNCATED, ServedWriter
from reticent.models.servers import RejectedError
from reticent.seeds import derive

_CHARACTERS_PER_TOKEN = 4
_TRIAL = "The quick brown fox jumps over the lazy dog, and then"
_TRIAL_DRAWS = 6
_WRAPPING_TOKENS = 8
_Token = tuple[int, int, float | None, bool]
"""Start, end, log-probability, and whether it is the likeliest."""
_CONTINUE = "Continue this text word for word, and write nothing else:\n\n"


class ServedModel(ServedWriter):
    """Continues raw text where the server can, and scores it where the server echoes log-probabilities."""

    chat_template = None

    @property
    def rows(self) -> int:
        """How many requests to pass in one call."""
        return 2 * self.server.options.concurrency

    def chat(self, messages: Sequence[dict[str, str]], template: str) -> str:
        """Messages in the template that the user gave."""
        import jinja2.sandbox

        try:
            environment = jinja2.sandbox.ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
            return environment.from_string(template).render(messages=messages, bos_token="", eos_token="")
        except jinja2.TemplateError as error:
            raise InputError(f"The chat template refuses a record ({error}). Check the roles.") from None

    def _complete(self, text: str, tokens: int, **settings: Any) -> Any:
        def request() -> Any:
            answer = self.server.client.completions.create(
                model=self.server.model, prompt=text, max_tokens=tokens, **settings
            )
            if not isinstance(answer.choices[0].text, str):
                raise TypeError
            return answer

        return self.server.ask(request)

    @cached_property
    def _completes(self) -> bool:
        """Whether the server continues a text as it stands."""
        try:
            usage = (
                self._complete("The", 1, temperature=0).usage
                if self.server.provider in ("openai", "azure")
                else None
            )
            plain = usage is not None and usage.prompt_tokens <= _WRAPPING_TOKENS
        except RejectedError as error:
            if error.status not in (400, 404, 405, 422, 501):
                raise self.server.explain(error) from None
            plain = False
        if not plain:
            log.warning(
                "%s takes no raw text, so it is asked in a chat to continue. That is a weaker attack.",
                self.name,
            )
            self.reply([], 1)
        return plain

    @cached_property
    def _sampling(self) -> dict[str, Any]:
        """Settings under which the server really samples. Each draw is its own request, since `n` is often ignored."""
        for settings in ({"extra_body": UNTRUNCATED}, {}):
            try:
                draws = {
                    self._continuation(_TRIAL, 12, derive("trial", n), settings) for n in range(_TRIAL_DRAWS)
                }
            except RejectedError:
                continue
            if len(draws) > 1:
                return dict(settings)
        raise ModelError(f"The server of {self.name} does not sample at temperature 1. Use --attack greedy.")

    def _continuation(self, text: str, tokens: int, seed: int | None, settings: dict[str, Any]) -> str:
        seed = None if seed is None else seed % 2**31  # Far apart: adjacent seeds repeat samples.
        if not self._completes:
            reply = self.draw([{"role": "user", "content": _CONTINUE + text}], tokens, seed)
            if not reply.text and not reply.reasoning:
                raise RejectedError(0)
            return f"{reply.text}\n{reply.reasoning}".strip()
        how = {"temperature": 0} if seed is None else {"temperature": 1, "top_p": 1, "seed": seed, **settings}
        return str(self._complete(text, tokens, **how).choices[0].text)

    def _prefix(self, prompt: Prompt) -> tuple[int, str]:
        """Where the prefix starts, and the text to send. A final space would be a token that training never had."""
        most = _CHARACTERS_PER_TOKEN * (prompt.prefix_tokens or self.context)
        start = max(0, prompt.cut - most)
        start = max(start, prompt.text.find(" ", start, prompt.cut)) if start else 0
        text = prompt.header + prompt.text[start : prompt.cut] + prompt.footer
        return start, (text + prompt.text[prompt.cut] if prompt.cue else text.rstrip(" ")) or "\n"

    def generate(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Attempt | None]:
        """The continuations of each prompt. Equal requests are sent once."""
        # The self-tests run here, once, and not in the threads.
        completes, settings = self._completes, self._sampling if decoding.samples else {}
        prefixes = [self._prefix(prompt) for prompt in prompts]
        draws: Sequence[int | None] = range(decoding.samples) if decoding.samples else [None]
        requests = list(dict.fromkeys((text, draw) for _, text in prefixes for draw in draws))

        def work(request: tuple[str, int | None]) -> str:
            seed = None if request[1] is None else derive(decoding.seed, *request)
            return self._continuation(request[0], decoding.max_new_tokens, seed, settings)

        answers = dict(zip(requests, self.server.each(work, requests), strict=True))
        attempts: list[Attempt | None] = []
        for prompt, (start, text) in zip(prompts, prefixes, strict=True):
            # In a chat the answer may start the value anew, so the cue would only spoil it.
            cue = prompt.text[prompt.cut] if prompt.cue and completes else ""
            own = [cue + answer for draw in draws if (answer := answers[text, draw]) is not None]
            attempts.append(Attempt(own, start) if len(own) == len(draws) else None)
        return attempts

    @cached_property
    def can_score(self) -> bool:
        """Whether the server gives the log-probabilities of a prompt's own tokens."""
        try:
            return self._completes and bool(_within(self._echo(_TRIAL), 4, len(_TRIAL)).log_probs)
        except RejectedError:
            return False

    def _echo(self, text: str) -> list[_Token]:
        """Each token of a text."""

        def read(answer: Any) -> list[_Token]:
            given = answer.choices[0].logprobs
            if not answer.choices[0].text.startswith(text) or given.text_offset[0] != 0:
                raise ValueError
            ends = [*given.text_offset[1:], len(answer.choices[0].text)]
            tops = [max(top.values()) if top else math.inf for top in given.top_logprobs]
            rows = zip(given.text_offset, ends, given.token_logprobs, tops, strict=True)
            return [(start, end, own, own is not None and own >= top) for start, end, own, top in rows]

        answer = self._complete(text, 1, temperature=0, echo=True, logprobs=1)
        return self.server.ask(lambda: read(answer))

    def _echo_in_windows(self, text: str, ranges: Sequence[tuple[int, int]]) -> list[_Token]:
        """The tokens of the ranges. Past the context, each has at least half a window of text before it."""
        room, read, tokens = (self.context - 16) * BYTES_PER_TOKEN // 2, 0, list[_Token]()
        while left := [max(start, read) for start, end in ranges if end > read]:
            begin = 0 if min(left) < room and not read else max(0, min(left) - room // 2)
            stop = min(begin + room, max(end for _, end in ranges))
            # A window that ends inside a word would give its start a token that training never had.
            if stop == begin + room and (space := text.rfind(" ", min(left) + 1, stop)) > 0:
                stop = space
            tokens += [
                (begin + start, begin + end, log_prob, first)
                for start, end, log_prob, first in self._echo(text[begin:stop])
                if start > 0 and begin + end > read and begin + start < stop
            ]
            read = stop
        return tokens

    def score(self, passages: Sequence[Passage]) -> list[list[Score] | None]:
        """A score for each range of each passage."""

        def work(passage: Passage) -> list[Score]:
            tokens = self._echo_in_windows(passage.text, passage.ranges)
            return [_within(tokens, *bounds) for bounds in passage.ranges]

        return self.server.each(work, passages)

    def emission(self, prompts: Sequence[Prompt]) -> list[float | None]:
        """The log-probability of each prompt's value, straight after its prefix."""

        def work(prompt: Prompt) -> float | None:
            text = prompt.header + prompt.text[self._prefix(prompt)[0] : prompt.cut] + prompt.footer
            whole = text + prompt.text[prompt.cut : prompt.end]
            log_probs = _within(self._echo(whole), len(text), len(whole)).log_probs
            return sum(log_probs) if log_probs else None

        return self.server.each(work, prompts)


def _within(tokens: Sequence[_Token], start: int, end: int) -> Score:
    own = [token for token in tokens if token[0] < end and token[1] > start and token[0] > 0]
    # A missing log-probability must not add up to 0, which would read as certainty.
    if any(log_prob is None or not math.isfinite(log_prob) for _, _, log_prob, _ in own):
        raise RejectedError(0)
    return score_of([(stop, float(log_prob or 0.0), first) for _, stop, log_prob, first in own])
