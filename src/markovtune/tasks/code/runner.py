"""Runs inside the sandbox. It reads a job, runs each test in a fresh process, and prints one JSON line per test."""

import ast
import contextlib
import json
import os
import resource
import secrets
import signal
import site
import sys
import tempfile
from collections import deque
from typing import Any, BinaryIO

# LiveCodeBench's grader lets programs use these without importing them. `builtins` comes last, to keep its `pow`.
_OPEN = "string re datetime collections heapq bisect copy math random statistics itertools functools operator typing"
PRELUDE = "".join(f"from {name} import *\n" for name in [*_OPEN.split(), "builtins"])
PRELUDE += f"import {', '.join(_OPEN.split())}, io, sys, json"
OUT_OF_MEMORY = 77


def honest(value: Any) -> Any:
    """`value`, unless it or something in it decides for itself what it is equal to."""
    pending, seen = [value], set()
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        compares = (getattr(getattr(type(item), name, None), "__code__", None) for name in ("__eq__", "__ne__"))
        if any(code and code.co_filename == "<program>" for code in compares) or (item == object()) is True:
            raise AssertionError
        if isinstance(item, dict):
            pending += [*dict.keys(item), *dict.values(item)]
        elif isinstance(item, list | tuple | set | frozenset | deque):
            pending += item
    return value


class Guard(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.Compare:
        sides = [self.visit(side) for side in (node.left, *node.comparators)]
        left, *rest = (ast.Call(ast.Name("__honest__", ast.Load()), [side], []) for side in sides)
        return ast.Compare(left, node.ops, list(rest))


def attempt(job: dict[str, Any], test: str, scope: dict[str, Any], result: BinaryIO, proof: str) -> None:
    """Run one test. Except for a program that prints, `proof` shows that it came to its end."""
    scope["__name__"] = "__main__" if job["mode"] == "stdin" else "program"
    exec(compile(job["program"], "<program>", "exec"), scope)
    if job["mode"] == "stdin":
        return
    if job["mode"] == "asserts":
        exec(job["setup"], scope)
        check = ast.fix_missing_locations(Guard().visit(ast.parse(test)))
        exec(compile(check, "<test>", "exec"), scope | {"__honest__": honest})
        returned = None
    else:
        function = getattr(scope["Solution"](), job["function"]) if "Solution" in scope else scope[job["function"]]
        returned = function(*map(json.loads, test.strip().split("\n")))
    result.write(f"{proof}{json.dumps(returned, default=lambda array: array.tolist())}".encode())
    result.flush()


def confine(job: dict[str, Any], stdin: BinaryIO, stdout: int) -> None:
    os.setsid()
    for source, target in ((stdin.fileno(), 0), (stdout, 1), (os.open(os.devnull, os.O_WRONLY), 2)):
        os.dup2(source, target)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    for limit, value in (
        (resource.RLIMIT_AS, job["memory"]),
        (resource.RLIMIT_FSIZE, job["output"]),
        (resource.RLIMIT_NPROC, job["processes"]),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (value, value))
    resource.setrlimit(resource.RLIMIT_CPU, (job["seconds"], job["seconds"] + 1))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    sys.setrecursionlimit(50_000)
    sys.set_int_max_str_digits(0)


def run(job: dict[str, Any], test: str, scope: dict[str, Any]) -> tuple[str, str]:
    prints = job["mode"] == "stdin"
    proof = "" if prints else secrets.token_hex(8)
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as result:
        stdin.write(test.encode() if prints else b"")
        stdin.seek(0)
        if not (child := os.fork()):
            confine(job, stdin, result.fileno() if prints else os.open(os.devnull, os.O_WRONLY))
            try:
                attempt(job, test, scope, result, proof)
            except MemoryError:
                os._exit(OUT_OF_MEMORY)
            sys.exit(0)  # through the interpreter's own exit, which waits for threads and flushes output
        # CPU time is the limit, so that a busy machine fails nobody. This alarm is for programs that sleep.
        signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
        signal.alarm(4 * job["seconds"])
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        signal.alarm(0)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        result.seek(0)
        output = result.read().decode(errors="replace")
    if code in (OUT_OF_MEMORY, -signal.SIGKILL, -signal.SIGXCPU, -signal.SIGXFSZ):
        return "limit", ""
    return ("ok", output.removeprefix(proof)) if code == 0 and output.startswith(proof) else ("failed", "")


def main() -> None:
    job = json.load(sys.stdin)
    if job["user"]:
        os.setgroups([])
        os.setgid(job["user"])
        os.setuid(job["user"])
    sys.path.append(job["packages"])
    site.setquit()
    scope: dict[str, Any] = {}
    if job["mode"] != "asserts":
        exec(PRELUDE, scope)
    print("ready", flush=True)
    for test in job["tests"]:
        print(json.dumps(run(job, test, scope)), flush=True)


if __name__ == "__main__":
    main()
