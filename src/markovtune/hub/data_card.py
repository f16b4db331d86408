"""A data set as it is published. `rejected.jsonl` stays behind, since it quotes problems that overlap test sets."""

from pathlib import Path

from markovtune.console import err
from markovtune.data_gen.card import TRAJECTORIES, data_header
from markovtune.pages import card
from markovtune.records import Completion, UserError
from markovtune.runs import Run


def data_file(run: Run) -> Path:
    path = run.folder / ("demos.jsonl" if run.command == "demos" else TRAJECTORIES[0])
    again = f"`markovtune {run.command} --config {run.folder / 'config.yaml'} --output_dir {run.folder}`"
    if not run.results or run.results.get("errors") or not path.exists():
        raise UserError(f"The run in {run.folder} has not finished. {again} resumes it.")
    if run.command != "demos" and "sources" not in run.results:
        raise UserError(f"The run in {run.folder} is from a release that wrote no card. {again} adds one.")
    if not path.stat().st_size:
        raise UserError(f"{path} has no records.")
    return path


def data_card(run: Run, repo: str, licence: str | None) -> str:
    assert run.results
    demos = run.command == "demos"
    stated = {"Apache-2.0"} if demos else {source["licence"] for source in run.results["sources"]}
    # Several licences, or a teacher's terms, are for the publisher to weigh.
    if not licence and len(stated) == 1 and "," not in (only := stated.pop()) and only != "not stated":
        licence = only.lower().replace(" ", "-")
    if not licence:
        err.print("The card's header states no licence, since its sources do not settle one. Give one with --license.")
    header = {"license": licence, "task_categories": ["text-generation"]}
    header |= data_header({"default": ("demos.jsonl", [Completion]) if demos else TRAJECTORIES})
    return card(header, "demos_card" if demos else "data_card", repo=repo, **run.results)
