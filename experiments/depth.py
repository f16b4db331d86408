"""Train one arm on a procedural family to depth 4, and score it at doubling depths until it is at chance.

Figures from the test split are added to docs/figures/depth.jsonl, from which tables.py makes the tables. An arm that is
there already is refused, so that the test problems are used once. Choose settings with the default split, validation.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from causes import first_fault
from tables import FIGURES, read_figures

import markovtune
from markovtune.config.inference import SMALL_MODEL
from markovtune.jsonl import read_records
from markovtune.records import Attempt

DEPTHS, PROBLEMS = (4, 8, 16, 32), 100
CHANCE = {"hops": 1 / 6, "arithmetic": 0.05, "expressions": 0.1, "programs": 0.1}
TUNED: dict[str, dict[str, Any]] = {
    "markov": {"format": "markov"},
    "rewrite": {"format": "markov", "contraction": "rewrite"},
    "dag": {"format": "markov", "dag": True},
    "history": {"format": "history"},
    "cot": {"format": "cot"},
    "direct": {"format": "direct"},
}
PROMPTED = {"base-cot": "cot", "base-aot": "aot"}


def train(args: argparse.Namespace, folder: Path) -> dict[str, Any]:
    # More problems than the budget reaches in any format, so that none is seen twice.
    limit, data = int(args.tokens / (6 * fmean(args.train_depths))), folder / "data"
    markovtune.generate(task=args.family, depths=args.train_depths, limit=limit, seed=args.seed, output_dir=data)
    results = markovtune.sft(
        config="sft-hops",
        **TUNED[args.arm],
        model_name_or_path=args.model,
        dataset_name=data,
        max_train_tokens=args.tokens,
        seed=args.seed,
        output_dir=folder / "model",
    )
    kept = ("training_tokens", "target_tokens", "problems_seen", "validation_loss")
    return {"depths": args.train_depths} | {key: results[key] for key in kept}


def score(args: argparse.Namespace, folder: Path, depth: int) -> dict[str, Any]:
    scores = folder / f"{args.split}-{depth}"
    [row] = markovtune.evaluate(
        models=[folder / "model" if args.arm in TUNED else args.model],
        methods=PROMPTED.get(args.arm),
        tasks=[args.family],
        split=args.split,
        depths=[depth],
        limit=PROBLEMS,
        concurrency=PROBLEMS,
        max_new_tokens=128 + args.tokens_per_level * depth,
        max_transitions=2 * depth,
        output_dir=scores,
    )["rows"]
    if row["errors"]:
        sys.exit(f"{row['errors']} problems failed. The same command again retries them.")
    attempts = sorted(read_records(Attempt, scores / "traces.jsonl"), key=lambda attempt: attempt.problem.id)
    chains = [attempt for attempt in attempts if attempt.score < 1 and attempt.method in ("markov", "history")]
    return {
        "right": "".join(str(int(attempt.score)) for attempt in attempts),
        **{key: row[key] for key in ("ci95", "prompt_tokens", "completion_tokens", "longest_context", "cut_off")},
        "mean_context": (row["prompt_tokens"] + row["completion_tokens"]) / row["calls"],
        "faults": dict(Counter(first_fault(args.family, attempt) for attempt in chains).most_common()),
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    flags.add_argument("family", choices=CHANCE)
    flags.add_argument("arm", choices=[*TUNED, *PROMPTED])
    flags.add_argument("--split", choices=["validation", "test"], default="validation", help="whose problems to score")
    flags.add_argument("--seed", type=int, default=0, help="of the training data and the training")
    flags.add_argument("--model", default=SMALL_MODEL, help="to tune or to prompt")
    flags.add_argument("--tokens", type=int, default=120_000, help="to train on")
    flags.add_argument("--train_depths", type=int, nargs="+", default=[1, 2, 3, 4], help="in turn")
    flags.add_argument("--tokens_per_level", type=int, default=16, help="a reply may have these, and 128 more")
    flags.add_argument("--output_dir", type=Path, default=Path("runs/depth"), help="each arm gets a folder in it")
    args = flags.parse_args()
    figures = {"family": args.family, "arm": args.arm, "seed": args.seed}
    if args.split == "test" and any(figures.items() <= known.items() for known in read_figures()):
        sys.exit(f"{FIGURES} already has this arm and seed on the test problems.")
    if args.split == "test" and max(args.train_depths) > DEPTHS[0]:
        sys.exit(f"The tables are of models trained to depth {DEPTHS[0]}. Score this one on the validation problems.")
    folder = args.output_dir / f"{args.family}-{args.arm}-{args.tokens}-{args.seed}"
    figures |= {"model": args.model, "training": train(args, folder) if args.arm in TUNED else None, "depths": {}}
    for depth in DEPTHS:
        cell = figures["depths"][depth] = score(args, folder, depth)
        print(f"depth {depth}: {cell['right'].count('1')} of {PROBLEMS} right", cell["faults"] or "", flush=True)
        if cell["ci95"][0] <= CHANCE[args.family]:
            break
    if args.split == "test":
        with FIGURES.open("a", encoding="utf-8") as file:
            print(json.dumps(figures), file=file)


if __name__ == "__main__":
    main()
