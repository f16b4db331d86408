"""A model behind an OpenAI-compatible server: an API, vLLM or llama.cpp."""

import asyncio
import json
import os
import re
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.types import Completion
from openai.types.chat import ChatCompletion

from markovtune.backends.types import CallError, PromptTooLong, Reply, Request
from markovtune.config import CallConfig
from markovtune.records import UserError

PROBE_SECONDS = 10
QUIET_SECONDS = 15  # without a reply, before the server is asked whether it is alive
MAX_FAILURES_IN_A_ROW = 10
_EMPTY_TRIES = 3
_CALLS_PER_POOL = 16  # a pool looks at each of its connections twice for each call

# These servers apply their own top-k and penalties unless told not to. Hosted APIs refuse the fields.
_UNFILTERED = {
    "llamacpp": {"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1},
    "vllm": {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1},
}
_TOO_LONG = re.compile(r"context.(?:length|size|window)|maximum model length|prompt is too long", re.IGNORECASE)


class Endpoint:
    tuning = None

    def __init__(self, name: str, url: str, config: CallConfig) -> None:
        self.name, self.url = name, url
        self.notes: set[str] = set()
        # OpenAI's key goes to OpenAI alone, or to where the user has pointed its client.
        own_host = (
            urlsplit(url).netloc == urlsplit(os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com").netloc
        )
        self._key = os.environ.get("MARKOVTUNE_API_KEY") or (own_host and os.environ.get("OPENAI_API_KEY")) or ""
        self._config = config
        self._slots = asyncio.Semaphore(config.concurrency)
        self._extra: dict[str, Any] = {}
        self._refused: set[str] = set()
        self._failures, self._heard = 0, time.monotonic()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[str]:
        """Yields what the server says of the model's identity. If the server dies, the body ends with an error."""
        timeout = openai.Timeout(self._config.timeout, connect=5)
        self._client = openai.AsyncOpenAI(
            base_url=self.url, api_key=self._key or "none", timeout=timeout, max_retries=self._config.max_retries
        )
        async with self._client, AsyncExitStack() as pools:
            self._free: list[openai.AsyncOpenAI] = []
            for _ in range(0, self._config.concurrency, _CALLS_PER_POOL):
                pool = await pools.enter_async_context(openai.DefaultAsyncHttpxClient())
                self._free += [self._client.with_options(http_client=pool)] * _CALLS_PER_POOL
            # A server that is still loading says nothing of its model, and neither the cache's key nor the sampling
            # settings would then be those of the next run.
            deadline = time.monotonic() + self._config.timeout
            while (card := await self._card()) is None:
                if time.monotonic() > deadline:
                    raise self._fatal("is still loading its model")
                await asyncio.sleep(0.5)
            self._extra = _UNFILTERED.get(card.get("owned_by", ""), {})
            if card.get("owned_by") == "llamacpp":
                self._slots = asyncio.Semaphore(min(self._config.concurrency, await self._llama_slots()))
            body, watchdog = asyncio.current_task(), asyncio.create_task(self._watch())
            assert body
            watchdog.add_done_callback(lambda task: task.cancelled() or body.cancel())
            try:
                yield json.dumps([self.name, card.get("id"), card.get("root"), card.get("meta")])
            except asyncio.CancelledError:
                if watchdog.done() and not watchdog.cancelled():
                    body.uncancel()
                    watchdog.result()
                raise
            finally:
                watchdog.cancel()

    async def complete(self, request: Request) -> Reply:
        async with self._slots:
            client = self._free.pop()
            try:
                for _ in range(_EMPTY_TRIES):
                    if reply := _reply(await self._post(client, request)):
                        self._failures, self._heard = 0, time.monotonic()
                        return reply
                cause = "its replies are empty"
            except (openai.AuthenticationError, openai.PermissionDeniedError, openai.NotFoundError) as error:
                raise self._fatal(
                    f"refused the call: {error}. Check the name, the URL and MARKOVTUNE_API_KEY"
                ) from None
            except (openai.APIError, json.JSONDecodeError) as error:
                cause = str(error)
            finally:
                self._free.append(client)
        self._failures += 1
        if self._failures >= MAX_FAILURES_IN_A_ROW:
            raise self._fatal(f"failed {self._failures} calls in a row. The last: {cause}")
        raise CallError(self._masked(cause))

    async def _post(self, client: openai.AsyncOpenAI, request: Request) -> Any:
        while True:
            fields = {
                "temperature": request.temperature,
                "seed": request.seed % 2**31,
                "max_tokens": request.max_tokens,
            }
            if "max_tokens" in self._refused:
                fields["max_completion_tokens"] = request.max_tokens
            sent = {key: value for key, value in fields.items() if key not in self._refused}
            try:
                body = {"model": self.name} | sent | self._extra
                if isinstance(request.messages, str):
                    body |= {"prompt": request.messages, "stop": ["\n"]}
                    return await client.post("/completions", body=body, cast_to=Completion)
                body |= {"messages": request.messages}
                return await client.post("/chat/completions", body=body, cast_to=ChatCompletion)
            except openai.BadRequestError as error:
                if _TOO_LONG.search(str(error)):
                    raise PromptTooLong(_share_that_fits(error.body, request)) from None
                # Reasoning models refuse some fields, and say which.
                if error.param not in sent.keys() & {"max_tokens", "temperature", "seed"}:
                    raise
                self._refused.add(error.param)
                if error.param == "temperature":
                    self.notes.add("the server refused a temperature, so its own applied")

    async def _card(self) -> dict[str, Any] | None:
        """The server's entry for the model, or None while it loads. Any HTTP reply at all shows that it is alive."""
        try:
            page = await self._client.with_options(timeout=PROBE_SECONDS, max_retries=1).models.list()
            cards = [model.model_dump(warnings=False) for model in page.data]
        except openai.APIConnectionError as error:
            raise self._fatal(f"does not answer ({str(error).rstrip('.')}). Is it running?") from None
        except (openai.APIError, AttributeError, TypeError, ValueError) as error:
            return None if getattr(error, "status_code", None) == 503 else {}
        return next((card for card in cards if card.get("id") == self.name), cards[0] if len(cards) == 1 else {})

    async def _llama_slots(self) -> int:
        """A call that waits for a slot holds one of that server's few threads. With none left, it would seem dead."""
        client = self._client.with_options(timeout=PROBE_SECONDS, max_retries=1)
        with suppress(openai.APIError, LookupError, TypeError, ValueError):
            props: Any = await client.get(f"{self.url.rstrip('/').removesuffix('/v1')}/props", cast_to=object)
            return max(int(props["total_slots"]), 1)
        return self._config.concurrency

    async def _watch(self) -> None:
        """A slow reply may take many minutes, so a hung server would otherwise hold the run as long."""
        while True:
            await asyncio.sleep(QUIET_SECONDS / 3)
            if time.monotonic() - (heard := self._heard) > QUIET_SECONDS:
                try:
                    await self._card()
                except UserError:
                    if self._heard == heard:  # otherwise it is only too busy to answer the probe
                        raise
                self._heard = time.monotonic()

    def _fatal(self, what: str) -> UserError:
        return UserError(self._masked(f"The server at {self.url} {what}"))

    def _masked(self, text: str) -> str:
        return (text.replace(self._key, "[key]") if self._key else text)[:600]


def _reply(completion: Any) -> Reply | None:
    """None if the server sent nothing. A model that ended its turn at once did answer, with an empty text."""
    choices, usage = getattr(completion, "choices", None), getattr(completion, "usage", None)
    if not choices:
        return None
    text = getattr(choices[0], "text", None) or ""
    if message := getattr(choices[0], "message", None):
        text = message.content or message.refusal or ""
        if reasoning := getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None):
            text = f"<think>{reasoning}</think>{text}"
    elif getattr(choices[0], "text", None) is None:
        return None
    prompt_tokens, completion_tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
    if not text and not completion_tokens:
        return None
    return Reply(text, prompt_tokens, completion_tokens, choices[0].finish_reason != "length")


def _share_that_fits(body: object, request: Request) -> float:
    """llama.cpp gives the sizes. For other servers, cut a little at a time."""
    if isinstance(body, dict) and body.get("n_ctx") and body.get("n_prompt_tokens"):
        return (body["n_ctx"] - min(request.max_tokens, body["n_ctx"] // 4)) / body["n_prompt_tokens"]
    return 0.9
