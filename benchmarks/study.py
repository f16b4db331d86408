"""A sweep of `markovtune study` beside lm-evaluation-harness on the same prompts, in queries per second.

n runs from 8 to 60 in steps of 4, with all 5 queries at each. The harness's model class is called directly, so its time
has no task loading or scoring in it. The two must give nearly all the same replies: near ties may fall either way.
"""

import time
from functools import partial
from itertools import product
from statistics import fmean
from tempfile import TemporaryDirectory

from harness import Timing, agree, alone, compare, each_peer, parser

import markovtune
from markovtune.backends.local import LocalBackend
from markovtune.backends.types import Reply, Request
from markovtune.backends.weights import own_device, pick_dtype


def ours(model: str, prompts: int) -> Timing:
    replies, marks, complete = {}, [], LocalBackend.complete

    async def recorded(backend: LocalBackend, request: Request) -> Reply:
        marks.append(time.perf_counter())
        reply = await complete(backend, request)
        marks.append(time.perf_counter())
        replies[request.messages, request.max_tokens] = reply.text
        return reply

    LocalBackend.complete = recorded
    sweep = {"n": list(range(8, 61, 4)), "queries": 5, "p": 0.8, "conditions": "same", "styles": "cot"}
    with TemporaryDirectory() as folder:
        markovtune.study("alignment", models=[model], prompts=prompts, **sweep, output_dir=folder)
    return Timing(marks[-1] - marks[0], len(replies), replies)


def harness(model: str, asked: list[tuple[str, int]], attention: str, rows: int) -> Timing:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    device = own_device()
    peer = HFLM(
        model, device=str(device), dtype=pick_dtype("auto", device), batch_size=rows, attn_implementation=attention
    )
    requests = [
        Instance("generate_until", {}, (text, {"until": ["\n"], "max_gen_toks": most, "do_sample": False}), at)
        for at, (text, most) in enumerate(asked)
    ]
    start = time.perf_counter()
    replies = peer.generate_until(requests, disable_tqdm=True)
    return Timing(time.perf_counter() - start, len(asked), dict(zip(asked, replies, strict=True)))


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--prompts", type=int, default=2, help="each is asked 70 queries")
    args = flags.parse_args()
    own = alone(partial(ours, args.model, args.prompts))
    arms = {
        f"lm-eval, {attention}, batches of {rows}": partial(harness, args.model, list(own.output), attention, rows)
        for attention, rows in product(("sdpa", "eager"), (5, 20) if own_device().type == "cpu" else (32, 128))
    }
    peers = each_peer(arms, args.peers)
    same = {name: fmean(text == peer.output[key] for key, text in own.output.items()) for name, peer in peers.items()}
    for name, share in same.items():
        peers[name].notes["same replies"] = f"{share:.0%}"
    compare(f"{args.prompts} prompts, {own.work} queries", "queries", own, peers, {})
    agree(min(same.values()) >= 0.75, f"the shares of equal replies are {same}")


if __name__ == "__main__":
    main()
