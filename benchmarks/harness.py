"""What every benchmark does: run each arm in a process of its own, check that they agree, and print the ratio."""

import argparse
import multiprocessing
import os
import re
import resource
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OURS = "markovtune"

# markovtune tunes glibc's allocator by itself. These variables do the same for a peer.
_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
_QUIET = {
    "PYTHONWARNINGS": "ignore",
    "TQDM_DISABLE": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}


@dataclass
class Timing:
    """`work` over `seconds` is the speed. `warm_up` holds any compilation. `output` is what the arms must agree on."""

    seconds: float
    work: float
    output: Any = None
    warm_up: float | None = None
    memory: float | None = None
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def speed(self) -> float:
        return self.work / self.seconds


def parser(description: str | None, models: bool = True) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    if models:
        flags.add_argument("--model", default=SMALL_MODEL, help="a hub id or a folder")
        flags.add_argument("--peers", default="", help="run only the peer's settings whose names match this pattern")
    return flags


def alone(arm: Callable[[], Timing], peer: bool = False) -> Timing:
    """A fresh process gives each arm cold caches and a peak memory of its own."""
    before = dict(os.environ)
    os.environ.update(_QUIET | (_ALLOCATOR if peer else {}))
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(_with_memory, arm).result()
    finally:
        os.environ.clear()
        os.environ.update(before)


def each_peer(arms: Mapping[str, Callable[[], Timing]], pattern: str) -> dict[str, Timing]:
    """A setting that cannot run here, for lack of memory or of a library, is named and left out."""
    timings = {}
    for name in filter(re.compile(pattern).search, arms):
        try:
            timings[name] = alone(arms[name], peer=True)
        except (ImportError, RuntimeError) as error:
            print(f"{name} did not run: {str(error).splitlines()[0]}")
    if not timings:
        sys.exit("No peer ran.")
    return timings


def compare(title: str, unit: str, ours: Timing, peers: Mapping[str, Timing], beside: Mapping[str, Timing]) -> float:
    """Print every arm, and return our speed over the best peer's. Those `beside` do not count as peers."""
    print(f"\n{title}")
    for name, timing in {OURS: ours, **peers, **beside}.items():
        parts = [f"{timing.speed:9.2f} {unit}/s", f"{timing.seconds:6.1f} s"]
        parts += [f"{timing.memory / 1e9:5.2f} GB"] if timing.memory else []
        parts += [f"warm-up {timing.warm_up:.1f} s"] if timing.warm_up else []
        print(f"  {name:<44}", *parts, *(f"{key} {value}" for key, value in timing.notes.items()), sep="  ")
    best = max(peers, key=lambda name: peers[name].speed)
    print(f"  ratio {ours.speed / peers[best].speed:.2f} over {best}", flush=True)
    return ours.speed / peers[best].speed


def agree(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"The results disagree, so the ratio means nothing: {what}")


def _with_memory(arm: Callable[[], Timing]) -> Timing:
    from markovtune.console import err

    err.quiet = True
    timing, torch = arm(), sys.modules.get("torch")
    if torch and torch.cuda.is_available():
        timing.memory = torch.cuda.max_memory_allocated()
    else:
        timing.memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return timing
