"""`markovtune demos`: prompt/completion rows, each a run of demonstrations and one query."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from typing import Any

from markovtune.config import DemosConfig
from markovtune.console import progress
from markovtune.data_gen.demos.cells import cells
from markovtune.jsonl import to_json
from markovtune.records import Completion
from markovtune.runs import open_run, replacing, write_results
from markovtune.seeds import derive_seed


def demos(config: DemosConfig) -> dict[str, Any]:
    config = config.filled(config.task)
    rows = _rows(config)
    kinds, group, prompts = Counter[str](), "", 0
    with open_run(config) as folder:
        with replacing(folder / "demos.jsonl") as file, progress("demos", config.limit) as advance:
            for row in islice(rows, config.limit):
                file.write(to_json(row) + "\n")
                kinds[row.kind] += 1
                prompts, group = prompts + (row.group != group), row.group
                advance()
        return write_results(folder, {"examples": kinds.total(), "prompts": prompts, "by_kind": dict(kinds)})


def _rows(config: DemosConfig) -> Iterator[Completion]:
    # A seed for each cell, so that no two show the same walks, and a cell that is listed twice counts twice.
    found = [
        replace(cell, setting=replace(cell.setting, seed=derive_seed(config.seed, "demos", place)))
        for place, cell in enumerate(cells(config, config.task, config.split))
    ]

    def rows() -> Iterator[Completion]:
        assert config.queries
        streams = [cell.prompts(config.limit) for cell in found]
        for number in count():
            cell = found[number % len(found)]
            kind = "{condition} {style} p={p:g} T={T}".format(**cell.labels)
            for _, text, query in next(streams[number % len(found)]).asked(cell.sizes, config.queries):
                yield Completion(text, query.completion, f"{config.task}/{config.seed}/{number}", kind)

    return rows()
