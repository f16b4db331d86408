"""Both trainers, when something goes wrong in the middle of a run."""

import os
import signal
import subprocess
import sys

import pytest
import torch
from helpers import RL, flags, read_lines
from safetensors.torch import load_file

import markovtune
from markovtune import UserError
from markovtune.runs import read_results
from markovtune.train.guarded import Guarded

# Kills its own process in the third step's backward pass, or as it writes the second checkpoint's optimiser.
KILLER = """
import os, sys, torch
from accelerate import Accelerator
from markovtune.cli import main
from markovtune.train.guarded import Guarded

def dying(function, when):
    def call(*args, **kwargs):
        if when(*args):
            os.kill(os.getpid(), 9)
        return function(*args, **kwargs)
    return call

saved = lambda: os.path.exists(sys.argv[-1] + "/checkpoint-2/trainer_state.json")
if sys.argv[1] == "step":
    Accelerator.backward = dying(Accelerator.backward, lambda *_: saved())
else:
    torch.save = dying(torch.save, lambda _, path: "checkpoint-4/optimizer" in str(path))
main(sys.argv[2:])
"""


@pytest.fixture(params=["sft", "rl"])
def run(request, half_taught, hops_data):
    own = RL if request.param == "rl" else {"dataset_name": hops_data, "dtype": "float32", "lora_dropout": 0.1}
    settings = own | {"model_name_or_path": half_taught, "max_steps": 5, "save_steps": 2, "logging_steps": 1}
    settings |= {"learning_rate": 1e-3, "use_cpu": True}

    def run(folder):
        getattr(markovtune, request.param)(**settings, output_dir=folder)
        return load_file(folder / "adapter_model.safetensors")

    run.words = [request.param, *flags(settings)]
    return run


def steps(folder):
    return [row["step"] for row in read_lines(folder / "metrics.jsonl") if "loss" in row]


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["step", "save"])
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(run, tmp_path, moment):
    command = [sys.executable, "-c", KILLER, moment, *run.words, "--output_dir", str(tmp_path / "killed")]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert (tmp_path / "killed/checkpoint-4").exists() == (moment == "save")
    torch.testing.assert_close(run(tmp_path / "killed"), run(tmp_path / "whole"), rtol=0, atol=0)
    assert steps(tmp_path / "killed") == [1, 2, 3, 4, 5]
    if run.words[0] == "rl":
        assert (tmp_path / "killed/traces.jsonl").read_text() == (tmp_path / "whole/traces.jsonl").read_text()
    killed, whole = (read_results(tmp_path / name)["training_tokens"] for name in ("killed", "whole"))
    assert killed == whole > 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")  # noqa: PTH110
def test_a_full_disk_stops_the_run_and_leaves_the_last_checkpoint(run, tmp_path, monkeypatch):
    save = torch.save
    with monkeypatch.context() as patch, pytest.raises(UserError, match="disk full"):
        patch.setattr(
            torch, "save", lambda what, path: save(what, "/dev/full" if "checkpoint-4" in str(path) else path)
        )
        run(tmp_path / "full")
    assert [path.name for path in (tmp_path / "full").glob("checkpoint-*")] == ["checkpoint-2"]
    torch.testing.assert_close(run(tmp_path / "full"), run(tmp_path / "whole"), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("loss", "loss is nan at step 4"), ("gradient", "norm is nan at step 4"), ("memory", "--pack_length")],
)
def test_a_fault_in_a_step_is_named_and_is_in_no_checkpoint(run, tmp_path, monkeypatch, fault, message):
    def spoil(trainer, module, inputs, output):
        if trainer.state.global_step == 3 and torch.is_grad_enabled():
            if fault == "memory":
                torch.empty(1 << 60, dtype=torch.uint8)
            output.register_hook(lambda gradient: gradient * torch.nan)
            return output * torch.nan if fault == "loss" else output
        return output

    def train(trainer, train=Guarded.train, **settings):
        trainer.model.get_output_embeddings().register_forward_hook(lambda *given: spoil(trainer, *given))
        return train(trainer, **settings)

    monkeypatch.setattr(Guarded, "train", train)
    with pytest.raises(UserError, match=message):
        run(tmp_path)
    [checkpoint] = tmp_path.glob("checkpoint-*")
    assert all(weight.isfinite().all() for weight in load_file(checkpoint / "adapter_model.safetensors").values())
    assert not (tmp_path / "results.json").exists()
