"""AFlow's search over workflows. It needs gold answers, so it is a stage of its own, on problems that are not scored.

Each round picks one of the best workflows so far, has an optimiser model change it in the light of its failures and
of the changes already tried on it, and scores the result. The best workflow is then frozen as the method.
"""

import math
import random
from collections import Counter
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from markovtune.backends.types import Backend, CallError
from markovtune.config import EvalConfig
from markovtune.console import progress
from markovtune.eval.attempts import Trial
from markovtune.methods import prompts
from markovtune.methods.model import Model
from markovtune.methods.workflow import PLAIN, Workflow, read_workflow, write_workflow
from markovtune.records import Attempt, Problem, UserError, cost
from markovtune.seeds import derive_seed
from markovtune.tasks.answers import visible
from markovtune.tasks.catalog import FAMILIES, Task, load_task
from markovtune.tasks.sources import is_data_file

TOP = 3  # workflows that can be picked, beside the first
UNIFORM_SHARE = 0.2
SHARPNESS = 40  # of the softmax over scores from 0 to 1
PATIENCE = 5  # new workflows in a row that may leave the top unchanged


@dataclass
class _Node:
    workflow: Workflow
    score: float
    failures: list[str]
    parent: int | None
    tried: list[str] = field(default_factory=list)


def search_problems(task: Task, spec: str | None, config: EvalConfig) -> list[Problem]:
    """Problems like `task`'s, none of them among those that will be scored."""
    name, split = task.benchmark.tuning if task.benchmark else (task.name, "validation")
    if spec is None:
        spec = _beside(task, name)
    elif (head := spec.partition(":")[0]) != name:
        split = "validation" if head in ("mmlu", *FAMILIES) else "train"
    size = config.aflow_problems or max(20, task.size // 5)
    scored = set() if task.is_family else {derive_seed(p.question.state.question.split()) for p in task.problems()}
    found = load_task(spec, config.model_copy(update={"split": split, "limit": size}))
    problems = [p for p in found.problems() if derive_seed(p.question.state.question.split()) not in scored]
    if not problems or (task.is_family and split == config.split):
        raise UserError(f"aflow would search on the problems that {task.name} scores. Name others with --aflow_tasks.")
    return problems


def _beside(task: Task, name: str) -> str:
    """The default to search on. For a local copy, that is the training file beside it, if there is one."""
    if task.is_own:
        raise UserError(f"aflow needs other problems than {task.name}'s to search on. Name them with --aflow_tasks.")
    if task.path and task.name.startswith(name):
        if name == "mbpp":  # one file holds all its splits
            return f"{name}:{task.path}"
        beside = sorted(path for path in task.path.parent.glob("train*") if is_data_file(path))
        if beside:
            return f"{name}:{beside[0]}"
    return name


async def search(trial: Trial, optimizer: Backend, problems: list[Problem]) -> dict[str, Any]:
    """The best workflow for `trial`'s model, what the search cost, and all that it tried."""
    config, spent = trial.config, Counter[str]()
    rng = random.Random(derive_seed(config.seed, "aflow"))

    async def measure(workflow: Workflow, parent: int | None) -> _Node:
        attempts: list[Attempt] = []
        await replace(trial, workflow=workflow).run(((problem, 0) for problem in problems), attempts.append, _give_up)
        attempts.sort(key=lambda attempt: attempt.problem.id)
        spent.update(cost([call for attempt in attempts for call in attempt.trace.calls]))
        failures = [_describe(attempt) for attempt in attempts if attempt.score < 1]
        return _Node(workflow, fmean(attempt.score for attempt in attempts), failures, parent)

    with progress(f"aflow search for {trial.key[2]}", config.aflow_rounds) as advance:
        nodes, unusable, stale = [await measure(PLAIN, None)], 0, 0
        for number in range(config.aflow_rounds):
            index = _select(nodes, rng)
            parent = nodes[index]
            failures = rng.sample(parent.failures, min(3, len(parent.failures)))
            model = Model(optimizer, config, derive_seed(config.seed, "optimiser", number), 1.0)
            try:
                request = prompts.improve_workflow(
                    write_workflow(parent.workflow), parent.score, parent.tried, failures
                )
                workflow = read_workflow(visible((await model.ask("optimise", request)).text))
            except CallError as error:
                _give_up(str(error))
            spent.update(cost(model.calls))
            advance()
            if workflow is None or any(workflow == node.workflow for node in nodes):
                unusable += 1
                continue
            nodes.append(await measure(workflow, index))
            parent.tried.append(f"{write_workflow(workflow)}\n(This scored {nodes[-1].score:.0%}.)")
            stale = 0 if len(nodes) - 1 in _top(nodes) else stale + 1
            if stale == PATIENCE:
                break
    best = nodes[_top(nodes)[0]]
    return {
        "workflow": write_workflow(best.workflow),
        "score": best.score,
        "problems": len(problems),
        "unusable_proposals": unusable,
        **spent,
        "tried": [{"workflow": write_workflow(n.workflow), "score": n.score, "parent": n.parent} for n in nodes],
    }


def _top(nodes: list[_Node]) -> list[int]:
    """The best first. Of equals, the shorter workflow wins, and then the earlier."""
    return sorted(range(len(nodes)), key=lambda index: (-nodes[index].score, len(nodes[index].workflow)))[:TOP]


def _select(nodes: list[_Node], rng: random.Random) -> int:
    """A mix of a uniform choice and a softmax. The first workflow is always in it, as a way out of a dead end."""
    choices = sorted({0, *_top(nodes)})
    weights = [math.exp(SHARPNESS * nodes[index].score) for index in choices]
    mixed = [UNIFORM_SHARE / len(choices) + (1 - UNIFORM_SHARE) * weight / sum(weights) for weight in weights]
    return rng.choices(choices, mixed)[0]


def _describe(attempt: Attempt) -> str:
    expected = f"\nExpected: {attempt.problem.gold.answers[0]}" if attempt.problem.gold.answers else ""
    asked, gave = attempt.problem.question.state.question, str(attempt.trace.answer)
    return f"Question: {asked[:600]}\nIt gave: {gave[:300]}{expected}"


def _give_up(cause: str) -> None:
    raise UserError(f"aflow's search stopped, since a failure would bias it: {cause}\nThe same command again resumes.")
