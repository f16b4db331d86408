"""A model as a method sees it, for one problem: it seeds each call and keeps the record of them."""

from collections import Counter
from dataclasses import dataclass

from markovtune.backends.types import Backend, Request
from markovtune.records import Call, Kind, Message
from markovtune.seeds import derive_seed
from markovtune.tasks.answers import extract


@dataclass(frozen=True)
class Solution:
    text: str
    answer: str | None
    finished: bool = True


class Model:
    def __init__(self, backend: Backend, seed: int, temperature: float, max_tokens: int) -> None:
        self.tuning = backend.tuning
        self.calls: list[Call] = []
        self._backend, self._seed, self._temperature, self._max_tokens = backend, seed, temperature, max_tokens
        self._asked: Counter[int] = Counter()

    async def ask(self, role: str, messages: list[Message]) -> Call:
        # The nth call with one prompt is the nth draw, whatever other calls came between.
        prompt = derive_seed(self._seed, messages)
        self._asked[prompt] += 1
        seed = derive_seed(prompt, self._asked[prompt])
        reply = await self._backend.complete(Request(messages, self._temperature, self._max_tokens, seed))
        call = Call(role, reply.text, reply.prompt_tokens, reply.completion_tokens, reply.finished)
        self.calls.append(call)
        return call

    async def solve(self, role: str, messages: list[Message], kind: Kind) -> Solution:
        call = await self.ask(role, messages)
        return Solution(call.text, extract(kind, call.text, call.finished), call.finished)
