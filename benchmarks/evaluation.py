"""`markovtune eval` on a local model, beside the same calls through `generate` and `generate_batch`.

markovtune's time runs from its first call to its last reply, with tokenising, grading and the call cache in it. A peer
is handed token ids. The plain model in float32 then reads a sample of each arm's replies, and must find them as likely
as its own would be.
"""

import random
import time
from collections import defaultdict
from contextvars import ContextVar
from functools import partial
from itertools import product
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import torch
from harness import OURS, Timing, agree, alone, compare, each_peer, parser
from replays import Call, merged, with_generate, with_generate_batch, with_llama_cpp

import markovtune
from markovtune.backends.local import LocalBackend
from markovtune.backends.types import Request
from markovtune.eval import attempts


def ours(settings: dict[str, Any]) -> Timing:
    problem: ContextVar[int] = ContextVar("problem")
    calls, marks, rounds = [], [], defaultdict(int)
    generate, run_method = LocalBackend.generate, attempts.run_method

    async def run(plan: Any, question: Any, backend: Any, config: Any, seed: int, *more: Any) -> Any:
        problem.set(seed)
        return await run_method(plan, question, backend, config, seed, *more)

    async def recorded(backend: LocalBackend, request: Request) -> Any:
        turn = rounds[problem.get()]
        marks.append(time.perf_counter())
        reply, generation = await generate(backend, request)
        marks.append(time.perf_counter())
        rounds[problem.get()] = max(rounds[problem.get()], turn + 1)
        calls.append(Call(generation.prompt, generation.tokens, request.temperature, turn))
        return reply, generation

    LocalBackend.generate, attempts.run_method = recorded, run
    with TemporaryDirectory() as folder:
        markovtune.evaluate(**settings, output_dir=folder)
    return Timing(marks[-1] - marks[0], len(calls), calls)


@torch.inference_mode()
def is_faithful(model: Any, calls: list[Call]) -> tuple[bool, str]:
    """Greedy tokens are the likeliest. The log probability of a sampled token is on average minus the entropy."""
    gaps, variance, temperature = [], 0.0, calls[0].temperature
    for call in random.Random(0).sample(calls, min(len(calls), 32)):
        ids = torch.tensor([call.prompt + call.reply], device=model.device)
        logits = model(ids[:, :-1], logits_to_keep=len(call.reply)).logits[0]
        scores = (logits / (temperature or 1)).log_softmax(-1)
        expected = (scores.exp() * scores).sum(-1) if temperature else scores.amax(-1)
        variance += float((scores.exp() * (scores - expected[:, None]).square()).sum())
        gaps += (expected - scores.gather(1, ids[0, len(call.prompt) :, None])[:, 0]).tolist()
    allowed = 4 * variance**0.5 / len(gaps) if temperature else 0.03
    return abs(fmean(gaps)) <= allowed, f"{fmean(gaps):+.3f} (within {allowed:.3f})"


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--method", required=True, help="such as markov, aot or cot_sc")
    flags.add_argument("--task", default="gsm8k", help="as for `eval`")
    flags.add_argument("--limit", type=int, default=32, help="problems")
    flags.add_argument("--tokens", type=int, default=192, help="longest reply")
    flags.add_argument("--llama_url", help="a llama-server with the same model, to report beside the peers")
    args = flags.parse_args()
    settings = {"models": [args.model], "tasks": [args.task], "methods": [args.method], "limit": args.limit}
    own = alone(partial(ours, settings | {"max_new_tokens": args.tokens}))
    calls, attentions = own.output, ("sdpa", "eager")
    arms = {
        f"generate, {attention}, {cache}, {rows} rows": partial(
            with_generate, args.model, calls, attention, rows, cache
        )
        for attention, cache, rows in product(attentions, ("dynamic", "static"), (16, 64))
    }
    sizes = ((256, 8192), (32, 8192)) if torch.cuda.is_available() else ((256, 256), (32, 256), (32, 64))
    for attention, (page, tokens) in product(attentions, sizes):
        name = f"generate_batch, {attention}, {page}, {tokens}"
        arms[name] = partial(with_generate_batch, args.model, calls, attention, page, tokens)
    peers = each_peer(arms, args.peers)
    beside = {"llama.cpp": with_llama_cpp(args.llama_url, calls)} if args.llama_url else {}

    plain, faults = merged(args.model, torch.float32), []
    for name, timing in {OURS: own, **peers, **beside}.items():
        faithful, timing.notes["gap"] = is_faithful(plain, timing.output)
        timing.notes["tokens"] = f"{sum(len(call.reply) for call in timing.output):,}"
        faults += [] if faithful else [name]
    title = f"{args.method}: {len(calls)} calls, {sum(len(call.prompt) for call in calls):,} prompt tokens"
    compare(title, "calls", own, peers, beside)
    agree(not faults, f"the plain model would not have written the replies of {', '.join(faults)}")


if __name__ == "__main__":
    main()
