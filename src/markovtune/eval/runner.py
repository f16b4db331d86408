"""`markovtune eval`: every model with its methods on every task, one model in memory at a time."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from markovtune.backends.models import ModelSource, find_model
from markovtune.backends.types import Backend
from markovtune.config import EvalConfig
from markovtune.console import err, printable, progress
from markovtune.eval.aflow import search, search_problems
from markovtune.eval.attempts import Key, Trial
from markovtune.eval.ranks import Ranks, merge_traces
from markovtune.eval.summary import Cell, differences
from markovtune.jsonl import appending, read_records, to_json
from markovtune.methods.catalog import Plan, plan
from markovtune.methods.workflow import PLAIN, read_workflow
from markovtune.records import Attempt, Problem, UserError
from markovtune.runs import open_run, write_results, write_whole
from markovtune.seeds import derive_seed
from markovtune.tasks.catalog import load_task
from markovtune.tasks.code.sandbox import require_sandbox


async def evaluate(config: EvalConfig) -> dict[str, Any]:
    """The results. Ranks other than the main one get an empty dict."""
    return await _Evaluation(config).run()


class _Evaluation:
    def __init__(self, config: EvalConfig) -> None:
        """Everything that can be checked without a model is checked here."""
        self.config, self.folder = config, Path(config.output_dir)
        named = [plan(method, config, config.repeats) for method in config.methods or ()]  # a bad name fails first
        loaded = {spec: load_task(spec, config) for spec in config.tasks}
        names = [task.name for task in loaded.values()]
        self.tasks = {task.name if names.count(task.name) == 1 else spec: task for spec, task in loaded.items()}
        self.search_on: dict[str, list[Problem]] = {}
        if any(each.searches for each in named):
            specs: list[str | None] = [*config.aflow_tasks] if config.aflow_tasks else [None] * len(self.tasks)
            if len(specs) != len(self.tasks):
                raise UserError(f"--aflow_tasks needs one entry for each of the {len(self.tasks)} --tasks.")
            for (name, task), spec in zip(self.tasks.items(), specs, strict=True):
                self.search_on[name] = search_problems(task, spec, config)
        if any("code" in task.kinds for task in self.tasks.values()):
            require_sandbox()
        self.models = {name: find_model(name) for name in config.models}
        self.optimizer = find_model(config.aflow_optimizer) if config.aflow_optimizer else None
        self.plans: dict[Key, Plan] = {
            (name, method, task): plan(method, config, config.repeats)
            for name, source in self.models.items()
            for method in config.methods or [source.tuning.format if source.tuning else "cot"]
            for task in self.tasks
        }
        self.ranks = Ranks()
        self.cache = Path(config.cache_dir or self.folder / "cache").expanduser() / f"calls-{self.ranks.index}.sqlite"

    async def run(self) -> dict[str, Any]:
        with ExitStack() as stack:
            if self.ranks.is_main:
                stack.enter_context(open_run(self.config, self._inputs()))
                merge_traces(self.folder)
            else:
                err.quiet = True
            self.ranks.wait_for_all()
            done: defaultdict[Key, set[tuple[str, int]]] = defaultdict(set)
            for attempt in read_records(Attempt, self.folder / "traces.jsonl"):
                done[attempt.model, attempt.method, attempt.task].add((attempt.problem.id, attempt.repeat))
            with appending(self.ranks.traces(self.folder)) as append:
                for name, source in self.models.items():
                    left = [key for key in self.plans if key[0] == name and len(done[key]) < self._tries(key)]
                    if left:
                        async with source.open(self.config, self.cache) as backend:
                            for key in left:
                                await self._score(await self._trial(key, source, backend), done.pop(key), append)
            self.ranks.wait_for_all()
            return self._report() if self.ranks.is_main else {}

    def _inputs(self) -> dict[str, str]:
        inputs = {f"task {name}": task.fingerprint for name, task in self.tasks.items()}
        for name, problems in self.search_on.items():
            inputs[f"aflow's problems for {name}"] = str(derive_seed(*map(to_json, problems)))
        return inputs | {f"model {name}": source.fingerprint for name, source in self.models.items()}

    def _tries(self, key: Key) -> int:
        return self.tasks[key[2]].size * self.config.repeats

    def _search_file(self, key: Key) -> Path:
        return self.folder / f"aflow-{derive_seed(key[0], key[2]):016x}.json"

    async def _trial(self, key: Key, source: ModelSource, backend: Backend) -> Trial:
        trial = Trial(key, self.plans[key], backend, self.config)
        if not trial.plan.searches:
            return trial
        if self.ranks.is_main and not self._search_file(key).exists():
            async with AsyncExitStack() as stack:
                optimizer = backend
                if self.optimizer and self.optimizer.name != source.name:
                    optimizer = await stack.enter_async_context(self.optimizer.open(self.config, self.cache))
                alone = replace(trial, plan=plan("aflow", self.config))
                found = await search(alone, optimizer, self.search_on[key[2]])
            write_whole(self._search_file(key), json.dumps(found, indent=2))
        self.ranks.wait_for_all()
        return replace(
            trial, workflow=read_workflow(json.loads(self._search_file(key).read_bytes())["workflow"]) or PLAIN
        )

    async def _score(self, trial: Trial, done: set[tuple[str, int]], append: Callable[[Attempt], None]) -> None:
        """Score this rank's share of the tries not done. A failure is left unscored, so the next run tries again."""
        task, ranks = self.tasks[trial.key[2]], self.ranks

        def tries() -> Iterator[tuple[Problem, int]]:
            every = ((problem, repeat) for problem in task.problems() for repeat in range(self.config.repeats))
            left = ((problem, repeat) for problem, repeat in every if (problem.id, repeat) not in done)
            return (pair for number, pair in enumerate(left) if number % ranks.count == ranks.index)

        share = len(range(ranks.index, self._tries(trial.key) - len(done), ranks.count))
        with progress(" ".join(trial.key), share) as advance:

            def keep(attempt: Attempt) -> None:
                append(attempt)
                advance()

            def fail(cause: str) -> None:
                print(printable(cause), file=err.file)  # on every rank
                advance()

            await trial.run(tries(), keep, fail)

    def _report(self) -> dict[str, Any]:
        from markovtune.eval.drawing import save_figures
        from markovtune.eval.plots import result_figures

        merge_traces(self.folder)
        cells = {key: Cell(key, self.tasks[key[2]].size, self.config.repeats) for key in self.plans}
        for attempt in read_records(Attempt, self.folder / "traces.jsonl"):
            cells[attempt.model, attempt.method, attempt.task].add(attempt)
        rows = []
        for key, cell in cells.items():
            notes = [*self.tasks[key[2]].notes, *sorted(self.models[key[0]].notes)]
            rows.append(cell.row() | {"temperature": self.plans[key].temperature, "notes": notes})
            if self.plans[key].searches:
                rows[-1]["search"] = json.loads(self._search_file(key).read_bytes())
        results = write_results(self.folder, {"rows": rows, "differences": differences(list(cells.values()))})
        save_figures(result_figures(rows), self.folder)
        return results
