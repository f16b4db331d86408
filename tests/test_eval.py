import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
from helpers import ROOT, read_lines, write_lines
from servers import StandIn, completion, error, free_port

import markovtune
from markovtune import UserError
from markovtune.cli import main
from markovtune.methods import prompts
from markovtune.methods.catalog import METHODS


def asked(body):
    return int(re.findall(r"Say (\d+)", body["messages"][-1]["content"])[0])


def echo(body):
    return completion(f"Answer: {asked(body)}")


def keys(folder):
    return sorted((row["method"], row["problem"]["id"], row["repeat"]) for row in read_lines(folder / "traces.jsonl"))


def test_scores_costs_and_paired_differences(sums, tmp_path):
    def respond(body):
        right = asked(body) < (15 if prompts.COT in body["messages"][0]["content"] else 10)
        return echo(body) if right else completion("No idea.")

    with StandIn(respond) as server:
        results = markovtune.evaluate(
            models=server.model, tasks=sums, methods="direct cot", output_dir=tmp_path / "out"
        )
    direct, cot = results["rows"]
    assert (direct["score"], direct["no_answer"], direct["errors"], cot["score"]) == (0.5, 10, 0, 0.75)
    assert (cot["model"], cot["calls"], cot["prompt_tokens"], cot["completion_tokens"]) == (server.model, 1, 11, 3)
    assert cot["longest_context"] == 14
    [pair] = results["differences"]
    assert pair["difference"] == 0.25 and pair["ci95"][0] > 0  # though the two scores' own intervals overlap
    assert direct["ci95"][1] > cot["ci95"][0] and (pair["fixed"], pair["broken"]) == (5, 0)


def test_a_failure_is_no_score_and_is_retried_without_paying_again(sums, tmp_path, capsys):
    with StandIn(lambda body: error(500) if asked(body) == 7 else echo(body)) as server:
        command = ["eval", "--models", server.model, "--tasks", str(sums), "--output_dir", str(tmp_path / "out")]
        with pytest.raises(SystemExit):
            main(command)
        [row] = json.loads((tmp_path / "out/results.json").read_text())["rows"]
        assert (row["n"], row["errors"], row["score"]) == (19, 1, 1) and "sums/7" in capsys.readouterr().err
        server.respond, server.bodies = echo, []
        main(command)
    [row] = json.loads((tmp_path / "out/results.json").read_text())["rows"]
    assert (row["n"], row["errors"], len(server.bodies)) == (20, 0, 1)


def test_a_run_killed_again_and_again_scores_each_problem_once(sums, tmp_path):
    rng, folder = random.Random(0), tmp_path / "out"

    def respond(body):
        if len(server.bodies) == doomed_at:
            process.kill()
        return echo(body)

    with StandIn(respond) as server:
        command = [sys.executable, "-m", "markovtune", "eval", "--models", server.model, "--tasks", sums]
        command += ["--methods", "cot_sc", "--repeats", "2", "--concurrency", "4", "--output_dir", folder]
        for last in (False, False, False, True):
            doomed_at = None if last else len(server.bodies) + rng.randint(20, 50)
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            assert (process.wait(120) == 0) == last
            if not last:
                with (folder / "traces.jsonl").open("a") as traces:
                    traces.write('{"model": "half a li')
    assert keys(folder) == sorted(("cot_sc", f"sums/{n}", repeat) for n in range(20) for repeat in range(2))
    assert len({body["seed"] for body in server.bodies}) == 200 and len(server.bodies) <= 200 + 3 * 2 * 4


def test_two_ranks_share_the_work_and_match_one_process(sums, tmp_path):
    with StandIn(lambda body: completion(f"Answer: {body['seed'] % 2 * asked(body)}")) as server:
        flags = ["--models", server.model, "--tasks", str(sums), "--repeats", "3"]
        launch = [Path(sys.executable).with_name("accelerate"), "launch", "--multi_gpu", "--num_processes", "2"]
        launch += ["--main_process_port", str(free_port()), ROOT / "eval/benchmarks.py"]
        done = subprocess.run(
            [*launch, *flags, "--output_dir", tmp_path / "two"], capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        assert len(server.bodies) == 60 and len(list((tmp_path / "two/cache").glob("*.sqlite"))) == 2
        main(["eval", *flags, "--output_dir", str(tmp_path / "one")])
    one, two = (json.loads((tmp_path / name / "results.json").read_text()) for name in ("one", "two"))
    assert one == two and keys(tmp_path / "one") == keys(tmp_path / "two") and done.stdout.count("95% interval") == 1
    assert one["rows"][0]["score"] == pytest.approx(one["rows"][0]["pass_at"]["1"])
    assert one["rows"][0]["pass_at"]["3"] > one["rows"][0]["score"]


def test_the_cache_follows_the_weights_not_their_path(sums, tmp_path, monkeypatch):
    from markovtune.backends.local import LocalBackend

    calls, complete = [], LocalBackend.complete
    monkeypatch.setattr(LocalBackend, "complete", lambda self, request: calls.append(1) or complete(self, request))

    def paid(model, name, **settings):
        calls.clear()
        common = {"tasks": sums, "limit": 2, "max_new_tokens": 3, "cache_dir": tmp_path / "cache"}
        markovtune.evaluate(models=model, output_dir=tmp_path / name, **common | settings)
        return len(calls)

    model = tiny.save("llama", tmp_path / "model")
    assert paid(model, "first") == 2
    assert paid(shutil.copytree(model, tmp_path / "copy"), "moved") == 0
    assert paid(model, "longer", max_new_tokens=4) == 2
    tiny.save("llama", model, initializer_range=0.1)
    assert paid(model, "retrained") == 2
    with pytest.raises(UserError, match="contents of model"):
        paid(model, "first")


def test_the_papers_analyses(tmp_path):
    # Wrong at first, put right by one transition, and spoilt by a second that the judge turns down.
    dag = "Q1: a => 1\nQ2 (needs Q1): b => 2"
    replies = iter(
        [
            *("Answer: 4", f"{dag}\nQ3 (needs Q2): c => 4", "Question: Two words?", "Answer: 5", "Best: 3"),
            *(f"{dag}\nAnswer: 5", "Question: Now far more words?", "Answer: 6", "Best: 1"),
        ]
    )
    task = write_lines(tmp_path / "one.jsonl", [{"question": "Just three words?", "answer": 5}])
    with StandIn(lambda body: completion(next(replies))) as server:
        [row] = markovtune.evaluate(models=server.model, tasks=task, methods="aot", output_dir=tmp_path / "out")["rows"]
    assert [(at["score"], at["tokens"]) for at in row["by_chain_length"]] == [(0, 14), (1, 70), (1, 126)]
    assert [(at["words"], at["tokens"]) for at in row["by_state"]] == [(3, 3), (2, 3), (4, 3)]
    rates = {name: (found["rate"], found["n"]) for name, found in row["rates"].items()}
    assert rates == {"dag_parsed": (1, 2), "equivalent": (0, 1), "fewer_sub_questions": (1, 1), "shorter": (0.5, 2)}
    assert len(list((tmp_path / "out").glob("*.png"))) == 4


def test_aflow_searches_on_other_problems_and_freezes_the_best_workflow(sums, tmp_path):
    train = write_lines(tmp_path / "train.jsonl", [{"question": f"Say {n}.", "answer": n} for n in range(15, 25)])
    proposals = iter(["nonsense", "1. generate: Guess.", "1. generate\n2. review(1): Be CAREFUL.\n3. revise(2)"])

    def respond(body):
        prompt = body["messages"][-1]["content"]
        if prompts.IMPROVE_WORKFLOW in prompt:
            assert min(map(int, re.findall(r"Say (\d+)", prompt))) >= 20
            return completion(next(proposals))
        return (
            echo(body)
            if "Review:\nfound it" in prompt
            else completion("found it" if "CAREFUL" in prompt else "Answer: -1")
        )

    settings = {"tasks": sums, "methods": "aflow", "aflow_rounds": 3, "output_dir": tmp_path / "out"}
    with StandIn(respond) as server:
        with pytest.raises(UserError, match="would search on the problems"):
            markovtune.evaluate(models=server.model, aflow_tasks=sums, **settings)
        [row] = markovtune.evaluate(models=server.model, aflow_tasks=train, **settings)["rows"]
    assert (row["score"], row["calls"]) == (1, 3) and "CAREFUL" in row["search"]["workflow"]
    assert [tried["score"] for tried in row["search"]["tried"]] == [0, 0, 1]
    assert (row["search"]["problems"], row["search"]["calls"], row["search"]["unusable_proposals"]) == (5, 28, 1)


@pytest.mark.parametrize("name", ["math", "hops"])
def test_aflow_does_not_take_an_own_file_for_the_task_of_its_name(name, sums, tmp_path):
    own = sums.rename(tmp_path / f"{name}.jsonl")
    with pytest.raises(UserError, match="Name them with --aflow_tasks"):
        markovtune.evaluate(models="unused", tasks=own, methods="aflow", output_dir=tmp_path / "out")


BENCHMARK_FILES = {
    "gsm8k": "gsm8k/t*",
    "math": "math/*",
    "aime": "aime/*",
    "mbpp": "mbpp/*",
    "livecodebench": "livecodebench/*",
    "longbench": "longbench/*",
    "hotpotqa": "hotpotqa/*",
    "2wikimultihopqa": "2wikimultihopqa/*",
    "musique": "musique/*",
    "bbh": "bbh/*",
    "mmlu": "mmlu/*",
}


@pytest.mark.parametrize("name", BENCHMARK_FILES)
def test_every_method_runs_on_every_benchmark_file(name, shared_data, sandbox, sums, tmp_path):
    def respond(body):
        first, last = body["messages"][0]["content"], body["messages"][-1]["content"]
        if prompts.IMPROVE_WORKFLOW in first:
            return completion(
                "1. generate\n2. generate: Again.\n3. ensemble(1, 2)\n4. test(3)\n5. review(4)\n6. revise(5)"
            )
        if (
            prompts.CONTRACT in first
            or prompts.SIMPLIFY in first
            or (prompts.MARKOV_UNTUNED in first and "Less?" not in last)
        ):
            return completion("Q1: a => 1\nQuestion: Less?")
        end = "```python\ndef f(): pass\n```\nBest: 1\nScore: 7\nVerdict: wrong\nAnswer: 1 (A)"
        return completion(f"Q1: a => 1\nQ2 (needs Q1): b => 1\n{end}")

    tasks = [f"{name}:{path}" for path in sorted(shared_data.glob(BENCHMARK_FILES[name]))]
    methods = [*METHODS, "aflow", "aot+fot", "aot+tot+reflection", "markov+cot_sc"]
    small = {"limit": 1, "trees": 2, "samples": 2, "tree_breadth": 1, "aflow_rounds": 1, "aflow_problems": 1}
    with StandIn(respond) as server:
        results = markovtune.evaluate(
            models=server.model,
            tasks=tasks,
            methods=methods,
            aflow_tasks=[sums] * len(tasks),
            output_dir=tmp_path / "o",
            **small,
        )
    assert len(results["rows"]) == len(tasks) * len(methods) > 0
    assert {(row["n"], row["errors"], row["no_answer"]) for row in results["rows"]} == {(1, 0, 0)}
