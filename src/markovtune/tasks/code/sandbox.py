"""Running untrusted Python under bubblewrap: no network, no environment, and none of the user's files."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Generator
from functools import cache
from pathlib import Path
from typing import Any

from markovtune.records import GraderError, UserError

SECONDS = 6  # of CPU time per test, as in LiveCodeBench
MEMORY_BYTES = 2 << 30
OUTPUT_BYTES = 64 << 20
PROCESSES = 8

_RUNNER = Path(__file__).with_name("runner.py")
_SLOTS = threading.Semaphore(min(os.cpu_count() or 1, 16))
_HOW = (
    "Code tasks run generated programs, so they need the bubblewrap sandbox, on Linux. Install it with "
    "`apt install bubblewrap`, `dnf install bubblewrap` or `conda install -c conda-forge bubblewrap`."
)


@cache
def require_sandbox() -> None:
    if not shutil.which("bwrap"):
        raise UserError(_HOW)
    try:
        outcomes = list(run({"program": "print(1)", "mode": "stdin", "setup": "", "tests": [""]}))
    except GraderError as error:
        raise UserError(
            f"{_HOW}\nIt is installed but cannot start; a container must allow namespaces. {error}"
        ) from None
    if outcomes != [("ok", "1\n")]:
        raise UserError(f"The sandbox cannot run Python: {outcomes}")


def run(job: dict[str, Any]) -> Generator[tuple[str, str]]:
    """Each test's status (ok, failed or limit) and output, as it ends. Expected outputs never go in."""
    limits = {"seconds": SECONDS, "memory": MEMORY_BYTES, "output": OUTPUT_BYTES, "processes": PROCESSES}
    # Root is exempt from the limit on processes, so under root the program runs as a user of its own.
    user = (1 << 30) + secrets.randbelow(1 << 20) if os.geteuid() == 0 else None
    pipe = subprocess.PIPE
    with _SLOTS, subprocess.Popen(_command(), stdin=pipe, stdout=pipe, stderr=pipe, env={}) as process:
        assert process.stdin and process.stdout and process.stderr
        watchdog = threading.Timer(60 + 4 * SECONDS * len(job["tests"]), process.kill)
        watchdog.start()
        started = False
        try:
            with process.stdin as stdin:
                stdin.write(json.dumps(job | limits | {"user": user, "packages": _packages()}).encode())
            started = process.stdout.readline() == b"ready\n"
            for _ in job["tests"] if started else ():
                line = process.stdout.readline()
                status, output = json.loads(line) if line.endswith(b"\n") else ("failed", "")  # it killed the runner
                yield status, output
        except BrokenPipeError:
            pass
        finally:
            watchdog.cancel()
            process.kill()
        if not started:
            raise GraderError(f"The sandbox said: {process.stderr.read().decode(errors='replace').strip()[-300:]}")


def _packages() -> str:
    return sysconfig.get_path("purelib")  # programs may import NumPy, as under the official graders


@cache
def _command() -> list[str]:
    python, prefix = Path(sys.executable).resolve(), Path(sys.base_prefix).resolve()
    command = [shutil.which("bwrap") or "bwrap", "--die-with-parent", "--new-session"]
    command += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL"]
    if os.geteuid() == 0:
        command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    command += [
        "--dev",
        "/dev",
        "--remount-ro",
        "/dev",
        "--perms",
        "1777",
        "--size",
        str(4 * OUTPUT_BYTES),
        "--tmpfs",
        "/tmp",
    ]
    shown = ["/usr/lib", "/usr/lib64", "/lib", "/lib64", f"{prefix}/lib", _packages(), str(python)]
    for path in dict.fromkeys(path for path in shown if Path(path).exists()):
        for parent in reversed(Path(path).parents[:-1]):
            command += ["--dir", str(parent)]
        command += ["--ro-bind", path, path]
    for name, value in {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}.items():
        command += ["--setenv", name, value]
    return [
        *command,
        "--proc",
        "/proc",
        "--remount-ro",
        "/",
        "--chdir",
        "/tmp",
        str(python),
        "-SsP",
        "-X",
        "utf8",
        "-c",
        _RUNNER.read_text(),
    ]
