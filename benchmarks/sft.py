"""`markovtune sft` beside TRL's `SFTTrainer`, in examples per second.

A step is one pass over all the examples, so each arm must find the same losses and gradient norms, however it batches
them. The first step warms up and holds any compilation. The others are timed.
"""

import math
from functools import partial
from itertools import accumulate, islice, product
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

from datasets import Dataset
from harness import Timing, agree, alone, compare, each_peer, parser
from training import ON_GPU, Clock, load_adapter, new_adapter, shared_settings, trl_settings
from trl import SFTConfig, SFTTrainer

import markovtune
from markovtune.backends.checkpoints import find_checkpoint
from markovtune.backends.weights import load_chat
from markovtune.config import SftConfig
from markovtune.console import err
from markovtune.train.data import load_data
from markovtune.train.packing import IGNORE, Tokens, pack

OUR_BATCH = 16 if ON_GPU else SftConfig.model_fields["per_device_train_batch_size"].default


def peer_settings(longest: int) -> dict[str, tuple[str, dict[str, Any]]]:
    """TRL's attention and flags. Flex attention, which packing needs to be fast, has no backward pass on a CPU."""
    if ON_GPU:
        packed = {"packing": True, "max_length": max(16_384, longest), "per_device_train_batch_size": 1}
        return {
            f"TRL, packed, flex{', Liger' * liger}{', compiled' * compiled}": (
                "flex_attention",
                packed | {"use_liger_kernel": liger, "torch_compile": compiled},
            )
            for liger, compiled in ((False, False), (True, False), (False, True))
        }
    grouped = {"max_length": None, "train_sampling_strategy": "group_by_length"}
    found = {
        f"TRL, {attention}, batches of {size}": (attention, grouped | {"per_device_train_batch_size": size})
        for attention, size in product(("sdpa", "eager"), (1, 2, 4, 8))
        if size == 1 or size * longest <= 4096
    }
    packed = {"packing": True, "max_length": max(512, longest), "per_device_train_batch_size": 1}
    return found | {f"TRL, {attention}, packed": (attention, packed) for attention in ("sdpa", "eager")}


def timing(clock: Clock, examples: int) -> Timing:
    output = [(log["loss"], log["grad_norm"]) for log in clock.logs]
    notes = {"loss": " ".join(f"{loss:.3f}" for loss, _ in output), "norm": f"{output[0][1]:.3f}"}
    return Timing(clock.other_steps, examples * (len(output) - 1), output, clock.first_step, notes=notes)


def ours(adapter: str, data: Path, groups: list[list[Tokens]], steps: int, flags: dict[str, Any]) -> Timing:
    clock, packs = Clock(), pack(groups, SftConfig.model_fields["pack_length"].default, share=True)
    with TemporaryDirectory() as folder:
        results = markovtune.sft(
            **shared_settings(folder, steps),
            **flags,
            model_name_or_path=adapter,
            dataset_name=data,
            validation_fraction=0,
            per_device_train_batch_size=OUR_BATCH,
            gradient_accumulation_steps=math.ceil(len(packs) / OUR_BATCH),
        )
    return timing(clock, results["examples_seen"] // steps)


def trl(model: str, adapter: str, examples: list[Tokens], steps: int, attention: str, flags: dict[str, Any]) -> Timing:
    rows = [
        {"input_ids": each.ids.tolist(), "labels": [IGNORE] * each.prompt + each.ids[each.prompt :].tolist()}
        for each in examples
    ]
    clock = Clock()
    with TemporaryDirectory() as folder:
        # Trainer ends a step with its epoch, so this accumulates over exactly all the examples.
        args = SFTConfig(**trl_settings(folder, steps), **flags, gradient_accumulation_steps=len(rows))
        SFTTrainer(load_adapter(model, adapter, attention), args, train_dataset=Dataset.from_list(rows)).train()
    return timing(clock, len(rows))


def problems(task: str, model: str, tokens: int, folder: Path) -> tuple[Path, list[list[Tokens]]]:
    """A file of the task's first trajectories, of about `tokens` tokens, and their examples by problem."""
    markovtune.generate(task=task, limit=max(100, tokens // 150), output_dir=folder)
    chat, file = load_chat(find_checkpoint(model)), folder / "trajectories.jsonl"

    def read() -> list[list[Tokens]]:
        settings = {"model_name_or_path": model, "dataset_name": file, "output_dir": folder, "validation_fraction": 0}
        return load_data(SftConfig.resolve(settings), chat, 1 << 30).train

    sizes = [sum(len(example.ids) for example in group) for group in read()]
    count = 1 + sum(total < tokens for total in accumulate(sizes))
    file.write_bytes(b"".join(islice(file.read_bytes().splitlines(keepends=True), count)))
    return file, read()


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--tasks", nargs="+", default=["gsm8k", "hops", "2wikimultihopqa"], help="as for `generate`")
    flags.add_argument("--tokens", type=int, default=400_000 if ON_GPU else 10_000, help="in a step, before sharing")
    flags.add_argument("--steps", type=int, default=2, help="the first of which warms up")
    flags.add_argument("--compile", action="store_true", default=ON_GPU, help="as a long run on a GPU does by itself")
    args, ratios, err.quiet = flags.parse_args(), [], True
    for task in args.tasks:
        with TemporaryDirectory() as folder:
            adapter = new_adapter(args.model, Path(folder, "adapter"))
            data, groups = problems(task, args.model, args.tokens, Path(folder, "data"))
            examples = [example for group in groups for example in group]
            lengths = [len(example.ids) for example in examples]
            own = alone(
                partial(ours, adapter, data, groups, args.steps, {"torch_compile": True} if args.compile else {})
            )
            arms = {
                name: partial(trl, args.model, adapter, examples, args.steps, *settings)
                for name, settings in peer_settings(max(lengths)).items()
            }
            peers = each_peer(arms, args.peers)
        title = f"{task.partition(':')[0]}: {len(examples)} examples, {sum(lengths):,} tokens"
        ratios.append(compare(title, "examples", own, peers, {}))
        for name, peer in peers.items():
            for (loss, norm), (their_loss, their_norm) in zip(own.output, peer.output, strict=True):
                close = math.isclose(loss, their_loss, rel_tol=0.02) and math.isclose(norm, their_norm, rel_tol=0.1)
                agree(close, f"losses and gradient norms {own.output}, but {peer.output} from {name}")
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
