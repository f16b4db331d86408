"""Both entry scripts on two real ranks, under each shipped launch config, and the scripts that launch them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import DESCENT, RL, ROOT, flags, read_lines
from peft import AutoPeftModelForCausalLM
from safetensors.torch import load_file
from servers import free_port

import markovtune
from markovtune.cli import main
from markovtune.config.base import RECIPES

BIN = Path(sys.executable).parent
WRAPPERS = {"ddp": ("DistributedDataParallel", None), "zero2": ("DeepSpeedEngine", 2), "zero3": ("DeepSpeedEngine", 3)}
IDS = [[0, 17, 230, 41, 99, 310]]

# The entry script, which on every rank also records the logits of the model in memory as training ends.
WITNESS = f"""
import runpy, sys, torch
from markovtune.train.guarded import Guarded

def closing(trainer, closing=Guarded.closing_results):
    with torch.no_grad():
        logits = trainer.model_wrapped(input_ids=torch.tensor({IDS})).logits
    torch.save(logits, f"{{trainer.args.output_dir}}/logits-{{trainer.args.process_index}}.pt")
    return closing(trainer)

Guarded.closing_results = closing
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.mark.slow
@pytest.mark.parametrize("launch", WRAPPERS)
@pytest.mark.parametrize("command", ["sft", "rl"])
def test_two_ranks_make_one_process_s_update_and_save_what_they_trained(
    half_taught, hops_data, tmp_path, command, launch
):
    # An adapter to start from, so that every run has the same first weights and all of them get a gradient.
    start = {"model_name_or_path": half_taught, "dataset_name": half_taught.parent / "data", "dtype": "float32"}
    markovtune.sft(**start, max_steps=2, warmup_steps=0, learning_rate=1e-3, output_dir=tmp_path / "start")
    own = RL | {"pack_length": 400} if command == "rl" else {"dataset_name": hops_data, "validation_fraction": 0.2}
    settings = own | DESCENT | {"model_name_or_path": tmp_path / "start", "dtype": "float32", "use_cpu": True}
    settings |= {"max_steps": 2, "learning_rate": 0.3, "gradient_accumulation_steps": 2, "eval_problems": 3}
    settings |= {"max_completion_length": 48, "max_transitions": 6}
    size = 6 if command == "rl" else 2  # for RL, three groups on each rank

    one = getattr(markovtune, command)(
        **settings | {"per_device_train_batch_size": 2 * size}, output_dir=tmp_path / "one"
    )
    (tmp_path / "witness.py").write_text(WITNESS)
    words = [
        "--config_file",
        RECIPES / f"accelerate/{launch}.yaml",
        "--num_processes",
        2,
        "--main_process_port",
        free_port(),
    ]
    words += [tmp_path / "witness.py", ROOT / f"train/{command}.py"]
    words += flags(settings | {"per_device_train_batch_size": size, "output_dir": tmp_path / "two"})
    done = subprocess.run(
        [BIN / "accelerate", "launch", *map(str, words)],
        env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr[-6000:]

    two = json.loads((tmp_path / "two/results.json").read_text())
    assert (two["ranks"], two["wrapper"], two["zero_stage"], two["task_scores"]) == (
        2,
        *WRAPPERS[launch],
        one["task_scores"],
    )
    assert two.get("validation_loss", 0) == pytest.approx(one.get("validation_loss", 0), rel=1e-4)
    start, *ends = (load_file(tmp_path / name / "adapter_model.safetensors") for name in ("start", "one", "two"))
    updates = [{name: end[name] - start[name] for name in start} for end in ends]
    assert max(update.abs().max() for update in updates[0].values()) > 1e-3
    torch.testing.assert_close(*updates, rtol=1e-2, atol=1e-5)
    reloaded = AutoPeftModelForCausalLM.from_pretrained(tmp_path / "two")(input_ids=torch.tensor(IDS)).logits
    for rank in range(2):
        torch.testing.assert_close(reloaded, torch.load(tmp_path / f"two/logits-{rank}.pt"), rtol=1e-4, atol=1e-4)
    if command == "rl":
        assert len({len(row["trace"]["calls"]) for row in read_lines(tmp_path / "two/traces.jsonl")}) > 1


@pytest.mark.slow
def test_a_pipeline_runs_its_stages_and_then_skips_them(half_taught, tmp_path, capfd):
    command = ["pipeline", "--model_name_or_path", str(half_taught), "--output_dir", str(tmp_path / "a b")]
    command += ["--generate=--task hops --limit 8", "--sft=--max_steps 1", f"--rl={' '.join(flags(RL))}"]
    command += ["--eval=--tasks hops --limit 2 --max_new_tokens 8"]
    main(command)
    rows = json.loads((tmp_path / "a b/eval/results.json").read_text())["rows"]
    assert [Path(row["model"]).name for row in rows] == ["model", "sft", "rl"]
    capfd.readouterr()
    main(command)
    assert capfd.readouterr().err.count("is finished") == 4
    with pytest.raises(SystemExit):
        main([*command, "--sft=--max_steps 2"])
    assert "max_steps: 1 then, 2 now" in capfd.readouterr().err


@pytest.mark.parametrize("recipe", sorted(path.stem for path in RECIPES.glob("pipeline-*.yaml")))
def test_every_stage_of_a_shipped_pipeline_has_valid_flags(recipe, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "call", lambda words: started.append(words[words.index("markovtune") + 1]))
    main(["pipeline", "--config", recipe, "--output_dir", str(tmp_path)])
    assert started == ["generate", "sft", "rl", "eval"]


def script(name, words, folder, **variables):
    """The arguments with which a launch script starts its program, with stand-ins for Slurm and the programs."""
    stand_ins = {
        "accelerate": 'printf "%s\\n" "$@"',
        "scontrol": "echo node1; echo node2",
        "srun": 'shift; SLURM_NODEID=1 "$@"',
    }
    for program, body in (stand_ins | {"vllm": stand_ins["accelerate"]}).items():
        (folder / program).write_text(f"#!/bin/sh\n{body}\n")
        (folder / program).chmod(0o755)
    env = {"PATH": f"{folder}:{os.environ['PATH']}", **variables}
    return subprocess.check_output([ROOT / "launch" / name, *words], env=env, text=True, cwd=ROOT).splitlines()


@pytest.mark.parametrize("name", ["node.sh", "slurm.sbatch"])
def test_accelerate_understands_a_launch_script_and_flags_pass_unchanged(name, tmp_path):
    from accelerate.commands.launch import launch_command_parser

    slurm = {
        "SLURM_JOB_NODELIST": "node[1-2]",
        "SLURM_JOB_NUM_NODES": "2",
        "SLURM_GPUS_ON_NODE": "8",
        "SLURM_JOB_ID": "7",
    }
    _, *words = script(name, ["zero3", "sft", "--run_name", "a $b; c"], tmp_path, **slurm)
    args = launch_command_parser().parse_args(words)
    assert (ROOT / args.config_file).samefile(RECIPES / "accelerate/zero3.yaml") and args.module
    assert [args.training_script, *args.training_script_args] == ["markovtune", "sft", "--run_name", "a $b; c"]
    if name != "node.sh":
        assert (args.machine_rank, args.num_processes, args.main_process_ip) == (1, 16, "node1")


def test_the_server_script_lists_adapters_and_stays_on_loopback(tmp_path):
    words = " ".join(script("vllm.sh", ["base", "a=runs/a", "b=runs/b", "--", "--seed", "1"], tmp_path))
    assert words.startswith("serve base --host 127.0.0.1 ") and words.endswith(
        "--lora-modules a=runs/a b=runs/b --seed 1"
    )
