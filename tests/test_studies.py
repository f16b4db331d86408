import json
import re
import subprocess
import sys
from collections import Counter

import pytest
from helpers import ROOT, read_lines
from servers import StandIn

import markovtune
from markovtune import UserError
from markovtune.backends.checkpoints import find_checkpoint
from markovtune.backends.weights import load_chat
from markovtune.config.base import RECIPES

REFERENCE = {  # at n = 4, 8, 16, 32 and 64
    (0.9, "same", "direct"): [0.563, 0.727, 0.866, 0.954, 0.992],
    (0.9, "diff", "direct"): [0.563, 0.727, 0.866, 0.954, 0.992],
    (0.9, "same", "cot"): [0.689, 0.888, 0.980, 0.999, 1.000],
    (0.9, "diff", "cot"): [0.530, 0.720, 0.886, 0.978, 0.999],
    (0.8, "same", "direct"): [0.461, 0.582, 0.695, 0.792, 0.880],
    (0.8, "diff", "direct"): [0.461, 0.582, 0.695, 0.792, 0.880],
    (0.8, "same", "cot"): [0.566, 0.752, 0.896, 0.979, 0.999],
    (0.8, "diff", "cot"): [0.442, 0.591, 0.753, 0.894, 0.977],
}


def curves(results, model=None):
    found = {}
    for row in results["rows"]:
        if model in (None, row["model"]):
            found.setdefault((row["p"], row["condition"], row["style"]), {})[row["n"]] = row["accuracy"]
    return found


@pytest.mark.parametrize(("name", "count"), [("alignment", 8), ("noise", 4)])
def test_the_counter_has_the_reference_values_and_needs_no_torch(tmp_path, name, count):
    command = [sys.executable, "-X", "importtime", "eval/studies.py", name, "--models", "counter"]
    done = subprocess.run([*command, "--output_dir", tmp_path], capture_output=True, text=True, cwd=ROOT, check=True)
    assert "numpy" in done.stderr and not re.search(r"\| +torch", done.stderr)
    results = json.loads((tmp_path / "results.json").read_text())
    found = curves(results)
    assert len(found) == count
    for key, curve in found.items():
        assert [curve[n] for n in (4, 8, 16, 32, 64)] == pytest.approx(REFERENCE[key], abs=0.015)
    at_90 = {row["p"]: row for row in results["delta_n"] if (row["condition"], row["target"]) == ("same", 0.9)}
    assert at_90[0.9]["ci95"][0] < at_90[0.9]["delta_n"] < at_90[0.9]["ci95"][1] < 0
    assert at_90[0.8]["delta_n"] is None and at_90[0.8]["bounds"][1] < -40  # direct never reaches 90%
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_aligned_sample_size_falls_as_one_over_T_and_the_misaligned_one_grows(tmp_path):
    same, diff = markovtune.study("horizon", models=["counter"], prompts=300, output_dir=tmp_path)["laws"]
    assert same["slope"] == pytest.approx(-1, abs=0.1)
    assert diff["per_ln_T"] > 0 and diff["r_squared_ln_T"] > 0.9


def reader(body):
    """Answers from the prompt's text alone, so a wrong rendering or a wrong gold answer loses it points."""
    *shown, query = body["prompt"].split("\n")
    if query == "A:":
        city, by, state, state_by = re.findall(r"(\d+\w\w) largest \w+ by (\w+).* (\d+\w\w) .* by (\w+)", shown[-1])[0]
        assert shown.count(shown[-1]) == 1, "a demonstration gives the answer away"

        def ranked(title, rank):
            return re.search(rf"{title}:.*? {rank} (.*?)(?:, |\.$)", body["prompt"], re.MULTILINE)[1]

        state = ranked(f"states by {state_by}", state)
        text = " Answer: " + ranked(f"in {state} by {by}", city)
    elif "mod" in query:
        *terms, modulus = map(int, re.findall(r"\d+", query))
        text = " " + "__, " * shown[0].count(",") + str(sum(terms) % modulus)
    else:
        moves = Counter((int(line[-1]) - int(line[0])) % 7 for line in shown)
        text = shown[0][len(query) : -1] + str((int(query[0]) + moves.most_common(1)[0][0]) % 7)
    usage = {"prompt_tokens": len(body["prompt"]), "completion_tokens": 1, "total_tokens": 0}
    return 200, {"choices": [{"index": 0, "finish_reason": "stop", "text": text}], "usage": usage}


@pytest.mark.parametrize(
    ("name", "settings"), [("alignment", {"k": 7, "p": [0.99], "n": [5, 9]}), ("modular", {}), ("cities", {"k": 10})]
)
def test_a_model_that_reads_the_prompts_rightly_scores_in_full_and_is_not_asked_twice(tmp_path, name, settings):
    with StandIn(reader) as server:
        settings = {"n": [2, 30]} | settings | {"styles": ["cot", "direct", "filler"], "prompts": 4, "queries": 2}
        results = markovtune.study(name, models=[server.model], output_dir=tmp_path, **settings)
        assert [row["accuracy"] for row in results["rows"]] == [1] * 12
        asked = len(server.bodies)
        (tmp_path / "results.json").unlink()
        assert markovtune.study(name, models=[server.model], output_dir=tmp_path, **settings) == results
        assert len(server.bodies) == asked and len(read_lines(tmp_path / "replies.jsonl")) == 96
    if name != "cities":
        tokens = {(row["condition"], row["style"], row["n"]): row["prompt_tokens"] for row in results["rows"]}
        assert all(size == tokens[condition, "cot", n] for (condition, s, n), size in tokens.items() if s == "filler")


def test_a_model_from_scratch_learns_from_demos_and_the_study_asks_what_it_was_trained_on(tmp_path):
    common = {"k": 4, "p": [1.0], "n": [1], "conditions": ["same"], "styles": ["cot"]}
    markovtune.demos(**common, limit=1500, output_dir=tmp_path / "demos")
    settings = {"pack_length": 256, "per_device_train_batch_size": 1, "max_steps": 250, "dtype": "float32"}
    markovtune.sft(
        model_name_or_path="tiny-llama", dataset_name=tmp_path / "demos", output_dir=tmp_path / "m", **settings
    )
    assert find_checkpoint(str(tmp_path / "m")).tuning is None
    assert len(load_chat(find_checkpoint(str(tmp_path / "m"))).prompts(["3A4B6\n"])[0]) == 7
    models = [str(tmp_path / "m"), "bayes", "counter"]
    results = markovtune.study("alignment", models=models, **common, prompts=30, output_dir=tmp_path / "study")
    tuned, ceiling, counted = (row["accuracy"] for row in results["rows"])
    assert counted < 0.7 < 0.95 < tuned <= ceiling == 1
    assert (tmp_path / "study/alignment_models.png").exists()


def test_random_weights_follow_the_seed_and_cannot_be_evaluated(hops_data, tmp_path):
    def weights(name, seed):
        settings = {"dataset_name": hops_data, "max_steps": 1, "validation_fraction": 0, "seed": seed}
        markovtune.sft(model_name_or_path=RECIPES / "tiny-llama.json", output_dir=tmp_path / name, **settings)
        return (tmp_path / name / "model.safetensors").read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)
    with pytest.raises(UserError, match="no weights"):
        markovtune.solve("Why?", model="tiny-llama")


@pytest.mark.parametrize("task", ["stochastic", "modular", "cities"])
def test_demos_are_prompt_completion_rows_of_every_listed_kind(tmp_path, task):
    results = markovtune.demos(task=task, n=[2, 3], queries=2, p=[0.9], limit=32, output_dir=tmp_path)
    rows = read_lines(tmp_path / "demos.jsonl")
    assert list(results["by_kind"].values()) == [8] * 4 and len(rows) == 32
    assert all(row["completion"].count("\n") == 1 and row["completion"].endswith("\n") for row in rows)
    assert rows[2]["prompt"].startswith(rows[0]["prompt"].rpartition("\nQ:" if task == "cities" else "\n")[0])


def test_the_cities_that_a_study_asks_about_are_in_no_training_prompt(tmp_path):
    def questions(split, lines):
        markovtune.demos(task="cities", split=split, styles=["direct"], limit=2000, output_dir=tmp_path / split)
        rows = read_lines(tmp_path / split / "demos.jsonl")
        return {line for row in rows for line in re.findall("Q: .*", row["prompt"])[lines]}

    trained, tested = questions("train", slice(None)), questions("test", slice(-1, None))
    assert (len(trained), len(tested)) == (80, 20) and not trained & tested


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"name": "cities"}, "language models only"), ({"p": [0.6]}, "Assumption 4.3"), ({"k": 3}, "4 or more")],
)
def test_a_study_that_would_mean_nothing_is_refused(tmp_path, settings, cause):
    with pytest.raises(UserError, match=cause):
        markovtune.study(**{"name": "alignment"} | settings, models=["counter"], output_dir=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["alignment", "noise", "modular"])
def test_the_papers_recipes_run(tmp_path, name):
    results = markovtune.study(config=f"study-{name}", models=["counter", "bayes"], prompts=20, output_dir=tmp_path)
    assert {row["n"] for row in results["rows"]} == set(range(8, 61, 4)) and results["rows"][-1]["accuracy"] > 0.8
