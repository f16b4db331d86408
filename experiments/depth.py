"""Train one arm on a procedural family to depth 4, and score it at doubling depths until it is at chance.

Figures from the test split are added to docs/figures/depth.jsonl, from which tables.py makes the tables. An arm that is
there already is refused, so that the test problems are used once. Choose settings with the default split, validation.
"""

import argparse
import json
import math
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from arms import ARMS, folder_of, train
from causes import first_fault
from tables import FIGURES, read_figures

import markovtune
from markovtune.config.inference import SMALL_MODEL
from markovtune.jsonl import read_records
from markovtune.records import Attempt

DEPTHS = (4, 8, 16, 32)
PROBLEMS = 100
CHANCE = {"hops": 1 / 6, "arithmetic": 0.05, "expressions": 0.1, "programs": 0.1}
TOKENS_PER_LEVEL = {"hops": 16, "arithmetic": 96, "expressions": 16, "programs": 48}


def score(args: argparse.Namespace, name: str, model: Path | str, depth: int) -> dict[str, Any]:
    method, folder = ARMS[name].method, folder_of(args, name) / f"{args.split}-{depth}"
    samples = _samples(args, model, depth) if method == "cot_sc" else None
    [row] = markovtune.evaluate(
        models=[model],
        methods=[method],
        **({"samples": samples} if samples else {"temperature": 0}),
        tasks=[args.family],
        split=args.split,
        depths=[depth],
        limit=args.problems,
        concurrency=PROBLEMS,
        max_new_tokens=128 + (args.tokens_per_level or TOKENS_PER_LEVEL[args.family]) * depth,
        max_transitions=2 * depth,
        output_dir=folder,
    )["rows"]
    if row["errors"]:
        sys.exit(f"{row['errors']} problems failed. The same command again retries them.")
    attempts = sorted(read_records(Attempt, folder / "traces.jsonl"), key=lambda attempt: attempt.problem.id)
    chains = [attempt for attempt in attempts if attempt.score < 1 and method in ("markov", "history")]
    return {
        "right": "".join(str(int(attempt.score)) for attempt in attempts),
        **{key: row[key] for key in ("ci95", "prompt_tokens", "completion_tokens", "longest_context", "cut_off")},
        "mean_context": _tokens(row) / row["calls"],
        "faults": dict(Counter(first_fault(args.family, attempt) for attempt in chains).most_common()),
    }


def _samples(args: argparse.Namespace, model: Path | str, depth: int) -> int:
    """Enough for CoT-SC to spend at least the tokens that `markov` was recorded to spend, and to have a majority."""
    markov, cot = (recorded(args, arm).get(str(depth)) for arm in ("markov", "cot"))
    return max(3, math.ceil(_tokens(markov) / _tokens(cot or score(args, "cot", model, depth))))


def _tokens(cell: dict[str, Any]) -> float:
    return cell["prompt_tokens"] + cell["completion_tokens"]


def recorded(args: argparse.Namespace, arm: str) -> dict[str, Any]:
    """An arm's cells on the test problems, by depth."""
    wanted = {"family": args.family, "arm": arm, "seed": args.seed}
    return next((known["depths"] for known in read_figures() if wanted.items() <= known.items()), {})


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    flags.add_argument("family", choices=CHANCE)
    flags.add_argument("arm", choices=ARMS)
    flags.add_argument("--split", choices=["validation", "test"], default="validation", help="whose problems to score")
    flags.add_argument("--seed", type=int, default=0, help="of the training data and the training")
    flags.add_argument("--model", default=SMALL_MODEL, help="to tune or to prompt")
    flags.add_argument("--tokens", type=int, default=120_000, help="of SFT")
    flags.add_argument("--rl_steps", type=int, default=24, help="that the rl arm adds")
    flags.add_argument("--train_depths", type=int, nargs="+", default=[1, 2, 3, 4], help="in turn")
    flags.add_argument("--tokens_per_level", type=int, help="a reply may have these and 128 more, if not the family's")
    flags.add_argument("--max_depth", type=int, choices=DEPTHS, default=DEPTHS[-1], help="to score, to save time")
    flags.add_argument("--problems", type=int, default=PROBLEMS, help="at each depth")
    flags.add_argument("--output_dir", type=Path, default=Path("runs/depth"), help="each arm gets a folder in it")
    args = flags.parse_args()
    if args.split == "test" and recorded(args, args.arm):
        sys.exit(f"{FIGURES} already has this arm and seed on the test problems.")
    if args.split == "test" and (max(args.train_depths) > DEPTHS[0] or args.problems != PROBLEMS):
        sys.exit(f"The tables have {PROBLEMS} problems a cell and training to depth {DEPTHS[0]}. Use validation.")
    deepest = max(map(int, recorded(args, "markov")), default=0) if args.arm == "cot-sc" else DEPTHS[-1]
    if not deepest:
        sys.exit(f"cot-sc takes its budget from markov, and {FIGURES} has none for this family and seed.")
    model, training = train(args)
    figures = {"family": args.family, "arm": args.arm, "seed": args.seed, "model": args.model, "training": training}
    cells = {}
    for depth in DEPTHS:
        if depth > min(deepest, args.max_depth):
            figures["not_run_from"] = depth
            break
        cell = cells[depth] = score(args, args.arm, model, depth)
        print(f"depth {depth}: {cell['right'].count('1')} of {args.problems} right", cell["faults"] or "", flush=True)
        if cell["ci95"][0] <= CHANCE[args.family]:
            break
    if args.split == "test":
        with FIGURES.open("a", encoding="utf-8") as file:
            print(json.dumps(figures | {"depths": cells}), file=file)


if __name__ == "__main__":
    main()
