"""The process behind `maths.equal`: a JSON pair [gold, answer] in, and true, false or null (out of memory) out."""

import json
import logging
import resource
import signal
import sys

from math_verify import LatexExtractionConfig, parse, verify

MEMORY_BYTES = 2 << 30


def read(text: str) -> list[object]:
    return parse(f"$\\boxed{{{text}}}$", [LatexExtractionConfig(boxed_match_priority=0)], parsing_timeout=None)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    logging.disable(logging.WARNING)  # math-verify warns that its own time-outs are off
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    for line in sys.stdin:
        gold, answer = json.loads(line)
        signal.alarm(150)  # ends a stuck process whose parent was killed
        try:
            verdict: bool | None = bool(verify(read(gold), read(answer), timeout_seconds=None))
        except MemoryError:
            verdict = None
        signal.alarm(0)
        print(json.dumps(verdict), flush=True)
