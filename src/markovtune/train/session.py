"""One training run in its folder: claim it, resume from the last whole checkpoint, train, and write the results."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from transformers import PrinterCallback, TrainingArguments

from markovtune.backends.allocator import reusing_memory
from markovtune.config import TrainConfig
from markovtune.console import err
from markovtune.records import UserError
from markovtune.runs import open_run, read_results, write_results
from markovtune.train.guarded import Guarded
from markovtune.train.monitor import Monitor
from markovtune.train.pushing import published

Results = dict[str, Any]


def train(
    config: TrainConfig,
    args: TrainingArguments,
    inputs: Mapping[str, str],
    prepare: Callable[[], tuple[Guarded, Results]],
    to_lower: str,
) -> Results:
    """`inputs` fingerprints the data and weights. `to_lower` names the settings that save memory."""
    ranks, folder = PartialState(), Path(config.output_dir)
    with ExitStack() as stack:
        if ranks.is_main_process:
            if config.push_to_hub:
                stack.enter_context(published(config))
            # The number of ranks decides what a step holds, and ZeRO how a checkpoint is laid out.
            stage = args.deepspeed_plugin.zero_stage if args.deepspeed_plugin else None
            launch = {"the launch (number of ranks)": str(args.world_size), "the launch (ZeRO stage)": str(stage)}
            stack.enter_context(open_run(config, {**inputs, **launch}))
        else:
            err.quiet = True
        ranks.wait_for_everyone()
        if results := read_results(folder):
            err.print(f"{folder} is already trained.")
            return results
        try:
            trainer, results = prepare()
            stack.enter_context(reusing_memory(args.use_cpu))
            trainer.remove_callback(PrinterCallback)
            if ranks.is_main_process:
                trainer.add_callback(Monitor(f"{config.command} {results['format']}", stack))
            metrics = trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder)).metrics
            trainer.save_model()
            results |= trainer.closing_results() | {"seconds": metrics["train_runtime"]}
        except (RuntimeError, MemoryError) as error:
            if isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error):
                raise UserError(f"Out of memory. Lower {to_lower}, or set --gradient_checkpointing.") from None
            raise
        if ranks.is_main_process:
            results = write_results(folder, results)
        ranks.wait_for_everyone()
    return results


def _last_whole_checkpoint(folder: Path) -> str | None:
    """Trainer writes `trainer_state.json` last, so a checkpoint without a whole one was cut short."""
    for path in sorted(folder.glob("checkpoint-[0-9]*"), key=lambda path: -int(path.name.split("-")[1])):
        try:
            json.loads((path / "trainer_state.json").read_bytes())
        except OSError, ValueError:
            continue
        return str(path)
    return None
