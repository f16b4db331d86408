"""Rollouts from vLLM, through TRL's `VLLMGeneration`.

Its `generate` is one call for all ranks, so chains go in rounds: when every chain of every rank awaits a reply or
has ended, the waiting prompts go together.
"""

import asyncio
import math
import random
from collections.abc import Awaitable, Iterable
from typing import Any

from accelerate.utils import gather_object

from markovtune.backends.chat import Chat
from markovtune.backends.sampling import Generation
from markovtune.backends.types import PromptTooLong, Reply, Request
from markovtune.methods.together import together
from markovtune.records import Tuning


class VllmPolicy:
    def __init__(self, engine: Any, chat: Chat, tuning: Tuning | None, stops: Iterable[int], context: int) -> None:
        self.tuning = tuning
        self._engine, self._chat, self._stops, self._context = engine, chat, set(stops), context
        self._waiting: list[tuple[Generation, asyncio.Future[None]]] = []

    async def generate(self, request: Request) -> tuple[Reply, Generation]:
        [prompt] = self._chat.prompts([request.messages])
        if len(prompt) > (room := self._context - request.max_tokens):  # a server refuses the whole batch for one
            raise PromptTooLong(room / len(prompt))
        generation = Generation(prompt, request.max_tokens, request.temperature, random.Random(0), bool)
        self._waiting.append((generation, done := asyncio.get_running_loop().create_future()))
        await done
        text = self._chat.reply([token for token in generation.tokens if token not in self._stops])
        return Reply(text, len(prompt), len(generation.tokens), generation.finished), generation

    async def in_rounds[T](self, work: Iterable[Awaitable[T]]) -> list[T]:
        """Each piece of `work` may wait for one reply at a time, and for nothing else."""
        tasks = [asyncio.ensure_future(item) for item in work]
        while True:
            while len(self._waiting) < sum(not task.done() for task in tasks):
                await asyncio.sleep(0)
            batch, self._waiting = self._waiting, []
            if not any(gather_object([len(batch)])):
                return await together(tasks)
            _, completions, scores, *_ = self._engine.generate([g.prompt for g, _ in batch], None, 1)
            for (generation, done), tokens, ranked in zip(batch, completions, scores, strict=True):
                generation.tokens, generation.finished = list(tokens), tokens[-1] in self._stops
                generation.log_probabilities = tuple(math.nan if top[0] is None else top[0] for top in ranked)
                done.set_result(None)
