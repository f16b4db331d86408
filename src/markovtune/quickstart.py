"""`markovtune quickstart`: the whole pipeline on `hops`, small enough for a laptop."""

import gc
import shlex
import time
from pathlib import Path
from typing import Any

import torch

from markovtune.backends.checkpoints import Checkpoint, find_checkpoint
from markovtune.backends.weights import load_model, own_device, pick_dtype
from markovtune.config import EvalConfig, GenerateConfig, QuickstartConfig, SftConfig
from markovtune.console import err
from markovtune.data_gen.generate import generate
from markovtune.eval.runner import evaluate
from markovtune.runs import open_run, read_results, write_results
from markovtune.tasks.families import hops
from markovtune.train.sft import sft

DEPTHS = [2, 4, 8, 16]
FORMATS = ("markov", "cot")

# Measured costs, in units of the time that one token takes in the probe's forward pass.
_COST_PER_TRAINING_TOKEN = 3.4
_COST_PER_TEST_PROBLEM = 1700


async def quickstart(config: QuickstartConfig) -> dict[str, Any]:
    checkpoint = find_checkpoint(config.model_name_or_path)
    with open_run(config) as folder:
        if not read_results(folder):
            err.print(f"This should take about {max(1, round(_seconds(config, checkpoint) / 60))} min in all.")
        common = {"seed": config.seed}
        err.rule("1/4 Generate trajectories of 1 to 4 hops")
        limit = max(config.max_train_tokens // 80, 20)  # more than the budget reaches, so none is seen twice
        await generate(GenerateConfig.resolve(common | {"task": "hops", "limit": limit, "output_dir": folder / "data"}))
        trained = {}
        for stage, format in enumerate(FORMATS, 2):
            err.rule(f"{stage}/4 Tune on the {format} format")
            settings = {
                "config": "sft-hops",
                "model_name_or_path": config.model_name_or_path,
                "dataset_name": folder / "data",
                "format": format,
                "max_train_tokens": config.max_train_tokens,
                "output_dir": folder / format,
            }
            trained[format] = sft(SftConfig.resolve(common | settings))
            gc.collect()
        err.rule("4/4 Evaluate on unseen problems")
        settings = {
            "models": [config.model_name_or_path, *(folder / format for format in FORMATS)],
            "tasks": ["hops"],
            "depths": DEPTHS,
            "limit": config.problems_per_depth * len(DEPTHS),
            "max_new_tokens": 256,
            "output_dir": folder / "eval",
        }
        results = await evaluate(EvalConfig.resolve(common | settings))
        return write_results(folder, results | {"training": trained})


def closing_words(config: QuickstartConfig, program: str) -> str:
    folder = Path(config.output_dir)
    state = hops.problem(config.seed, "validation", 0, 6).question.state
    solve = [program, "solve", state.question, "--context", state.passages[0].text, "--model", str(folder / "markov")]
    # Our own questions hold apostrophes and nothing else that a shell reads, so double quotes are easier on the eye.
    words = [f'"{word}"' if index in (2, 4) else shlex.quote(word) for index, word in enumerate(solve)]
    return (
        f"The figures are in {folder / 'results.json'}, and the plot is {folder / 'eval' / 'score_by_depth.png'}.\n"
        f"For a page with every chain, run: {shlex.join([program, 'report', str(folder)])}\n"
        "Both tuned models saw at most 4 hops. The task is synthetic, and code does the copying in a markov edit, so\n"
        "these scores say nothing about natural benchmarks. Try a question:\n\n" + " ".join(words)
    )


@torch.no_grad()
def _seconds(config: QuickstartConfig, checkpoint: Checkpoint) -> float:
    """An estimate from the speed of this model on this machine."""
    device = own_device()
    model = load_model(checkpoint, pick_dtype("auto", device)).to(device)
    ids = torch.zeros((2, 192), dtype=torch.long, device=device)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        model(input_ids=ids, logits_to_keep=1).logits.sum().item()
        times.append(time.perf_counter() - start)
    training = len(FORMATS) * config.max_train_tokens * _COST_PER_TRAINING_TOKEN
    testing = config.problems_per_depth * len(DEPTHS) * _COST_PER_TEST_PROBLEM
    return (training + testing) * min(times) / ids.numel()
