"""The sections on training: one for each trainer, with its runs' curves side by side."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from markovtune.eval.drawing import grid_figure, line_style, literal, with_legend
from markovtune.eval.names import labels
from markovtune.eval.report.sections import Section, Table, flat, pictures
from markovtune.jsonl import read_rows
from markovtune.readings import Row
from markovtune.runs import Run

# Each trainer's title, and the metrics to draw. GRPO's loss is near 0 whatever is learnt, so it is left out.
TRAINERS = {
    "sft": ("Supervised fine-tuning", ("loss", "eval_loss", "task_score", "grad_norm", "tokens_per_second")),
    "rl": ("RL", ("reward", "task_score", "groups_without_signal", "entropy", "depth", "completion_tokens", "kl")),
}
_LOGARITHMIC = ("loss", "eval_loss", "grad_norm")
_FIGURES = {
    "steps": ("steps", ","),
    "problems_seen": ("problems", ","),
    "training_tokens": ("training tokens", ","),
    "target_tokens": ("target tokens", ","),
    "validation_loss": ("validation loss", ".4f"),
    "seconds": ("seconds", ",.0f"),
}
_ACROSS = 3


def training_section(command: str, runs: Mapping[str, Run]) -> Section:
    title, metrics = TRAINERS[command]
    logs = {
        label: [row for path in run.folder.glob("metrics.jsonl") for _, row in read_rows(path)]
        for label, run in runs.items()
    }
    starts = labels(run.config["model_name_or_path"] for run in runs.values())
    named = {label: {"run": label, "from": starts[run.config["model_name_or_path"]]} for label, run in runs.items()}
    # One point is no curve. The table has it.
    drawn = [key for key in metrics if any(sum(key in row for row in log) > 1 for log in logs.values())]
    return Section(
        title,
        "Metrics by optimiser step, as logged."
        + (
            " The task score is on held-out problems, and the rest on the training ones."
            if "task_score" in drawn
            else ""
        ),
        [Table("Runs", [named[label] | _cells(run.results or {}) for label, run in runs.items()])],
        [f"{label} has not finished." for label, run in runs.items() if not run.results],
        pictures([("training curves", _curves(logs, drawn))] if drawn else []),
        {
            "training": [flat(run.results or {}, **named[label], command=command) for label, run in runs.items()],
            "training_curves": [flat(row, run=label, step=row["step"]) for label, log in logs.items() for row in log],
        },
    )


def _cells(results: Row) -> dict[str, str]:
    cells = {"format": results.get("format", "")}
    cells |= {
        name: format(results[key], spec) for key, (name, spec) in _FIGURES.items() if results.get(key) is not None
    }
    if scores := list(results.get("task_scores", {}).values()):
        cells["task score"] = f"{scores[0]:.1%} to {scores[-1]:.1%}"
    return cells


def _curves(logs: Mapping[str, list[Row]], metrics: list[str]) -> Figure:
    figure, grid = grid_figure(-(-len(metrics) // _ACROSS), min(len(metrics), _ACROSS))
    for metric, axes in zip(metrics, grid.flat, strict=False):
        for index, (label, log) in enumerate(logs.items()):
            if points := [(row["step"], row[metric]) for row in log if metric in row]:
                style = line_style(index, "cot") | {"markevery": -(-len(points) // 20)}
                axes.plot(*zip(*points, strict=True), label=literal(label), **style)
        axes.set(title=metric.replace("_", " "), xlabel="Step", yscale="log" if metric in _LOGARITHMIC else "linear")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    for axes in grid.flat[len(metrics) :]:
        axes.remove()
    return with_legend(figure)
