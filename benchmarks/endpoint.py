"""`markovtune eval` through an endpoint that answers after a fixed delay, beside the limit that the delay sets.

The server is a stand-in on loopback, in another process. The time runs from its first request to its last reply.
"""

import asyncio
import json
import multiprocessing
import time
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web
from harness import Timing, agree, alone, compare, parser

import markovtune


def serve(delay: float, parent: Connection) -> None:
    """Sends its port, and when asked, the seconds that it was busy and the most calls that it held."""
    marks, held = [], [0]

    async def chat(request: web.Request) -> web.Response:
        marks.append(time.perf_counter())
        held.append(held[-1] + 1)
        number = (await request.json())["messages"][-1]["content"].rpartition("Say ")[2].partition(".")[0]
        await asyncio.sleep(delay)
        held.append(held[-1] - 1)
        marks.append(time.perf_counter())
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": f"Answer: {number}"}}
        return web.json_response({"choices": [choice], "usage": {"prompt_tokens": 30, "completion_tokens": 4}})

    async def run() -> None:
        application = web.Application()
        application.router.add_post("/v1/chat/completions", chat)
        runner = web.AppRunner(application, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        parent.send(runner.addresses[0][1])
        await asyncio.to_thread(parent.recv)
        parent.send((marks[-1] - marks[0], max(held)))

    asyncio.run(run())


def ours(port: int, calls: int, in_flight: int) -> Timing:
    with TemporaryDirectory() as folder:
        task = Path(folder, "numbers.jsonl")
        task.write_text("".join(json.dumps({"question": f"Say {n}.", "answer": n}) + "\n" for n in range(calls)))
        start = time.perf_counter()
        [row] = markovtune.evaluate(
            models=[f"delay@http://127.0.0.1:{port}/v1"],
            tasks=[task],
            concurrency=in_flight,
            output_dir=Path(folder, "run"),
        )["rows"]
        return Timing(time.perf_counter() - start, calls, row)


def main() -> None:
    flags = parser(__doc__, models=False)
    flags.add_argument("--delay", type=float, default=1.0, help="seconds")
    flags.add_argument("--in_flight", type=int, default=256, help="calls")
    flags.add_argument("--rounds", type=int, default=20, help="of that many calls")
    args = flags.parse_args()
    calls, (pipe, end) = args.in_flight * args.rounds, multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(args.delay, end), daemon=True).start()
    own = alone(partial(ours, pipe.recv(), calls, args.in_flight))
    pipe.send(None)
    own.notes["whole call"] = f"{own.seconds:.1f} s"
    own.seconds, most = pipe.recv()
    limit = Timing(args.rounds * args.delay, calls)
    compare(f"{calls:,} calls, {most} in flight, {args.delay} s each", "calls", own, {"the limit": limit}, {})
    agree((own.output["n"], own.output["score"]) == (calls, 1), f"every reply was right, but the row is {own.output}")


if __name__ == "__main__":
    main()
