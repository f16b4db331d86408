"""Chains in the terminal: each state, its sub-questions, and what changed."""

from itertools import islice
from pathlib import Path

from rich.text import Text

from markovtune.config import ShowConfig
from markovtune.console import out, printable
from markovtune.jsonl import read_rows, to_record
from markovtune.methods.notation import write_contraction, write_dag
from markovtune.records import Attempt, State, Stop, Trace, Trajectory, UserError, states


def show_file(config: ShowConfig) -> None:
    path = Path(config.file).expanduser()
    if path.is_dir():
        path = next(path.glob("traces.jsonl"), path / "trajectories.jsonl")
    rows = list(islice(read_rows(path), config.skip, config.skip + config.limit))
    if not rows:
        raise UserError(f"{path} has no records" + (f" after the first {config.skip}." if config.skip else "."))
    for where, row in rows:
        record = to_record(Attempt, row, where) if "score" in row else to_record(Trajectory, row, where)
        about = f"{record.model}, {record.method}" if isinstance(record, Attempt) else record.source
        out.rule(Text(printable(f"{record.problem.id} ({about})")), align="left")
        show_trace(record.problem.question.state, record.trace)
        if isinstance(record, Attempt):
            _line(f"Gold: {' | '.join(record.problem.gold.answers) or 'its tests'}. Score: {record.score:.2g}.", "dim")


def show_trace(start: State, trace: Trace) -> None:
    for passage in start.passages:
        _line(f"[{passage.id}] {passage.text}", "dim")
    for number, state in enumerate(states(start, trace.steps)):
        _line(f"State {number}: {state.question}", "bold")
        if not number and start.spec:
            _line(start.spec)
        for step in trace.steps[number : number + 1]:
            _line(write_dag(step.dag), "cyan", indent=True)
            if step.contraction and (step.contraction.edits or step.contraction.drop):
                _line(write_contraction(state, step.contraction, "edit").partition("\nQuestion:")[0], "yellow", True)
            if verdict := step.verdict:
                answers = f"current {verdict.current}, dag {verdict.dag}, contracted {verdict.contracted}"
                _line(f"Judge picks {verdict.picked} among: {answers}", "magenta", indent=True)
            _line(step.detail, "red", indent=True)
    if trace.calls and (not trace.steps or trace.answer is None):
        _line(trace.calls[-1].text, indent=True)
    stop = "" if trace.stop is Stop.ANSWERED else f" (stopped: {trace.stop})"
    _line(f"Answer: {trace.answer or 'none'}{stop}", "bold green" if trace.answer else "bold red")


def _line(text: str, style: str = "", indent: bool = False) -> None:
    for line in printable(text).splitlines():
        out.print("  " * indent + line, style=style, soft_wrap=True)
