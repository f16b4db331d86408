import shutil
import threading
import time
from collections import Counter

import pytest
import tiny
from helpers import read_lines, write_lines
from servers import StandIn, completion, error, free_port, llama_server, write_gguf

import markovtune
from markovtune import UserError
from markovtune.backends import endpoint


def solve(server, **settings):
    return markovtune.solve("What?", **{"model": server.model, "method": "cot"} | settings)


def in_turn(*replies):
    left = iter(replies)
    return lambda body: next(left)


def test_429_500_and_empty_replies_are_retried():
    replies = error(429), error(500), (200, {"choices": []}), completion(None, tokens=0), completion("Answer: 5")
    with StandIn(in_turn(*replies)) as server:
        trace = solve(server)
    assert (trace.answer, trace.calls[0].prompt_tokens, trace.calls[0].completion_tokens) == ("5", 11, 3)


def test_a_time_out_is_retried():
    def respond(body):
        time.sleep(3 if len(server.bodies) == 1 else 0)
        return completion(f"Answer: {len(server.bodies)}")

    with StandIn(respond) as server:
        assert solve(server, timeout=1).answer == "2"


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_separate_reasoning_is_kept_and_never_graded(field):
    with StandIn(lambda body: completion(None, "length", **{field: "Answer: 5"})) as server:
        trace = solve(server)
    assert (trace.answer, trace.calls[0].text) == (None, "<think>Answer: 5</think>")


def test_fields_that_a_reasoning_model_refuses_are_changed_and_reported(sums, tmp_path):
    def respond(body):
        refused = next((field for field in ("max_tokens", "temperature") if field in body), None)
        return error(400, param=refused) if refused else completion("Answer: 1")

    with StandIn(respond) as server:
        [row] = markovtune.evaluate(models=server.model, tasks=sums, output_dir=tmp_path / "out")["rows"]
    assert server.bodies[-1]["max_completion_tokens"] == 1024
    assert (row["n"], row["errors"]) == (20, 0) and "refused a temperature" in row["notes"][0]


@pytest.mark.parametrize(("owner", "top_k"), [("llamacpp", 0), ("vllm", -1), ("openai", None)])
def test_a_servers_own_top_k_is_turned_off(owner, top_k):
    with StandIn(lambda body: completion("1"), owner) as server:
        solve(server)
    assert server.bodies[0].get("top_k") == top_k


def test_calls_in_flight_are_bounded(sums, tmp_path):
    lock, flying = threading.Lock(), Counter()

    def respond(body):
        with lock:
            flying["now"] += 1
            flying["most"] = max(flying["most"], flying["now"])
        time.sleep(0.02)
        with lock:
            flying["now"] -= 1
        return completion("Answer: 1")

    with StandIn(respond) as server:
        markovtune.evaluate(models=server.model, tasks=sums, methods="cot_sc", concurrency=3, output_dir=tmp_path / "o")
    assert 1 < flying["most"] <= 3


def test_keys_go_only_where_they_belong(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    with StandIn(lambda body: error(401, "bad key for-this-server")) as server:
        with pytest.raises(UserError, match="MARKOVTUNE_API_KEY"):
            solve(server)
        monkeypatch.setenv("MARKOVTUNE_API_KEY", "for-this-server")
        with pytest.raises(UserError, match=r"bad key \[key\]"):
            solve(server)
        with pytest.raises(UserError, match="may hold no key"):
            solve(server, model=server.model.replace("//", "//me:key@"))
    assert server.keys == {"Bearer none", "Bearer for-this-server"}


@pytest.mark.parametrize("fault", ["absent", "hangs", "fails"])
def test_a_dead_server_ends_the_run_with_no_score(fault, sums, tmp_path, monkeypatch):
    monkeypatch.setattr(endpoint, "PROBE_SECONDS", 1)
    monkeypatch.setattr(endpoint, "QUIET_SECONDS", 0.3)

    def respond(body):
        server.hung = fault == "hangs"
        return error(500)

    with StandIn(respond) as server, pytest.raises(UserError, match="The server at"):
        model = f"m@http://127.0.0.1:{free_port()}/v1" if fault == "absent" else server.model
        markovtune.evaluate(models=model, tasks=sums, output_dir=tmp_path / "out")
    assert not (tmp_path / "out/results.json").exists()


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp's llama-server is not installed")
def test_llama_cpps_real_server(tmp_path):
    tokenizer = tiny.tokenizer()
    model = tiny.model("llama", vocab_size=len(tokenizer), hidden_size=128, head_dim=32, initializer_range=0.05)
    model.lm_head.weight.data[260:] = 0  # what is left to say is single bytes
    model.lm_head.weight.data[:5] = model.lm_head.weight.data[99:260] = 0  # and of those, printable ASCII
    model.lm_head.weight.data *= 8
    write_gguf(model, tokenizer, tmp_path / "tiny.gguf")
    model.save_pretrained(tmp_path / "tiny")
    tokenizer.save_pretrained(tmp_path / "tiny")
    long = {"input": "Who?", "context": "Passage 1:\n" + "Mary's boss is Paul. " * 900, "answers": ["Paul"]}
    with llama_server(tmp_path / "tiny.gguf", "--ctx-size", "1024", "--parallel", "2") as served:
        remote, local = (
            markovtune.solve("Who is Mary's boss?", model=name, method="cot", max_new_tokens=4, dtype="float32").calls
            for name in (served, tmp_path / "tiny")
        )
        assert remote == local
        task = f"longbench:{write_lines(tmp_path / 'long.jsonl', [long])}"
        settings = {"methods": "cot_sc", "max_new_tokens": 8, "output_dir": tmp_path / "out"}
        [row] = markovtune.evaluate(models=served, tasks=task, **settings)["rows"]
    calls = read_lines(tmp_path / "out/traces.jsonl")[0]["trace"]["calls"]
    assert (row["errors"], row["prompt_too_long"]) == (0, 1)
    assert len({call["text"] for call in calls}) == 5 and all(400 < call["prompt_tokens"] < 512 for call in calls)


def test_llama_cpp_gets_no_more_calls_at_once_than_it_has_slots(sums, tmp_path):
    in_flight, most = [], []

    def respond(body):
        in_flight.append(1)
        time.sleep(0.02)
        most.append(len(in_flight))
        in_flight.pop()
        return completion("Answer: 1")

    with StandIn(respond, owner="llamacpp") as server:
        markovtune.evaluate(models=[server.model], tasks=[sums], output_dir=tmp_path / "out")
    assert len(most) == 20 and max(most) <= 2


def test_a_server_that_is_loading_is_waited_for_and_still_gets_unfiltered_sampling(sums, tmp_path):
    with StandIn(lambda body: completion("Answer: 1"), owner="llamacpp") as server:
        server.loading = 3
        markovtune.evaluate(models=[server.model], tasks=[sums], limit=1, output_dir=tmp_path / "out")
    assert server.bodies[0]["top_k"] == 0
