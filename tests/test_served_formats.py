"""A tuned model behind a server gets the prompts that it was trained on."""

import json
from itertools import product
from typing import get_args

import pytest
from helpers import read_lines
from servers import StandIn, completion

import markovtune
from markovtune.backends.models import SERVED_FORMATS, find_model, served_format
from markovtune.cli import main
from markovtune.records import Form, Format, ServedFormat, Tuning


def answering(_):
    return completion("Answer: 3")


def test_the_flag_gives_the_prompt_of_training(hops_data, capsys):
    main(["export", str(hops_data), "--format", "markov"])
    trained = capsys.readouterr().out.splitlines()[0]
    state = read_lines(hops_data / "trajectories.jsonl")[0]["problem"]["question"]["state"]
    asked = {"context": state["passages"][0]["text"], "kind": "qa"}
    with StandIn(answering) as server:
        markovtune.solve(state["question"], model=server.model, format="markov", **asked)
        markovtune.solve(state["question"], model=server.model, **asked)
    tuned, untuned = (body["messages"] for body in server.bodies)
    assert tuned == json.loads(trained)["prompt"] and len(untuned) > len(tuned)


def test_each_endpoint_may_have_a_format_of_its_own(sums, tmp_path):
    with StandIn(answering) as server:
        settings = {"models": [server.model, f"{server.model}#direct"], "tasks": sums, "limit": 2}
        rows = markovtune.evaluate(**settings, output_dir=tmp_path / "own")["rows"]
        assert [row["method"] for row in rows] == ["cot", "direct"]
        for _ in range(2):  # the second resumes
            rows = markovtune.evaluate(**settings, format="markov", output_dir=tmp_path / "flag")["rows"]
            assert [(row["model"].partition("#")[2], row["method"]) for row in rows] == [
                ("markov",) * 2,
                ("direct",) * 2,
            ]
    assert find_model(f"{server.model}#direct").public_name == "stand-in"


def test_every_tuning_has_a_name_that_gives_its_prompts():
    assert set(get_args(ServedFormat)) == set(SERVED_FORMATS)
    tunings = [Tuning(format, form) for format, form in product(get_args(Format), get_args(Form))]
    for tuning in (*tunings, Tuning("markov", "rewrite", few_shot=True)):
        served = SERVED_FORMATS[served_format(tuning)]
        assert (served.format, served.few_shot) == (tuning.format, tuning.few_shot)
        assert served.contraction == tuning.contraction or tuning.format != "aot"


def test_a_format_is_refused_if_it_is_unknown_or_the_model_is_no_endpoint():
    with StandIn(answering) as server, pytest.raises(markovtune.UserError, match="Did you mean 'markov'"):
        markovtune.solve("What?", model=f"{server.model}#markof")
    with pytest.raises(markovtune.UserError, match="is for endpoints"):
        markovtune.solve("What?", model="./tuned", format="markov")
