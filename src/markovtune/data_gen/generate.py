"""`markovtune generate`: run a teacher or an oracle on a task's problems, and keep the chains that pass."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from markovtune.backends.models import ModelSource, find_model
from markovtune.backends.types import CallError
from markovtune.config import GenerateConfig
from markovtune.console import err, printable, progress
from markovtune.data_gen.card import token_counter, write_card
from markovtune.data_gen.held_out import refuse_test_split, test_sets
from markovtune.data_gen.oracles.catalog import ORACLES
from markovtune.data_gen.outcomes import Outcome, Output, open_output
from markovtune.data_gen.overlap import Overlap
from markovtune.data_gen.rejected import Rejected
from markovtune.data_gen.seen import Seen, state_key
from markovtune.data_gen.teacher import Teacher
from markovtune.jsonl import read_records
from markovtune.methods.chain import run_chain
from markovtune.methods.together import together
from markovtune.records import Filter, GraderError, Problem, Stop, Trajectory, UserError
from markovtune.runs import open_run, read_results, write_results
from markovtune.tasks.catalog import Task, load_task
from markovtune.tasks.code.sandbox import require_sandbox
from markovtune.tasks.grading import score

Source = Callable[[Problem], Awaitable[Outcome]]


async def generate(config: GenerateConfig) -> dict[str, Any]:
    refuse_test_split(config.task, config.split)
    task = load_task(config.task, config, needs_gold=not config.teacher)
    teacher = _teacher(task, config)
    overlap = test_sets(task, config.task, config.decontaminate or (), config)
    count_tokens = token_counter(config.tokenizer)
    for note in task.notes:
        err.print(printable(f"{note}."))
    if not overlap.names:
        err.print("No test set was found to check for overlap. Name one with --decontaminate.")
    source = f"teacher {teacher.public_name}" if teacher else ORACLES[task.name][0]
    inputs = {config.task: task.fingerprint} | overlap.fingerprints | ({source: teacher.fingerprint} if teacher else {})

    with open_run(config, inputs) as folder, open_output(folder) as output:
        results = read_results(folder)
        if not (results and results.get("errors") == 0 and output.funnel.results().items() <= results.items()):
            _check_kept(folder, overlap)
            (folder / "results.json").unlink(missing_ok=True)
            async with AsyncExitStack() as stack:
                make: Source = partial(_from_oracle, task.name)
                if teacher:
                    backend = await stack.enter_async_context(teacher.open(config, folder / "cache/calls.sqlite"))
                    make = Teacher(backend, task.name, source, config).teach
                errors = await _run(task, overlap, make, output, config)
            about = _about(task, source, overlap, output.funnel.counts["records"], config)
            results = output.funnel.results() | {"errors": errors, "sources": [about]}
            results["tokens"] = count_tokens(output.funnel)
            write_card(folder, results)
            results = write_results(folder, results)
    if not results["trajectories"] and not results["errors"] and (results["problems"] or config.num_shards == 1):
        raise UserError(f"No problem gave a trajectory. The reasons: {results['dropped']}")
    return results


def _teacher(task: Task, config: GenerateConfig) -> ModelSource | None:
    if not config.teacher:
        if task.is_own or task.name not in ORACLES:
            raise UserError(f"{task.name} needs a --teacher. These have an oracle: {', '.join(ORACLES)}.")
        return None
    if "code" in task.kinds:
        require_sandbox()
    if config.attempts < 2 and not all(problem.gold.known for problem in task.problems()):
        raise UserError("Problems with no answer take the teacher's majority, so --attempts must be 2 or more.")
    return find_model(config.teacher)


def _check_kept(folder: Path, overlap: Overlap) -> None:
    """A test set may be newer than the run that is resumed. The card must not say that it was checked if it was not."""
    for kept in read_records(Trajectory, folder / "trajectories.jsonl"):
        if found := overlap.find(kept.problem.question.state, () if kept.model_labelled else kept.problem.gold.answers):
            raise UserError(
                f"{folder} already holds {kept.problem.id}, which overlaps {found}. Use a new --output_dir."
            )


async def _run(task: Task, overlap: Overlap, make: Source, output: Output, config: GenerateConfig) -> int:
    """Returns how many problems failed. They are in neither file, so the next run tries them again."""
    errors = 0
    with progress(f"generate {task.name}", task.size) as advance, closing(Seen()) as seen:

        def left() -> Iterator[tuple[Problem, bool]]:
            for problem in task.problems():
                # By text, so that the copies of a problem meet in one shard.
                key = state_key(problem.question.state)
                mine = key % config.num_shards == config.shard_index
                is_new = mine and seen.add(key)
                if mine and not output.has(problem.id):
                    yield problem, is_new
                else:
                    advance()

        async def work(queue: Iterator[tuple[Problem, bool]]) -> None:
            nonlocal errors
            for problem, is_new in queue:
                try:
                    if not is_new:
                        raise Rejected(Filter.DUPLICATE_PROBLEM, "an earlier problem is the same")
                    if found := overlap.find(problem.question.state, problem.gold.answers):
                        raise Rejected(Filter.TEST_OVERLAP, f"it overlaps {found}")
                    output.add(problem.id, await make(problem))
                except Rejected as rejected:
                    output.add(problem.id, Outcome.dropped(task.name, problem, rejected))
                except (CallError, GraderError) as error:
                    errors += 1
                    err.print(printable(f"{problem.id}: {error}"))
                advance()

        queue = left()
        await together(work(queue) for _ in range(config.concurrency if config.teacher else 1))
    return errors


async def _from_oracle(task: str, problem: Problem) -> Outcome:
    source, oracle = ORACLES[task]
    trace = await run_chain(problem.question.state, oracle(problem), problem.depth or 64)
    if trace.stop is not Stop.ANSWERED:
        raise Rejected(Filter.NO_ORACLE, f"the chain broke: {trace.stop}")
    if trace.answer not in problem.gold.answers and score(trace.answer, problem.gold) < 1:
        raise Rejected(Filter.WRONG_ANSWER, "the chain's answer is not the gold one")
    return Outcome([Trajectory(task, source, problem, trace)], [])


def _about(task: Task, source: str, overlap: Overlap, records: int, config: GenerateConfig) -> dict[str, Any]:
    credit, licence = ("your own data", "not stated") if task.is_own else ("generated by markovtune", "Apache-2.0")
    if task.benchmark and (origin := task.benchmark.origin):
        credit, licence = origin.credit, origin.licence
    return {
        "task": task.name,
        "source": source,
        "records": records,
        "credit": credit,
        "licence": f"{licence}, and the teacher's terms" if config.teacher else licence,
        "checked_against": overlap.names,
    }
