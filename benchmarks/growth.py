"""Every command at one size and at ten times that size, as a command and as a Python call.

Each runs in a new process, so start-up counts. Growth is the large job's time over the small one's: above 10, the time
grows faster than the job. Models are the shipped `tiny-llama` and a stand-in server that answers at once, so what is
timed is markovtune's own work.
"""

import json
import multiprocessing
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from endpoint import serve
from harness import parser

PYTHON_NAMES = {"eval": "evaluate", "show": None, "export": None, "grade": None}
Job = tuple[str, str, list[str], dict[str, Any]]  # a label, the command, its arguments and its flags


def write_inputs(size: int) -> None:
    rng = random.Random(size)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(2, 9))) for _ in range(20_000)]
    with Path("own.jsonl").open("w") as own, Path("replies.jsonl").open("w") as replies:
        for n in range(size):
            print(json.dumps({"question": f"{' '.join(rng.choices(words, k=50))}. Say {n}.", "answer": n}), file=own)
            reply = f"{' '.join(rng.choices(words, k=100))}\nAnswer: {rng.choice([f'{n}', f'{2 * n}/2', f'{n}.5'])}"
            print(json.dumps({"kind": "math", "response": reply, "gold": str(n)}), file=replies)


def jobs(size: int, server: str) -> Iterator[Job]:
    hops = {"task": "hops", "limit": size, "output_dir": "hops"}
    yield "generate", "generate", [], hops
    yield "generate, finished", "generate", [], hops
    yield "generate, decontaminated", "generate", [], hops | {"decontaminate": "own.jsonl", "output_dir": "clean"}
    yield "mix", "mix", ["hops", "clean"], {"output_dir": "mixed"}
    yield "export", "export", ["hops"], {}
    yield "show, the last", "show", ["hops"], {"skip": size // 2}
    yield "demos", "demos", [], {"limit": size, "output_dir": "demos"}
    yield "grade", "grade", ["replies.jsonl"], {}
    scores = {"models": server, "tasks": "own.jsonl", "output_dir": "scores"}
    yield "eval", "eval", [], scores
    yield "eval, finished", "eval", [], scores
    yield "report", "report", ["scores"], {"output_dir": "report"}
    yield "study", "study", ["alignment"], {"models": "counter", "prompts": 10 * size, "output_dir": "study"}
    start = {"model_name_or_path": "tiny-llama", "max_steps": 1}
    yield "sft, to one step", "sft", [], start | {"dataset_name": "hops", "output_dir": "tuned"}
    yield "sft on demos, to one step", "sft", [], start | {"dataset_name": "demos", "output_dir": "tuned-demos"}
    rl = {"model_name_or_path": "tuned", "max_steps": 1, "max_completion_length": 4, "eval_problems": 0}
    yield "rl, to one step", "rl", [], hops | rl | {"output_dir": "rl"}
    yield "publish, dry run", "publish", ["hops", "owner/name"], {"dry_run": True}


def command_line(command: str, arguments: list[str], flags: dict[str, Any]) -> list[str]:
    return ["-m", "markovtune", command, *arguments, *(f"--{key}={value}" for key, value in flags.items())]


def python_call(command: str, arguments: list[str], flags: dict[str, Any]) -> list[str] | None:
    if not (name := PYTHON_NAMES.get(command, command)):
        return None
    keywords = {"mix": {"sources": arguments}, "report": {"runs": arguments}}.get(command, {})
    return ["-c", f"import markovtune; markovtune.{name}(*{[] if keywords else arguments!r}, **{keywords | flags!r})"]


def measure(words: list[str], fails: bool = False) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    said = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if bool(status) != fails:
        sys.exit(f"{' '.join(words)} ended with status {status}:\n{said}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    flags = parser(__doc__, models=False)
    flags.add_argument("--size", type=int, default=2000, help="problems in the small job")
    flags.add_argument("--skip", default="$^", help="leave out the jobs that match this pattern")
    args, (pipe, end) = flags.parse_args(), multiprocessing.Pipe()
    for words, fails in ((["--help"], False), (["sft", "--help"], False), (["sft", "--lora_rank", "8"], True)):
        slowest = max(measure(["-m", "markovtune", *words], fails)[0] for _ in range(5))
        print(f"markovtune {' '.join(words)}: {slowest:.2f} s, the slowest of 5")
    multiprocessing.Process(target=serve, args=(0, end), daemon=True).start()
    server, found = f"at-once@http://127.0.0.1:{pipe.recv()}/v1", {}
    for size, interface in ((args.size, command_line), (10 * args.size, command_line), (args.size, python_call)):
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            write_inputs(size)
            for label, *job in jobs(size, server):
                if not re.search(args.skip, label) and (words := interface(*job)):
                    found.setdefault(label, []).append(measure(words))
    print(f"\n{'':<28}{args.size:>17,}{10 * args.size:>19,}  growth  from Python")
    for label, (small, large, *called) in found.items():
        cells = [f"{seconds:7.1f} s {megabytes:5.0f} MB" for seconds, megabytes in (small, large)]
        python = f"{called[0][0]:9.1f} s" if called else ""
        print(f"{label:<27}{' '.join(cells)}{large[0] / small[0]:8.1f}{python}")


if __name__ == "__main__":
    main()
