"""`markovtune study`: counters and language models on the same prompts, one model in memory at a time."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

from markovtune.backends.models import ModelSource, find_model
from markovtune.config import StudyConfig
from markovtune.config.studies import COUNTING
from markovtune.console import progress
from markovtune.data_gen.demos.cells import Cell, cells
from markovtune.eval.drawing import save_figures
from markovtune.eval.study import scoring, summary
from markovtune.eval.study.figures import study_figures
from markovtune.eval.study.scoring import Scores
from markovtune.records import UserError
from markovtune.runs import open_run, read_results, replacing, write_results


async def study(config: StudyConfig) -> dict[str, Any]:
    config = config.with_defaults()
    assert config.prompts
    found = list(dict.fromkeys(cells(config, config.task, config.split)))
    counting = [name for name in dict.fromkeys(config.models) if name in COUNTING]
    if counting and config.task == "cities":
        raise UserError(f"{counting[0]} cannot read the rankings, so the cities study takes language models only.")
    sources = {name: find_model(name) for name in config.models if name not in COUNTING}
    # The theorems are about getting every start right at once, and so are the laws that `horizon` measures.
    strict = config.name == "horizon"

    with open_run(config, {f"model {name}": source.fingerprint for name, source in sources.items()}) as folder:
        if results := read_results(folder):
            return results
        scored = {
            (name, cell): scoring.count(name, cell, config.prompts, strict) for name in counting for cell in found
        }
        if sources:
            with replacing(folder / "replies.jsonl") as replies:
                for source in sources.values():
                    scored |= await _ask(source, found, config, strict, folder, replies)
        scored = {(name, cell): scored[name, cell] for name in config.models for cell in found}

        results = {"study": config.name, "k": config.k, "prompts": config.prompts}
        results |= summary.summarise(scored, sorted({*config.targets, summary.LAW_TARGET}), config.seed)
        if strict:
            results["laws"] = summary.laws(scored, config.seed)
        if config.task != "cities":
            results["theory"] = [summary.theory(cell) for cell in found if cell.style == found[0].style]
        save_figures(study_figures(results), folder)
        return write_results(folder, results)


async def _ask(
    source: ModelSource, found: list[Cell], config: StudyConfig, strict: bool, folder: Path, replies: IO[str]
) -> dict[tuple[str, Cell], Scores]:
    assert config.prompts and config.queries and config.k

    def keep(cell: Cell, advance: Callable[[], None], reply: dict[str, Any]) -> None:
        print(json.dumps({"model": source.name} | cell.labels | reply), file=replies)
        advance()

    scored, queries = {}, config.k if strict else min(config.queries, config.k)
    async with source.open(config, folder / "cache/calls.sqlite") as backend:
        with progress(source.public_name, sum(len(cell.sizes) for cell in found) * config.prompts * queries) as advance:
            for cell in found:
                scored[source.name, cell] = await scoring.ask(
                    backend, cell, config.prompts, queries, strict, config.concurrency, partial(keep, cell, advance)
                )
    return scored
