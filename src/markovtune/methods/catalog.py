"""From a method's name to a run of it on one question. `aot+tot+reflection` wraps ToT in reflection, inside AoT."""

from dataclasses import dataclass
from functools import partial

from markovtune.backends.types import Backend
from markovtune.config import InferenceConfig
from markovtune.config.base import unknown
from markovtune.methods.aot import aot
from markovtune.methods.least_to_most import least_to_most
from markovtune.methods.markov import markov
from markovtune.methods.model import Method, Model
from markovtune.methods.refine import self_refine
from markovtune.methods.self_consistency import cot_sc
from markovtune.methods.single import cot, direct
from markovtune.methods.trees import fot, tot
from markovtune.methods.workflow import PLAIN, Workflow, run_workflow
from markovtune.records import Question, Stop, Trace, UserError

METHODS: dict[str, Method] = {
    "direct": direct,
    "cot": cot,
    "cot_sc": cot_sc,
    "self_refine": self_refine,
    "least_to_most": least_to_most,
    "tot": tot,
    "fot": fot,
    "aot": aot,
    "aot_no_decomposition": partial(aot, ablation="no_decomposition"),
    "aot_no_dag": partial(aot, ablation="no_dag"),
    "markov": markov,
    "history": partial(markov, forgets=False),
}
CHAINS = ("aot", "aot_no_decomposition", "aot_no_dag", "markov")
NEED_SAMPLING = frozenset({"cot_sc", "tot", "fot", "aflow"})
SAMPLING_TEMPERATURE = 0.7
AOT_TEMPERATURE = 1.0  # the paper's


@dataclass(frozen=True)
class Plan:
    """A method's name, checked and taken apart."""

    parts: tuple[str, ...]
    temperature: float

    @property
    def searches(self) -> bool:
        return "aflow" in self.parts

    def method(self, workflow: Workflow = PLAIN) -> Method:
        *chains, last = (part for part in self.parts if part != "reflection")
        method: Method = partial(run_workflow, workflow) if last == "aflow" else METHODS[last]
        if self.parts[-1] == "reflection":
            method = partial(self_refine, solver=method)
        for chain in reversed(chains):
            method = partial(METHODS[chain], solver=method)  # type: ignore[call-arg]
        return method


def plan(name: str, config: InferenceConfig, repeats: int = 1) -> Plan:
    parts = name.lower().replace("-", "_").split("+")
    if parts[-1] == "reflection" and (len(parts) == 1 or parts[-2] in CHAINS):
        parts.insert(-1, "cot")
    *chains, last = parts[:-1] if parts[-1] == "reflection" else parts
    for part in (*chains, last):
        if part not in METHODS and part != "aflow":
            raise unknown("method", part, [*METHODS, "aflow"])
    if not set(chains) <= set(CHAINS):
        raise UserError(f"In {name}, only these can take a solver after a +: {', '.join(CHAINS)}.")
    samples = repeats > 1 or last in NEED_SAMPLING
    if config.temperature == 0 and samples:
        cause = "--repeats" if repeats > 1 else name
        raise UserError(f"{cause} needs different samples, and at --temperature 0 they would all be the same.")
    default = AOT_TEMPERATURE if parts[0].startswith("aot") else SAMPLING_TEMPERATURE if samples else 0.0
    return Plan(tuple(parts), default if config.temperature is None else config.temperature)


async def run_method(
    plan: Plan, question: Question, backend: Backend, config: InferenceConfig, seed: int, workflow: Workflow = PLAIN
) -> Trace:
    model = Model(backend, config, seed, plan.temperature, question.cuttable)
    solution = await plan.method(workflow)(question, model)
    unanswered = Stop.NO_ANSWER if solution.finished else Stop.TOKEN_LIMIT
    stop = solution.stop or (unanswered if solution.answer is None else Stop.ANSWERED)
    return Trace(solution.steps, solution.answer, stop, tuple(model.calls))
