"""`markovtune eval`: every model with its methods on every task, one model in memory at a time."""

import asyncio
import gc
from collections.abc import Callable
from typing import Any

from markovtune.backends.checkpoints import find_checkpoint
from markovtune.backends.types import Backend, CallError
from markovtune.config import EvalConfig
from markovtune.console import err, printable, progress
from markovtune.eval.summary import Cell
from markovtune.jsonl import appending, read_records
from markovtune.methods.catalog import check_method, run_method, temperature
from markovtune.records import Attempt, UserError
from markovtune.runs import open_run, write_results
from markovtune.seeds import derive_seed
from markovtune.tasks.catalog import Task, load_task
from markovtune.tasks.grading import score
from markovtune.tasks.maths import GraderError, GraderLimit


async def evaluate(config: EvalConfig) -> dict[str, Any]:
    for method in config.methods or []:
        check_method(method)
    tasks = {task.name: task for task in (load_task(spec, config) for spec in config.tasks)}
    if len(tasks) < len(config.tasks):
        raise UserError("--tasks names one task twice. Evaluate a second copy of it in a run of its own.")
    checkpoints = {name: find_checkpoint(name) for name in config.models}
    cells = {
        (name, method, task): Cell(name, method, task, temperature(method, config))
        for name, checkpoint in checkpoints.items()
        for method in config.methods or [checkpoint.tuning.format if checkpoint.tuning else "cot"]
        for task in tasks
    }
    inputs = {f"task {name}": task.fingerprint for name, task in tasks.items()}
    inputs |= {f"model {name}": checkpoint.fingerprint for name, checkpoint in checkpoints.items()}

    with open_run(config, inputs) as folder, appending(folder / "traces.jsonl") as append:
        for attempt in read_records(Attempt, folder / "traces.jsonl"):
            cells[attempt.model, attempt.method, attempt.task].add(attempt)
        for name, checkpoint in checkpoints.items():
            left = [cell for cell in cells.values() if cell.model == name and len(cell.scores) < tasks[cell.task].size]
            if left:
                from markovtune.backends.local import LocalBackend

                backend = LocalBackend.load(checkpoint, config.dtype, config.concurrency)
                for cell in left:
                    await _fill(cell, tasks[cell.task], backend, config, append)
                del backend
                gc.collect()
        from markovtune.eval.plots import plot_by_depth

        rows = [cell.row() for cell in cells.values()]
        plot_by_depth(rows, folder / "score_by_depth.png")
        return write_results(folder, {"rows": rows})


async def _fill(
    cell: Cell, task: Task, backend: Backend, config: EvalConfig, append: Callable[[Attempt], None]
) -> None:
    """Score the problems that `cell` lacks. A failure is left unscored, so the next run tries it again."""
    problems = (problem for problem in task.problems() if problem.id not in cell.scores)

    async def work(advance: Callable[[], None]) -> None:
        for problem in problems:
            try:
                seed = derive_seed(config.seed, problem.id)
                trace = await run_method(cell.method, problem.question, backend, config, seed)
                try:
                    points = score(trace.answer, problem.gold)
                except GraderLimit:
                    points = 0.0
            except (CallError, GraderError) as error:
                cell.errors[problem.id] = str(error)
                err.print(printable(f"{problem.id}: {error}"))
            else:
                attempt = Attempt(cell.model, cell.method, cell.task, problem, trace, points)
                append(attempt)
                cell.add(attempt)
            advance()

    with progress(f"{cell.model} {cell.method} {cell.task}", task.size, len(cell.scores)) as advance:
        await asyncio.gather(*(work(advance) for _ in range(config.concurrency)))
