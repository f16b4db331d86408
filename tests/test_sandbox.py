import socket
import sys

import pytest

from markovtune import UserError
from markovtune.records import Case, Gold, Tests
from markovtune.tasks.answers import extract
from markovtune.tasks.code import sandbox as box
from markovtune.tasks.grading import grade

pytestmark = pytest.mark.usefixtures("sandbox")


def prints(program, expected, given=""):
    return grade(program, Gold("code", tests=Tests(cases=(Case(given, expected),))))


def returns(program, check="assert f() == [3]"):
    return grade(program, Gold("code", tests=Tests((check,))))[0]


def refused(statement):
    return prints(f"import os, socket, time\ntry:\n    {statement}\nexcept OSError:\n    print('refused')", "refused")[
        0
    ]


def test_a_program_cannot_reach_files_secrets_or_our_own_server(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret")
    (tmp_path / "mine.txt").write_text("mine")
    assert refused(f"open({str(tmp_path / 'mine.txt')!r})") and refused(f"open({__file__!r})")
    assert refused("open(os.__file__, 'a')") and not refused("open('scratch.txt', 'w')")
    assert prints("import os\nprint('MY_TOKEN' in os.environ)", "False")[0]
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert refused(f"socket.create_connection({server.getsockname()!r}, 2)")


def test_the_number_of_processes_is_limited():
    assert refused("[os.fork() or (time.sleep(3), os._exit(0)) for _ in range(30)]")


@pytest.mark.parametrize(
    "program",
    ["while True: pass", "import time\ntime.sleep(99)", "x = bytearray(8 << 30)", "while True: print('x' * 10**6)"],
)
def test_time_memory_and_output_are_limited(program, monkeypatch):
    monkeypatch.setattr(box, "SECONDS", 1)
    assert prints(program, "1") == (0, True)


@pytest.mark.parametrize(
    "program",
    [
        "import os\ndef f(): os._exit(0)",
        "def f(): raise SystemExit",
        "from unittest.mock import ANY\ndef f(): return [ANY]",
        "class N(int):\n    __eq__ = lambda self, other: isinstance(other, int)\ndef f(): return [N()]",
    ],
)
def test_tricks_fail(program):
    assert returns(program) == 0


def test_honest_programs_pass():
    assert returns(
        "from collections import Counter\ndef f():\n    print('noise')\n    return Counter('a')",
        "assert f() == {'a': 1}",
    )
    assert returns("def f(): return [3]\nif __name__ == '__main__':\n    input()")
    assert prints("import numpy\nprint(numpy.array(input().split(), int).sum() / 2)\nexit()", "2.50", "2 3\n")[0]
    assert prints("import threading\nthreading.Thread(target=lambda: print(open(0).read())).start()", "é", "é")[0]
    assert prints("def f(n): return n and f(n - 1) + 1\nprint(f(20000), pow(2, 5, 7))", "20000 4")[0]


def test_large_numbers_are_compared_exactly():
    assert not prints("print(50000000000000001)", "50000000000000000")[0]


@pytest.mark.parametrize(
    "reply",
    [
        "```python\ndef f(): return [2]\n```\nOops:\n```py\ndef f(): return [3]\n```\n```\n[3]\n```",
        "```python\ndef g(): return 3\n```\nThen:\n```python\ndef f(): return [g()]\nprint(f(1))\n```",
        "```python\ndef f(): return [3]\n```\n```python\ndef test_f():\n    assert f()\n```\n```bash\npytest\n```",
        "1. The code:\n   ```python\n   def f():\n       return [3]\n   ```",
        "def f():\n    return [3]",
    ],
)
def test_the_program_is_found_among_the_blocks(reply):
    assert returns(extract("code", reply)) == 1


def test_without_bubblewrap_code_is_refused(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="apt install bubblewrap"):
        box.require_sandbox.__wrapped__()


def test_python_s_folder_may_be_a_link(tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(sys.base_prefix)
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path / "link"))
    monkeypatch.setattr(box, "_command", box._command.__wrapped__)
    job = {"program": "import decimal\nprint(decimal.Decimal(1))", "mode": "stdin", "setup": "", "tests": [""]}
    assert list(box.run(job)) == [("ok", "1\n")]
