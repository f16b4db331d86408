"""From a method's name to a run of it on one question."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from markovtune.backends.types import Backend
from markovtune.config import InferenceConfig
from markovtune.config.base import unknown
from markovtune.methods.aot import aot
from markovtune.methods.markov import markov
from markovtune.methods.model import Model, Solution
from markovtune.methods.single import cot, direct
from markovtune.records import Question, Stop, Trace

SOLVERS: dict[str, Callable[[Question, Model], Awaitable[Solution]]] = {"direct": direct, "cot": cot}
CHAINS = {"aot": aot, "markov": markov}
TEMPERATURES = {"aot": 1.0}


def check_method(name: str) -> None:
    if name not in SOLVERS and name not in CHAINS:
        raise unknown("method", name, [*SOLVERS, *CHAINS])


def temperature(name: str, config: InferenceConfig) -> float:
    return TEMPERATURES.get(name, 0.0) if config.temperature is None else config.temperature


async def run_method(name: str, question: Question, backend: Backend, config: InferenceConfig, seed: int) -> Trace:
    model = Model(backend, seed, temperature(name, config), config.max_new_tokens)
    if name in CHAINS:
        limit = [config.max_transitions] if config.max_transitions else []
        trace = await CHAINS[name](question, model, *limit)
    else:
        solution = await SOLVERS[name](question, model)
        unanswered = Stop.NO_ANSWER if solution.finished else Stop.TOKEN_LIMIT
        trace = Trace((), solution.answer, unanswered if solution.answer is None else Stop.ANSWERED)
    return replace(trace, calls=tuple(model.calls))
