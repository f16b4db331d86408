"""A step of `markovtune rl` beside one of TRL's `GRPOTrainer`, on chains of one call in groups of 8.

Both train on the same problems, and reward right and short replies. Shortness gives a group a signal unless all its
replies are cut off, so markovtune can skip few. In the first step, which warms up, TRL is handed markovtune's samples
and must find the same gradient norm. In the timed steps each samples for itself.
"""

import math
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from datasets import Dataset
from harness import Timing, agree, alone, compare, each_peer, parser
from training import ON_GPU, Clock, load_adapter, new_adapter, shared_settings, trl_settings
from trl import GRPOConfig, GRPOTrainer

import markovtune
from markovtune.methods import prompts
from markovtune.methods.together import wait
from markovtune.records import Problem
from markovtune.tasks.answers import extract
from markovtune.tasks.grading import grade_async
from markovtune.train.rl.rewards import reward
from markovtune.train.rl.rollouts import Chain
from markovtune.train.rl.trainer import ChainTrainer

GROUP, BREVITY = 8, 0.1
Step = tuple[list[Problem], list[list[Chain]]]


def timing(clock: Clock, chains: int, length: str, output: Any) -> Timing:
    tokens = fmean(log[length] for log in clock.logs[1:])
    notes = {"tokens a reply": f"{tokens:.0f}", "first norm": f"{clock.logs[0]['grad_norm']:.4f}"}
    work = chains * (len(clock.logs) - 1)
    return Timing(clock.other_steps, work, (clock.logs[0]["grad_norm"], output), clock.first_step, notes=notes)


def ours(adapter: str, task: str, steps: int, chains: int, tokens: int) -> Timing:
    clock, made, roll_out = Clock(), [], ChainTrainer.roll_out

    def recorded(trainer: ChainTrainer, problems: list[tuple[Problem, int]]) -> list[list[Chain]]:
        made.append(([problem for problem, _ in problems], roll_out(trainer, problems)))
        return made[-1][1]

    ChainTrainer.roll_out = recorded
    with TemporaryDirectory() as folder:
        markovtune.rl(
            **shared_settings(folder, steps),
            model_name_or_path=adapter,
            task=task,
            limit=200,
            format="cot",
            eval_problems=0,
            brevity_weight=BREVITY,
            num_generations=GROUP,
            per_device_train_batch_size=chains,
            max_completion_length=tokens,
        )
    found = timing(clock, chains, "completion_tokens", made)
    found.notes["groups skipped"] = f"{fmean(log['groups_without_signal'] for log in clock.logs[1:]):.0%}"
    return found


def trl(model: str, adapter: str, made: list[Step], tokens: int, attention: str, flags: dict[str, Any]) -> Timing:
    problems = [problem for asked, _ in made for problem in asked]
    first = [chain for group in made[0][1] for chain in group]

    def rewards(completions: list[Any], completion_ids: list[list[int]], index: list[int], **_: Any) -> list[float]:
        found = []
        for [message], ids, at in zip(completions, completion_ids, index, strict=True):
            answer = extract(problems[at].question.kind, message["content"], ids[-1] in trainer.eos_token_ids)
            score = wait(grade_async(answer, problems[at].gold))[0]
            found.append(reward({"answer": score, "brevity": tokens / (tokens + len(ids))}, {"brevity": BREVITY}))
        return found

    class Replaying(GRPOTrainer):
        def _generate_single_turn(self, *args: Any, **kwargs: Any) -> Any:
            if self.state.global_step:
                with self.accelerator.autocast():  # in place of the casts that `load_adapter` has turned off
                    return super()._generate_single_turn(*args, **kwargs)
            return [list(chain.calls[0].completion) for chain in first], None, None

    rows = [{"prompt": prompts.cot(problem.question), "index": at} for at, problem in enumerate(problems)]
    clock = Clock()
    with TemporaryDirectory() as folder:
        args = GRPOConfig(
            **trl_settings(folder, len(made)),
            **flags,
            gradient_accumulation_steps=len(first) // flags["per_device_train_batch_size"],
            num_generations=GROUP,
            max_completion_length=tokens,
            shuffle_dataset=False,
            disable_dropout=True,
        )
        trainer = Replaying(load_adapter(model, adapter, attention), rewards, args, Dataset.from_list(rows))
        trainer.train()
    return timing(clock, len(first), "completions/mean_length", None)


def peer_settings() -> dict[str, tuple[str, dict[str, Any]]]:
    found = {
        f"TRL, {attention}, batches of {size}": (attention, {"per_device_train_batch_size": size})
        for attention in ("sdpa", "eager")
        for size in ((8, 32) if ON_GPU else (2, 4))
    }
    batching = {
        "per_device_train_batch_size": 8 if ON_GPU else 2,
        "use_transformers_continuous_batching": True,
        "transformers_continuous_batching_config": {}
        if ON_GPU
        else {"page_size": 32, "num_blocks": 1024, "max_batch_tokens": 256},
    }
    return found | {"TRL, sdpa, continuous batching": ("sdpa", batching)}


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--task", default="gsm8k", help="as for `rl`")
    flags.add_argument("--groups", type=int, default=4, help="in a step")
    flags.add_argument("--tokens", type=int, default=256, help="longest reply")
    flags.add_argument("--steps", type=int, default=3, help="the first of which warms up")
    args = flags.parse_args()
    with TemporaryDirectory() as folder:
        adapter = new_adapter(args.model, Path(folder))
        own = alone(partial(ours, adapter, args.task, args.steps, args.groups * GROUP, args.tokens))
        norm, made = own.output
        arms = {
            name: partial(trl, args.model, adapter, made, args.tokens, *how) for name, how in peer_settings().items()
        }
        peers = each_peer(arms, args.peers)
    compare(f"{args.task.partition(':')[0]}: {args.groups} groups of {GROUP} a step", "chains", own, peers, {})
    for name, peer in peers.items():
        agree(
            math.isclose(norm, peer.output[0], rel_tol=0.1), f"gradient norm {norm}, but {peer.output[0]} from {name}"
        )


if __name__ == "__main__":
    main()
