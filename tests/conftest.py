import os
import re

os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", COLUMNS="200"
)

import pytest
from helpers import HOSTILE, SHARED_DATA, write_lines
from hypothesis import settings

import markovtune
from markovtune.tasks.code.sandbox import require_sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the benchmark records in ../shared/data are missing")
    return SHARED_DATA


@pytest.fixture(scope="session")
def hops_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hops")
    markovtune.generate(task="hops", limit=40, output_dir=folder)
    return folder


@pytest.fixture(scope="session")
def tiny_llama(tmp_path_factory):
    import tiny

    return tiny.save("llama", tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="session")
def sandbox():
    try:
        require_sandbox()
    except markovtune.UserError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture
def sums(tmp_path):
    """Twenty problems whose answer is the number in the question."""
    return write_lines(tmp_path / "sums.jsonl", [{"question": f"Say {n}.", "answer": n} for n in range(20)])


@pytest.fixture(scope="session")
def half_taught(tiny_llama, tmp_path_factory):
    """A model that has nearly learnt eight problems, so its chains differ in length and only some are right."""
    folder = tmp_path_factory.mktemp("half")
    markovtune.generate(task="hops", limit=8, output_dir=folder / "data")
    settings = {
        "use_peft": False,
        "max_steps": 75,
        "learning_rate": 1e-2,
        "validation_fraction": 0,
        "dtype": "float32",
    }
    markovtune.sft(model_name_or_path=tiny_llama, dataset_name=folder / "data", output_dir=folder / "model", **settings)
    return folder / "model"


@pytest.fixture(scope="session")
def compared(tmp_path_factory):
    """Evaluations of two scripted servers, in runs of their own, on 120 problems whose text is full of markup.

    `base` is right on the even problems. `tuned` makes a chain, and is right unless the number divides by 3.
    """
    from servers import StandIn, completion

    def respond(body):
        asked = body["messages"][-1]["content"]
        number = int(re.search(r"Say (\d+)", asked)[1])
        if body["model"] == "base":
            return completion(f"{HOSTILE}\nAnswer: {number if number % 2 == 0 else -1}")
        if "softly" in asked:
            return completion(f"Answer: {number if number % 3 else -1}")
        dag = f"Q1: How? => softly\nQ2: Why? => {HOSTILE}\nQ3 (needs Q1, Q2): What then?"
        return completion(f"{dag}\nReplace: loudly => softly")

    folder = tmp_path_factory.mktemp("private-place")
    rows = [{"question": f"Say {n} loudly now. {HOSTILE}", "answer": n} for n in range(120)]
    task = write_lines(folder / "=sums<b>.jsonl", rows)
    with StandIn(respond) as server:
        for name, format in (("base", "cot"), ("tuned", "markov")):
            model = server.model.replace("stand-in", name)
            markovtune.evaluate(models=[model], tasks=[task], format=format, seed=len(name), output_dir=folder / name)
    return folder
