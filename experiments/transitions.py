"""Count the faults in a Markov model's first transitions, on validation problems.

A deep problem's first transitions are its hardest, so this shows where chains break at a small part of their cost.
"""

import argparse
from collections import Counter
from pathlib import Path

from causes import first_fault

import markovtune
from markovtune.jsonl import read_records
from markovtune.records import Attempt
from markovtune.tasks.catalog import FAMILIES


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    flags.add_argument("family", choices=FAMILIES)
    flags.add_argument("model", help="tuned for markov")
    flags.add_argument("--depths", type=int, nargs="+", default=[4, 8, 16, 32], help="of the problems")
    flags.add_argument("--problems", type=int, default=50, help="at each depth")
    flags.add_argument("--transitions", type=int, default=2, help="to make, fewer than the least depth")
    flags.add_argument("--output_dir", type=Path, required=True, help="for the traces")
    args = flags.parse_args()
    if args.transitions >= min(args.depths):
        flags.error("--transitions must be below every depth")
    markovtune.evaluate(
        models=[args.model],
        tasks=[args.family],
        split="validation",
        depths=args.depths,
        limit=args.problems * len(args.depths),
        max_transitions=args.transitions,
        max_new_tokens=320,
        output_dir=args.output_dir,
    )
    attempts = list(read_records(Attempt, args.output_dir / "traces.jsonl"))
    for depth in args.depths:
        faults = Counter(first_fault(args.family, attempt) for attempt in attempts if attempt.problem.depth == depth)
        print(f"depth {depth}: {faults.pop('step limit', 0)} of {args.problems} sound", dict(faults.most_common()))


if __name__ == "__main__":
    main()
