"""The arms of the depth experiment, and how each one's model is made."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import markovtune
from markovtune.tasks.catalog import FAMILIES


@dataclass(frozen=True)
class Arm:
    method: str  # also the format that it is tuned to
    sft: dict[str, Any] = field(default_factory=dict)
    model_of: str | None = None  # the arm whose tuned model it starts from
    prompted: bool = False
    rl: bool = False
    transfer: bool = False  # tuned on the other families


ARMS = {
    "markov": Arm("markov"),
    "rewrite": Arm("markov", {"contraction": "rewrite"}),
    "dag": Arm("markov", {"dag": True}),
    "rl": Arm("markov", model_of="markov", rl=True),
    "history": Arm("history"),
    "aot": Arm("aot"),
    "cot": Arm("cot"),
    "cot-sc": Arm("cot_sc", model_of="cot"),
    "direct": Arm("direct"),
    "transfer-markov": Arm("markov", transfer=True),
    "transfer-cot": Arm("cot", transfer=True),
    "base-cot": Arm("cot", prompted=True),
    "base-aot": Arm("aot", prompted=True),
}


def folder_of(args: argparse.Namespace, arm: str) -> Path:
    return args.output_dir / f"{args.family}-{arm}-{args.tokens}-{args.seed}"


def train(args: argparse.Namespace) -> tuple[Path | str, dict[str, Any] | None]:
    """The model to score, and what it was trained on."""
    arm = ARMS[args.arm]
    if arm.prompted:
        return args.model, None
    name = arm.model_of or args.arm
    tuned, folder = ARMS[name], folder_of(args, name)
    model = folder / "model"
    results = markovtune.sft(
        config="sft-hops",
        format=tuned.method,
        **tuned.sft,
        model_name_or_path=args.model,
        dataset_name=_data(args, folder / "data", tuned.transfer),
        max_train_tokens=args.tokens,
        validation_fraction=0,
        seed=args.seed,
        output_dir=model,
    )
    training = {key: results[key] for key in ("training_tokens", "target_tokens", "problems_seen")}
    if arm.rl:
        start, model = model, folder_of(args, args.arm) / "model"
        results = markovtune.rl(
            config="rl-hops",
            model_name_or_path=start,
            task=args.family,
            depths=args.train_depths[-2:],
            max_steps=args.rl_steps,
            max_transitions=2 * max(args.train_depths),
            max_completion_length=320,  # room for a transition of arithmetic
            eval_problems=0,
            seed=args.seed,
            output_dir=model,
        )
        training["training_tokens"] += results["training_tokens"]
    return model, {"depths": args.train_depths} | training


def _data(args: argparse.Namespace, folder: Path, transfer: bool) -> Path:
    # More problems than the budget reaches in any format, so that none is seen twice.
    settings = {"depths": args.train_depths, "limit": int(args.tokens / (6 * fmean(args.train_depths)))}
    sources = {name: folder.with_name(name) for name in FAMILIES if name != args.family}
    for family, source in (sources if transfer else {args.family: folder}).items():
        markovtune.generate(task=family, **settings, seed=args.seed, output_dir=source)
    if transfer:
        markovtune.mix(sources=list(sources.values()), seed=args.seed, output_dir=folder)
    return folder
