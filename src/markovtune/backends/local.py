"""A model in this process. The calls of many concurrent chains are batched together."""

import asyncio
import random
from contextlib import ExitStack

import psutil
import torch
from transformers import PreTrainedModel

from markovtune.backends.allocator import reusing_memory
from markovtune.backends.chat import Chat
from markovtune.backends.checkpoints import Checkpoint
from markovtune.backends.decoder import Decoder
from markovtune.backends.folding import fold
from markovtune.backends.plain_decoder import PlainDecoder
from markovtune.backends.sampling import Generation
from markovtune.backends.types import PromptTooLong, Reply, Request
from markovtune.backends.weights import context_length, load_chat, load_model, own_device, pick_dtype, takes_fast_path
from markovtune.records import Tuning, UserError

_CPU_CACHE_BYTES = 3 << 30


class LocalBackend:
    def __init__(self, model: PreTrainedModel, chat: Chat, tuning: Tuning | None, max_rows: int) -> None:
        self.tuning, self.dtype, self._chat = tuning, model.dtype, chat
        self._context = context_length(model.config)
        self._stops = set(chat.stops(model.generation_config))
        self._decoder: Decoder | PlainDecoder
        if takes_fast_path(model.config):
            self._decoder = Decoder(model.eval(), max_rows, _cache_bytes(model))
        else:
            self._decoder = PlainDecoder(model.eval(), max_rows)
        self._waiters: dict[Generation, asyncio.Future[None]] = {}
        self._worker: asyncio.Task[None] | None = None
        self._held = ExitStack()

    @classmethod
    def load(cls, checkpoint: Checkpoint, dtype: str, max_rows: int) -> LocalBackend:
        if checkpoint.untrained:
            raise UserError(f"{checkpoint.name} is a config with no weights. Train it first, with `markovtune sft`.")
        device = own_device()
        chat = load_chat(checkpoint)
        model = load_model(checkpoint, pick_dtype(dtype, device)).to(device)
        model = model.get_base_model() if checkpoint.base else model
        fold(model)
        backend = cls(model, chat, checkpoint.tuning, max_rows)
        backend._held.enter_context(reusing_memory(device.type == "cpu"))
        return backend

    async def complete(self, request: Request) -> Reply:
        return (await self.generate(request))[0]

    async def generate(self, request: Request) -> tuple[Reply, Generation]:
        [prompt] = self._chat.prompts([request.messages])
        room = self._context - (min(request.max_tokens, self._context // 4) if request.needs_room else 1)
        if len(prompt) > room:
            raise PromptTooLong(room / len(prompt))
        max_tokens = min(request.max_tokens, self._context - len(prompt))
        ends, read = self._ends, self._chat.reply
        if isinstance(request.messages, str):
            ends, read = self._ends_line, self._chat.line
        generation = Generation(prompt, max_tokens, request.temperature, random.Random(request.seed), ends)
        waiter = self._waiters[generation] = asyncio.get_running_loop().create_future()
        self._decoder.add(generation)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        await waiter
        text = read([token for token in generation.tokens if token not in self._stops])
        return Reply(text, len(prompt), len(generation.tokens), generation.finished), generation

    def close(self) -> None:
        """Let go of the weights, so that the next model has the memory."""
        if self._worker:
            self._worker.cancel()
        del self._decoder
        self._held.close()

    def _ends(self, tokens: list[int]) -> bool:
        return tokens[-1] in self._stops or self._chat.runs_on(tokens)

    def _ends_line(self, tokens: list[int]) -> bool:
        return tokens[-1] in self._stops or self._chat.ends_line(tokens[-1])

    async def _work(self) -> None:
        try:
            while self._waiters:
                for generation in self._decoder.step():
                    if not (waiter := self._waiters.pop(generation)).cancelled():
                        waiter.set_result(None)
                for _ in range(8):  # enough turns of the loop for the chains just answered to ask again
                    await asyncio.sleep(0)
        except Exception as error:  # hand it to the callers, who would otherwise wait for ever
            if isinstance(error, torch.OutOfMemoryError):
                error = UserError("Out of memory. Lower --concurrency or --max_new_tokens.")
            elif isinstance(error, FloatingPointError):
                error = UserError(f"Cannot generate: {error}. Its weights may be damaged.")
            self._decoder.waiting.clear()
            self._decoder.running.clear()
            while self._waiters:
                if not (waiter := self._waiters.popitem()[1]).cancelled():
                    waiter.set_exception(error)


def _cache_bytes(model: PreTrainedModel) -> int:
    if model.device.type == "cuda":
        torch.cuda.empty_cache()
        return int(0.7 * torch.cuda.mem_get_info(model.device)[0])
    wanted = max(_CPU_CACHE_BYTES, 5 * model.get_memory_footprint())
    return min(wanted, int(0.7 * psutil.virtual_memory().available))
