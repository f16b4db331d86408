"""What tuning costs a model: its loss on ordinary requests and their replies, with and without its adapter.

The text is Self-Instruct's human_eval/user_oriented_instructions.jsonl (Wang et al., 2023), which its authors wrote.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from markovtune.backends.chat import Chat
from markovtune.backends.checkpoints import Checkpoint, find_checkpoint
from markovtune.backends.weights import load_chat, load_model, own_device
from markovtune.jsonl import read_rows
from markovtune.records import Message

Exchange = tuple[list[int], list[int]]


def exchanges(path: Path, chat: Chat, count: int) -> list[Exchange]:
    """Evenly spaced, since the file is in the order of its subjects."""
    rows, found = [row for _, row in read_rows(path)], []
    for row in (rows[place * len(rows) // count] for place in range(count)):
        [instance] = row["instances"]
        request = Message(role="user", content=f"{row['instruction']}\n\n{instance['input']}".strip())
        found.append((*chat.prompts([[request]]), *chat.completions([instance["output"]])))
    return found


@torch.inference_mode()
def losses(checkpoint: Checkpoint, asked: list[Exchange]) -> np.ndarray:
    """Each reply's, summed over its tokens."""
    model, found = load_model(checkpoint, torch.float32).to(own_device()).eval(), []
    for prompt, reply in asked:
        ids = torch.tensor([prompt + reply], device=model.device)
        logits = model(input_ids=ids[:, :-1], logits_to_keep=len(reply)).logits[0]
        found.append(cross_entropy(logits, ids[0, len(prompt) :], reduction="sum").item())
    return np.array(found)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    flags.add_argument("file", type=Path)
    flags.add_argument("adapters", nargs="+", help="of one base model")
    flags.add_argument("--replies", type=int, default=100, help="to score")
    args = flags.parse_args()
    adapters = [find_checkpoint(name) for name in args.adapters]
    if len(bases := {adapter.base for adapter in adapters}) > 1 or (base := bases.pop()) is None:
        flags.error("name adapters of one base model")
    asked = exchanges(args.file, load_chat(base), args.replies)
    sizes, before = np.array([len(reply) for _, reply in asked]), losses(base, asked)
    print(f"base: {before.sum() / sizes.sum():.3f} nats a token, over {sizes.sum():,} tokens", flush=True)
    draws = np.random.default_rng(0).integers(len(asked), size=(2000, len(asked)))
    for name, adapter in zip(args.adapters, adapters, strict=True):
        after = losses(adapter, asked)
        rise = after - before
        low, high = np.quantile(rise[draws].sum(1) / sizes[draws].sum(1), [0.025, 0.975])
        change = f"{rise.sum() / sizes.sum():+.3f} ({low:+.3f} to {high:+.3f})"
        print(f"{name}: {after.sum() / sizes.sum():.3f}, {change}", flush=True)


if __name__ == "__main__":
    main()
