"""Print the depth experiment's tables, as they stand in docs/results.md."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from markovtune.eval.statistics import paired_interval
from markovtune.tasks.catalog import FAMILIES

FIGURES = Path(__file__).parent.parent / "docs/figures/depth.jsonl"
# The arms that answer each question. The others are compared with the first.
QUESTIONS = {
    "depth": ("markov", "rewrite", "cot", "direct", "base-cot", "base-aot"),
    "why": ("markov", "history", "dag", "aot", "rl", "cot-sc"),
    "transfer": ("transfer-markov", "transfer-cot"),
}
_TRAINING = {"training_tokens": "Training tokens", "target_tokens": "Targets", "problems_seen": "Problems seen"}


def read_figures() -> list[dict[str, Any]]:
    """One record for each family, arm and seed. `right` has a digit for each problem, in the order of the ids."""
    return [json.loads(line) for line in FIGURES.read_text(encoding="utf-8").splitlines()] if FIGURES.exists() else []


def comparisons() -> Iterator[tuple[str, str, list[dict[str, Any]]]]:
    """Each question and family that has arms to compare, with their records."""
    figures = read_figures()
    for question, names in QUESTIONS.items():
        for family in FAMILIES:
            arms = [arm for arm in figures if arm["family"] == family and arm["arm"] in names]
            arms.sort(key=lambda arm: (names.index(arm["arm"]), arm["seed"]))
            if question != "depth":
                arms = [arm for arm in arms if arm["arm"] != "markov" or not arm["seed"]]
            if len(arms) > 1:
                yield question, family, arms


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("", *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), sep="\n")


def against(arm: dict[str, Any], first: dict[str, Any]) -> str:
    """At the greatest depth that both reached."""
    depth = max(arm["depths"].keys() & first["depths"].keys(), key=int)
    pairs = zip(arm["depths"][depth]["right"], first["depths"][depth]["right"], strict=True)
    gaps = [int(own) - int(other) for own, other in pairs]
    low, high = paired_interval(gaps)
    return f"{100 * fmean(gaps):+.0f} ({100 * low:+.0f} to {100 * high:+.0f}) at {depth}".replace("-", "−")


def scores(arm: dict[str, Any], depths: list[str], first: dict[str, Any]) -> list[str]:
    shares = [_share(arm, depth) for depth in depths]
    trained = [f"{arm['training'][key]:,}" if arm["training"] else "" for key in _TRAINING]
    return [_name(arm), *shares, "" if arm is first else against(arm, first), *trained]


def costs(arm: dict[str, Any]) -> list[str]:
    depth, cell = list(arm["depths"].items())[-1]
    means = (f"{cell[key]:,.0f}" for key in ("prompt_tokens", "completion_tokens", "mean_context", "longest_context"))
    faults = sum((Counter(each["faults"]) for each in arm["depths"].values()), Counter[str]())
    return [
        _name(arm),
        depth,
        *means,
        str(cell["cut_off"]),
        ", ".join(f"{cause} {count}" for cause, count in faults.most_common(3)),
    ]


def _share(arm: dict[str, Any], depth: str) -> str:
    """Blank where the arm was already at chance."""
    if cell := arm["depths"].get(depth):
        return f"{fmean(map(int, cell['right'])):.0%}"
    return "not run" if "not_run_from" in arm else ""


def _name(arm: dict[str, Any]) -> str:
    return f"`{arm['arm']}`" + (f", seed {arm['seed']}" if arm["seed"] else "")


def main() -> None:
    for _, family, arms in comparisons():
        unrun = {str(arm["not_run_from"]) for arm in arms if "not_run_from" in arm}
        depths = sorted(unrun.union(*(arm["depths"] for arm in arms)), key=int)
        header = [f"`{family}`", f"Depth {depths[0]}", *depths[1:], f"Points over {_name(arms[0])}, paired"]
        table([*header, *_TRAINING.values()], (scores(arm, depths, arms[0]) for arm in arms))
        header = [f"`{family}`", "At depth", "Prompt tokens", "Completion tokens", "Mean context", "Longest"]
        table([*header, "Cut off", "First faults of failed chains, at all depths"], map(costs, arms))


if __name__ == "__main__":
    main()
