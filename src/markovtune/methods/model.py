"""A model as a method sees it, for one problem: it seeds each call and keeps the record of them."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from markovtune.backends.types import Backend, PromptTooLong, Reply, Request
from markovtune.config import InferenceConfig
from markovtune.records import Call, Format, Kind, Message, Question, Step, Stop, Tuning
from markovtune.seeds import derive_seed
from markovtune.tasks.answers import extract

_SHORTEST_CUT = 400  # characters of a prompt, below which cutting is given up


@dataclass(frozen=True)
class Solution:
    """What a method returns. A chain also gives its steps and why it stopped."""

    text: str
    answer: str | None
    finished: bool = True
    steps: tuple[Step, ...] = ()
    stop: Stop | None = None


@dataclass(frozen=True)
class Model:
    backend: Backend
    config: InferenceConfig
    seed: int
    temperature: float
    cuttable: bool = False
    depth: int | None = None
    calls: list[Call] = field(default_factory=list)
    _asked: Counter[int] = field(default_factory=Counter)

    def tuned_for(self, format: Format) -> Tuning | None:
        tuning = self.backend.tuning
        return tuning if tuning and tuning.format == format else None

    def fork(self, *branch: object) -> Model:
        """The same model with draws of its own, for work that runs beside other work."""
        return replace(self, seed=derive_seed(self.seed, *branch))

    def at(self, depth: int) -> Model:
        """The same model, its calls recorded as being about the state at `depth`. The outermost chain decides."""
        return self if self.depth is not None else replace(self, depth=depth)

    async def ask(self, role: str, messages: list[Message]) -> Call:
        # The nth call with one prompt is the nth draw, whatever other calls came between.
        prompt = derive_seed(self.seed, messages)
        self._asked[prompt] += 1
        seed = derive_seed(prompt, self._asked[prompt])
        request = Request(messages, self.temperature, self.config.max_new_tokens, seed, self.cuttable)
        reply, too_long = None, False
        while reply is None:
            try:
                reply = await self.backend.complete(request)
            except PromptTooLong as error:
                too_long, messages = True, _cut(messages, error.fits)
                request = replace(request, messages=messages)
                if not self.cuttable or len(messages[-1]["content"]) < _SHORTEST_CUT:
                    reply = Reply("", 0, 0, finished=False)
        call = Call(
            role, reply.text, reply.prompt_tokens, reply.completion_tokens, reply.finished, too_long, self.depth or 0
        )
        self.calls.append(call)
        return call

    async def solve(self, role: str, messages: list[Message], kind: Kind) -> Solution:
        call = await self.ask(role, messages)
        return Solution(call.text, extract(kind, call.text, call.finished), call.finished)


Method = Callable[[Question, Model], Awaitable[Solution]]


def _cut(messages: list[Message], fits: float) -> list[Message]:
    """Take out the middle of the last turn, as LongBench does: the instruction and the question are at its ends."""
    *earlier, last = messages
    text = last["content"]
    excess = (1 - min(fits, 0.99)) * sum(len(message["content"]) for message in messages)
    half = max(int(len(text) - excess) // 2, 0)
    return [*earlier, Message(role=last["role"], content=text[:half] + text[len(text) - half :])]
