"""Whether two maths answers are equal. Plain numbers are compared here, and the rest by math-verify."""

import atexit
import json
import re
import select
import subprocess
import sys
import threading
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

from markovtune.records import GraderError, GraderLimit

SECONDS = 5
_START_SECONDS = 120
_PLAIN = re.compile(
    r"([-+]?)(?:\\?\$|€|£)?(-?(?:\d{1,3}(?:,\d{3})+|\d{0,100})(?:\.\d{1,100})?(?:(?<=\d)[eE][-+]\d\d)?)(?:\\?%)?"
)


def number(text: str) -> Fraction | None:
    match = _PLAIN.fullmatch(text.strip().replace("−", "-"))
    if not match or not re.search(r"\d", match[2]):
        return None
    return Fraction(match[2].replace(",", "")) * (-1 if match[1] == "-" else 1)


def equal(gold: str, answer: str) -> bool:
    if _bare(gold) == _bare(answer):
        return True
    if scaled := re.fullmatch(r"(.*\d) ([mb])illion", answer):
        # The question may have asked for dollars, or for millions of dollars.
        expected, given = number(gold), number(scaled[1])
        return given is not None and expected in (given, given * (10**6 if scaled[2] == "m" else 10**9))
    if (expected := number(gold)) is not None and (given := number(answer)) is not None:
        return (
            abs(expected - given) <= min(abs(expected), Fraction(1)) / 10**6
        )  # float noise, as in 0.30000000000000004
    verdict = _symbolic(gold, answer)
    if verdict is None:
        raise GraderLimit
    return verdict


def _bare(text: str) -> str:
    """Without `\\text` and spacing. A space between digits stays, since 1 1/2 is not 11/2."""
    return re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", re.sub(r"\\(?:text|textbf|mbox)\{([^{}]*)\}", r"\1", text))


class _Verifier:
    """math-verify in a process of its own, which can be killed: an answer such as 9^9^9^9 never finishes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def ask(self, gold: str, answer: str) -> bool | None:
        with self._lock:
            if self._process is None:
                script = Path(__file__).with_name("maths_worker.py")
                self._process = subprocess.Popen(
                    [sys.executable, "-P", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
                )
                if self._exchange(["1", "1"], _START_SECONDS) is not True:
                    raise GraderError("math-verify did not start")
            return self._exchange([gold, answer], SECONDS)

    def _exchange(self, pair: list[str], seconds: float) -> bool | None:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps(pair).encode() + b"\n")
            in_time = select.select([process.stdout], [], [], seconds)[0]
            verdict = json.loads(process.stdout.readline()) if in_time else None
        except OSError, ValueError:
            self._stop()
            raise GraderError("math-verify's process died") from None
        if verdict is None:
            self._stop()
        return verdict

    def _stop(self) -> None:
        if self._process:
            with self._process as process:
                process.kill()
            self._process = None


_symbolic = lru_cache(maxsize=4096)(_Verifier().ask)
