"""A served model as a writer."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from reticent.console import log
from reticent.errors import ModelError
from reticent.models.protocol import Chat, Reply, Schema, split_reasoning
from reticent.models.servers import RejectedError, Server
from reticent.runs.hashes import hash_values
from reticent.schemas.manifest import Settings

BYTES_PER_TOKEN = 3
"""Fewer than in most text, since a server's tokenizer is not known."""
_USUAL_CONTEXT = 8192
_NEVER_CUT = 1500
_GREETING = [{"role": "user", "content": "Say hello."}]
UNTRUNCATED = {"top_k": 0, "min_p": 0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}


class ServedWriter:
    """Tests what the server really does before it relies on it: HTTP 200 proves nothing."""

    def __init__(self, server: Server) -> None:
        self.server, self.name = server, server.name
        self._anthropic = server.provider in ("anthropic", "bedrock")
        self._longest_tested = _NEVER_CUT
        self._takes_schemas: bool | None = None

    def fingerprint(self) -> str:
        """The weights are out of sight, so this is the name, with whatever the server says that it has loaded."""
        described = {name: self._description.get(name) for name in ("id", "root", "meta")}
        return hash_values([self.name, "" if self.server.local else self.server.host, described])

    def release(self) -> None:
        """There is nothing to free."""

    @cached_property
    def _description(self) -> dict[str, Any]:
        if self.server.provider == "openai":
            with suppress(RejectedError):
                once = self.server.client.with_options(max_retries=0)
                models = self.server.ask(lambda: [model.model_dump() for model in once.models.list().data])
                named = [model for model in models if model.get("id") == self.server.model]
                if named or len(models) == 1:
                    return dict((named or models)[0])
        return {}

    @cached_property
    def context(self) -> int:
        """Tokens that the model takes."""
        stated = self._description.get("max_model_len") or (self._description.get("meta") or {}).get("n_ctx")
        return int(self.server.options.context_tokens or stated or _USUAL_CONTEXT)

    def fits(self, chat: Chat, max_new_tokens: int) -> bool:
        """By an estimate of the tokens."""
        return _size(chat) // BYTES_PER_TOKEN + 16 * len(chat) + max_new_tokens <= self.context

    @cached_property
    def _dialect(self) -> Settings:
        """The first way of asking that the server takes. It is found with a greeting, before any record is sent."""
        dialects: list[Settings] = [
            {"limit": "max_tokens", "temperature": 0},
            {"limit": "max_completion_tokens", "temperature": 0},
            {"limit": "max_completion_tokens"},
        ]
        for dialect in dialects:
            try:
                self._request(_GREETING, 16, dialect)
            except RejectedError as error:
                if error.status != 400 or dialect is dialects[-1] or self._anthropic:
                    raise self.server.explain(error) from None
            else:
                break
        if self._anthropic or "temperature" not in dialect:
            log.warning("%s takes no temperature, so its answers may differ from run to run.", self.name)
        return dialect

    def _request(self, chat: Chat, tokens: int, dialect: Settings, schema: Schema | None = None) -> Reply:
        if self._anthropic:
            return self.server.ask(lambda: self._message(chat, tokens, schema))
        settings = {name: value for name, value in dialect.items() if name != "limit"} | {
            dialect["limit"]: tokens
        }
        if schema:
            settings["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": schema},
            }
        return self.server.ask(lambda: self._chat_completion(chat, settings))

    def _chat_completion(self, chat: Chat, settings: Settings) -> Reply:
        answer = self.server.client.chat.completions.create(
            model=self.server.model, messages=list(chat), **settings
        )
        message, usage = answer.choices[0].message, answer.usage
        text, inline = split_reasoning(message.content or "")
        apart = [getattr(message, name, None) for name in ("reasoning", "reasoning_content")]
        reasoning = "\n".join(
            dict.fromkeys(part for part in (*apart, inline) if isinstance(part, str) and part)
        )
        return Reply(
            text, reasoning, *((usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else ())
        )

    def _message(self, chat: Chat, tokens: int, schema: Schema | None) -> Reply:
        settings: Settings = {"messages": [message for message in chat if message["role"] != "system"]}
        if system := "\n\n".join(message["content"] for message in chat if message["role"] == "system"):
            settings["system"] = system
        if schema:
            settings["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        answer = self.server.client.messages.create(model=self.server.model, max_tokens=tokens, **settings)
        text, thinking = (
            "".join(getattr(b, kind) for b in answer.content if b.type == kind) for kind in ("text", "thinking")
        )
        return Reply(text.strip(), thinking, answer.usage.input_tokens, answer.usage.output_tokens)

    def draw(self, chat: Chat, tokens: int, seed: int | None) -> Reply:
        """One answer: greedy without a seed, and otherwise sampled at temperature 1."""
        sampling: Settings = {} if seed is None else {"temperature": 1, "seed": seed}
        if sampling and self.server.options.base_url:
            sampling |= {"top_p": 1, "extra_body": UNTRUNCATED}
        return self._request(chat, tokens, self._dialect | sampling)

    def reply(
        self, chats: Sequence[Chat], max_new_tokens: int, schema: Schema | None = None
    ) -> list[Reply | None]:
        """The greedy answer to each chat."""
        dialect = self._dialect
        schema = schema if schema and self._enforces(schema) else None
        replies = self.server.each(lambda chat: self._request(chat, max_new_tokens, dialect, schema), chats)
        answered = [(chat, reply) for chat, reply in zip(chats, replies, strict=True) if reply]
        if answered:
            self._refuse_silent_cuts(*max(answered, key=lambda pair: _size(pair[0])))
        return replies

    def _enforces(self, schema: Schema) -> bool:
        if self._takes_schemas is None:
            try:
                text = self._request(_GREETING, 24, self._dialect, schema).text
            except RejectedError as error:
                if error.status not in (400, 422):
                    raise self.server.explain(error) from None
                text = ""
            self._takes_schemas = text.startswith("{")
            if not self._takes_schemas:
                log.warning("%s does not enforce a JSON schema, so its answers are unconstrained.", self.name)
        return self._takes_schemas

    @property
    def enforces_schemas(self) -> bool:
        """False once the server has ignored or refused one."""
        return self._takes_schemas is not False

    def _refuse_silent_cuts(self, chat: Chat, reply: Reply) -> None:
        """A server that cuts its input counts no more tokens for a longer one."""
        if _size(chat) <= self._longest_tested or not reply.prompt_tokens or not self.server.options.base_url:
            return
        self._longest_tested = _size(chat)
        longer = [*chat[:-1], {**chat[-1], "content": chat[-1]["content"] + " Thank you." * 8}]
        with suppress(RejectedError):  # Refusing a long input is the honest thing to do.
            if self._request(longer, 1, self._dialect).prompt_tokens <= reply.prompt_tokens:
                raise ModelError(
                    f"The server of {self.name} cuts long input at about {reply.prompt_tokens:,} tokens without "
                    "saying so. Raise its context length, or pass a smaller --context-tokens."
                )


def _size(chat: Chat) -> int:
    return len(json.dumps([message["content"] for message in chat], ensure_ascii=False).encode())
