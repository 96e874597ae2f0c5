"""A provider's prompt cache. Sessions share the prefix (tools and system prompt), and each has its own conversation."""

from typing import Literal

from msgspec import Struct

from toolpin.demo.models import Model, Usage

Caching = Literal["conversation", "prefix", "none"]
_OPENAI_BLOCK = 128


class _Entry(Struct, frozen=True, gc=False):
    tokens: int
    expires: float


class PromptCache:
    """Requests must arrive in order of time."""

    def __init__(self, model: Model, caching: Caching, seconds: int) -> None:
        self._model = model
        self._caching = caching
        self._seconds = seconds
        self._entries: dict[tuple[str, str | None], _Entry] = {}

    def bill(
        self,
        now: float,
        *,
        prefix: str,
        session: str,
        prefix_tokens: int,
        prompt_tokens: int,
        output: int,
        astray: bool = False,
    ) -> Usage:
        """Bill one pass over a prompt. `prefix` names the exact text of the loaded tools.

        OpenAI's caches are local to a machine, so a request that is routed `astray` finds nothing.
        """
        read = covered = 0
        for owner, tokens in self._breakpoints(session, prefix_tokens, prompt_tokens):
            if tokens < self._model.cache_minimum:
                continue
            entry = self._entries.get((prefix, owner))
            if entry and now <= entry.expires and not astray:
                read = entry.tokens
            self._entries[prefix, owner] = _Entry(tokens, now + self._seconds)
            covered = tokens
        if self._model.provider == "openai":
            read -= read % _OPENAI_BLOCK
            covered = covered if self._model.charges_for_writes else read
        return Usage(prompt_tokens - covered, read, covered - read, output)

    def _breakpoints(self, session: str, prefix_tokens: int, prompt_tokens: int) -> list[tuple[str | None, int]]:
        if self._caching == "conversation":
            return [(None, prefix_tokens), (session, prompt_tokens)]
        return [(None, prefix_tokens)] if self._caching == "prefix" else []
