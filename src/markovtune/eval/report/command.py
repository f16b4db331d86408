"""`markovtune report`: find the runs, make a section of each kind, and write the page and its tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from markovtune.config import ReportConfig
from markovtune.console import err, printable
from markovtune.eval.names import labels
from markovtune.eval.report.comparisons import compare
from markovtune.eval.report.data import data_section
from markovtune.eval.report.evaluations import evaluation_section
from markovtune.eval.report.exports import log_to_wandb, write_csv
from markovtune.eval.report.studies import study_section
from markovtune.eval.report.training import TRAINERS, training_section
from markovtune.pages import html, markdown
from markovtune.readings import Row
from markovtune.records import UserError
from markovtune.runs import DATA_COMMANDS, Run, read_run, replacing, write_whole

_MARK = b'<meta name="generator" content="markovtune'
_TABLES = "report-tables"
_DEEPEST = 3  # folders below one that is named, in which a run is still found


def report(config: ReportConfig) -> Path:
    folder = Path(config.output_dir).expanduser()
    _check_output(folder)
    if config.report_to == "wandb" and not find_spec("wandb"):
        raise UserError("--report_to wandb needs that package. Run `pip install wandb`.")
    runs = _find_runs(config.runs)
    unfinished = [label for label, run in runs.items() if not run.results and run.command not in TRAINERS]
    notes = [f"{label} has not finished, and is left out." for label in unfinished]
    for note in notes:
        err.print(note)

    def of(*commands: str) -> dict[str, Run]:
        return {label: run for label, run in runs.items() if run.command in commands and label not in unfinished}

    comparisons = compare(of("eval"), config.baseline) if of("eval") else []
    sections = [
        *map(evaluation_section, comparisons),
        *(study_section(label, run) for label, run in of("study").items()),
        *(training_section(command, of(command)) for command in TRAINERS if of(command)),
        *([data_section(of(*DATA_COMMANDS))] if of(*DATA_COMMANDS) else []),
    ]
    if not sections:
        raise UserError("None of these runs has finished. The commands that began them resume them.")
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    for name, records in (item for section in sections for item in section.records.items() if item[1]):
        tables[name] += records

    values = {"title": printable(config.title), "runs": list(runs), "notes": notes, "sections": sections}
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / "report.html") as file:
        explored = [comparison for comparison in comparisons if any(cell.scores for cell in comparison.cells)]
        file.writelines(html("report", **values, explored=explored, version=version("markovtune")))
    write_whole(folder / "report.md", markdown("report", **values))
    (folder / _TABLES).mkdir(exist_ok=True)
    for stale in (folder / _TABLES).glob("*.csv"):
        stale.unlink()
    for name, records in tables.items():
        write_csv(folder / _TABLES / f"{name}.csv", records)
    if config.report_to == "wandb":
        log_to_wandb(tables, config.run_name, folder)
    return folder / "report.html"


def _check_output(folder: Path) -> None:
    """An earlier report is replaced, and nothing else is."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"--output_dir {folder} is a file. Name a folder.")
    if (page := folder / "report.html").is_file():
        with page.open("rb") as file:
            if _MARK in file.read(1000):
                return
    if taken := [name for name in (page.name, "report.md", _TABLES) if (folder / name).exists()]:
        raise UserError(f"{folder / taken[0]} is not from an earlier report. Choose another --output_dir.")


def _find_runs(names: Sequence[str]) -> dict[str, Run]:
    """By their labels, in the order given."""
    runs: dict[str, Run] = {}
    for name in names:
        if not (folder := Path(name).expanduser()).is_dir():
            raise UserError(f"There is no folder {folder}.")
        if not (found := {str(run.folder.resolve()): run for run in _runs_in(folder, _DEEPEST)}):
            raise UserError(f"There is no run in {folder}. Name a folder that was a command's --output_dir.")
        runs |= found
    return {label: runs[path] for path, label in labels(runs).items()}


def _runs_in(folder: Path, depth: int) -> Iterator[Run]:
    if (run := read_run(folder)) and run.command != "quickstart":  # whose stages are runs of their own
        yield run
    elif depth:
        for child in sorted(folder.iterdir()):
            if child.is_dir() and not child.name.startswith("."):
                yield from _runs_in(child, depth - 1)
