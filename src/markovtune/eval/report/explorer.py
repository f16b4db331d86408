"""The trace explorer's data. The page unpacks a small index when it opens, and a block of traces when one is read."""

import gzip
import json
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from markovtune.eval.report.changes import changes
from markovtune.eval.summary import Cell
from markovtune.readings import row_name
from markovtune.records import Attempt, Problem, State, Step, states

BLOCK = 50  # problems
SEARCHED_CHARS = 1000  # of each question


@dataclass
class _Entry:
    problem: Problem
    tries: list[str] = field(default_factory=list)  # as JSON, which is far smaller than the records
    stops: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))


class Explorer:
    """One task's traces. A row is known by its place in the comparison."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def add(self, place: int, attempt: Attempt) -> None:
        trace, entry = attempt.trace, self._entries.setdefault(attempt.problem.id, _Entry(attempt.problem))
        visited = states(attempt.problem.question.state, trace.steps)
        found = {
            "row": place,
            "repeat": attempt.repeat,
            "score": attempt.score,
            "answer": trace.answer,
            "stop": trace.stop,
            "steps": [_step(step, state) for step, state in zip(trace.steps, visited, strict=False)],
            "calls": [[c.role, c.text, c.prompt_tokens, c.completion_tokens, c.finished] for c in trace.calls],
        }
        entry.tries.append(_json(found))
        entry.stops[place].add(trace.stop)

    def index(self, cells: Sequence[Cell]) -> str:
        """What the list and its filters need."""
        entries = self._in_order()
        rows = [
            {
                "name": row_name(*cell.key[:2]),
                "scores": [means.get(entry.problem.id) for entry in entries],
                "stops": [sorted(entry.stops[place]) for entry in entries],
            }
            for place, (cell, means) in enumerate((cell, cell.means()) for cell in cells)
        ]
        problems = [
            [problem.id, problem.question.state.question[:SEARCHED_CHARS], problem.depth]
            for problem in (entry.problem for entry in entries)
        ]
        return _packed(_json({"block": BLOCK, "problems": problems, "rows": rows}))

    def blocks(self) -> Iterator[str]:
        for entries in batched(self._in_order(), BLOCK, strict=False):
            block = (f"[{_json(_problem(e.problem))},[{','.join(e.tries)}]]" for e in entries)
            yield _packed(f"[{','.join(block)}]")

    def _in_order(self) -> list[_Entry]:
        """Traces are stored as they finish. Padding the numbers in the ids puts 9 before 10."""
        return [self._entries[id] for id in sorted(self._entries, key=_padded)]


def _padded(id: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), id)


def _problem(problem: Problem) -> dict[str, Any]:
    state = problem.question.state
    passages = [[passage.id, passage.text] for passage in state.passages]
    return {"question": state.question, "spec": state.spec, "passages": passages, "gold": problem.gold.answers}


def _step(step: Step, state: State) -> dict[str, Any]:
    contraction, verdict = step.contraction, step.verdict
    found = {
        "dag": [[node.question, node.answer, node.needs] for node in step.dag],
        "next": contraction and changes(state.question, contraction.question),
        "drop": contraction and contraction.drop,
        "verdict": verdict and {key: getattr(verdict, key) for key in ("current", "dag", "contracted", "picked")},
        "detail": step.detail,
    }
    return {key: value for key, value in found.items() if value}


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _packed(text: str) -> str:
    """Base64 has no character that could end the element which holds it."""
    return b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
