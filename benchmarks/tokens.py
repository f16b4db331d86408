"""The tokens that a tuned `markov` model generates, beside prompted `aot` on the same problems and depth."""

from tempfile import TemporaryDirectory

from harness import agree, parser

import markovtune


def main() -> None:
    flags = parser(__doc__, models=False)
    flags.add_argument("--tuned", required=True, help="a model tuned for markov")
    flags.add_argument("--prompted", required=True, help="the model that runs aot: its base, or a stronger one")
    flags.add_argument("--task", default="hops", help="a procedural family")
    flags.add_argument("--depth", type=int, default=3, help="of the problems, and the most transitions")
    flags.add_argument("--limit", type=int, default=100, help="problems")
    flags.add_argument("--tokens", type=int, default=256, help="longest reply")
    args, rows = flags.parse_args(), []
    same = {"tasks": [args.task], "depths": [args.depth], "limit": args.limit, "max_new_tokens": args.tokens}
    for model, method in ((args.tuned, "markov"), (args.prompted, "aot")):
        with TemporaryDirectory() as folder:
            [row] = markovtune.evaluate(
                models=[model], methods=[method], max_transitions=args.depth, **same, output_dir=folder
            )["rows"]
        rows.append(row)
        means = (f"{row[key]:.1f} {key.replace('_', ' ')}" for key in ("calls", "prompt_tokens", "completion_tokens"))
        print(f"{method}: {row['score']:.0%} right, {', '.join(means)}")
    tuned, prompted = rows
    print(f"markov generates {tuned['completion_tokens'] / prompted['completion_tokens']:.2f} of aot's tokens")
    agree(tuned["score"] >= prompted["score"], "the tuned model is less accurate")


if __name__ == "__main__":
    main()
