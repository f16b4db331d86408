"""The whole pipeline on a tiny model, through the scripts and commands that users run."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from helpers import ROOT, read_lines

from markovtune.cli import main

BIN = Path(sys.executable).parent


def call(*words):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, cwd=ROOT, timeout=500)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_entry_scripts_teach_a_random_model_to_follow_the_format(tiny_llama, tmp_path):
    data, tuned, scores = tmp_path / "data", tmp_path / "tuned", tmp_path / "eval"
    task = ["--depths", "1", "2", "--limit", "4"]
    call(sys.executable, "data_gen/trajectories.py", "--task", "hops", *task, "--output_dir", data)
    call(
        *(BIN / "accelerate", "launch", "--num_processes", "1", "train/sft.py", "--model_name_or_path", tiny_llama),
        *("--dataset_name", data, "--format", "markov", "--output_dir", tuned, "--use_peft", "false"),
        *("--max_steps", "250", "--learning_rate", "1e-2", "--validation_fraction", "0", "--dtype", "float32"),
    )
    table = call(
        *(sys.executable, "eval/benchmarks.py", "--models", tiny_llama, tuned, "--tasks", "hops", "--split", "train"),
        *(*task, "--max_new_tokens", "60", "--dtype", "float32", "--output_dir", scores),
    )
    base, trained = json.loads((scores / "results.json").read_text())["rows"]
    assert (base["model"], base["method"], base["score"]) == (str(tiny_llama), "cot", 0)
    assert (trained["method"], trained["by_depth"], trained["calls"]) == ("markov", {"1": 1, "2": 1}, 1.5)
    assert "100.0%" in table and len(read_lines(scores / "traces.jsonl")) == 8
    assert (scores / "score_by_depth.png").read_bytes().startswith(b"\x89PNG")

    state = read_lines(data / "trajectories.jsonl")[1]["problem"]["question"]["state"]
    solved = call(
        BIN / "markovtune", "solve", state["question"], "--context", state["passages"][0]["text"], "--model", tuned
    )
    assert "State 1: " in solved and "Answer: " in solved


def test_quickstart_trains_both_arms_equally_and_resumes(tiny_llama, tmp_path, capsys):
    command = ["quickstart", "--model_name_or_path", str(tiny_llama), "--output_dir", str(tmp_path / "a b")]
    command += ["--max_train_tokens", "4000", "--problems_per_depth", "1"]
    main(command)
    first = capsys.readouterr()
    results = json.loads((tmp_path / "a b/results.json").read_text())
    assert [(row["method"], row["n"]) for row in results["rows"]] == [("cot", 4), ("markov", 4), ("cot", 4)]
    assert all(3300 < arm["training_tokens"] <= 4000 for arm in results["training"].values())
    assert "should take about" in first.err and "synthetic" in first.out
    suggested = shlex.split(first.out.splitlines()[-1])
    assert suggested[1] == "solve" and suggested[-1] == str(tmp_path / "a b/markov")
    main(command)
    assert json.loads((tmp_path / "a b/results.json").read_text()) == results
