"""Chains in the terminal: each state, its sub-questions, and what changed."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from rich.text import Text

from markovtune.config import ShowConfig
from markovtune.console import out, printable
from markovtune.data_gen.stored import to_training_record, trajectory_file
from markovtune.jsonl import read_rows, to_record
from markovtune.methods.notation import write_contraction, write_dag
from markovtune.records import Attempt, Completion, Conversation, Rejection, State, Step, Stop, Trace, UserError, states


def show_file(config: ShowConfig) -> None:
    path = Path(config.file).expanduser()
    if path.is_dir():
        path = next(path.glob("traces.jsonl"), None) or trajectory_file(config.file)
    rows = list(islice(read_rows(path), config.skip, config.skip + config.limit))
    if not rows:
        raise UserError(f"{path} has no records" + (f" after the first {config.skip}." if config.skip else "."))
    for where, row in rows:
        if "filter" in row:
            _show_rejection(to_record(Rejection, row, where))
            continue
        record = to_record(Attempt, row, where) if "score" in row else to_training_record(row, where)
        if isinstance(record, Completion):
            _rule(f"{record.group} ({record.kind})")
            out.print(Text.assemble(printable(record.prompt), (printable(record.completion.rstrip()), "bold green")))
            continue
        if isinstance(record, Conversation):
            _rule(f"{record.task} (chat)")
            for turn in record.messages:
                _line(f"{turn['role'].title()}: {turn['content']}", "bold" if turn["role"] == "user" else "")
            continue
        if isinstance(record, Attempt):
            _rule(f"{record.problem.id} ({record.model}, {record.method})")
        else:
            _rule(f"{record.problem.id} ({record.source}{', model-labelled' * record.model_labelled})")
        show_trace(record.problem.question.state, record.trace)
        if isinstance(record, Attempt):
            _line(f"Gold: {' | '.join(record.problem.gold.answers) or 'its tests'}. Score: {record.score:.2g}.", "dim")


def show_trace(start: State, trace: Trace) -> None:
    _show_steps(start, trace.steps)
    if trace.calls and (not trace.steps or trace.answer is None):
        _line(trace.calls[-1].text, indent=True)
    stop = "" if trace.stop is Stop.ANSWERED else f" (stopped: {trace.stop})"
    _line(f"Answer: {trace.answer or 'none'}{stop}", "bold green" if trace.answer else "bold red")


def _show_rejection(rejection: Rejection) -> None:
    _rule(f"{rejection.problem_id} ({rejection.filter})")
    _show_steps(rejection.state, rejection.steps)
    if rejection.calls and (rejection.calls[-1].role == "solve" or not any(s.contraction for s in rejection.steps)):
        _line(rejection.calls[-1].text, "dim", indent=True)
    _line(f"Rejected: {rejection.reason}", "bold red")


def _show_steps(start: State, steps: Sequence[Step]) -> None:
    for passage in start.passages:
        _line(f"[{passage.id}] {passage.text}", "dim")
    for number, state in enumerate(states(start, steps)):
        _line(f"State {number}: {state.question}", "bold")
        if not number and start.spec:
            _line(start.spec)
        for step in steps[number : number + 1]:
            _line(write_dag(step.dag), "cyan", indent=True)
            if step.contraction and (step.contraction.edits or step.contraction.drop):
                _line(write_contraction(state, step.contraction, "edit").partition("\nQuestion:")[0], "yellow", True)
            if verdict := step.verdict:
                answers = f"current {verdict.current}, dag {verdict.dag}, contracted {verdict.contracted}"
                _line(f"Judge picks {verdict.picked} among: {answers}", "magenta", indent=True)
            _line(step.detail, "red", indent=True)


def _rule(title: str) -> None:
    out.rule(Text(printable(title)), align="left")


def _line(text: str, style: str = "", indent: bool = False) -> None:
    for line in printable(text).splitlines():
        out.print("  " * indent + line, style=style, soft_wrap=True)
