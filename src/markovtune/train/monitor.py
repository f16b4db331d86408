"""A progress bar for training, and its metrics in the run's folder."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from markovtune.console import err, progress
from markovtune.runs import write_whole

_SHOWN = ("loss", "eval_loss", "reward", "task_score", "grad_norm", "learning_rate", "tokens_per_second")


class Monitor(TrainerCallback):
    """Add it on the main rank only. The bar lasts as long as `stack`."""

    def __init__(self, label: str, stack: ExitStack) -> None:
        self.label, self.stack = label, stack

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.advance = self.stack.enter_context(progress(self.label, state.max_steps, state.global_step))

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.advance()

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        # Rewritten from the history, which a resume rolls back to its checkpoint, so no step stands twice.
        write_whole(Path(args.output_dir, "metrics.jsonl"), "\n".join(map(json.dumps, state.log_history)))
        latest = state.log_history[-1]
        if shown := [f"{key} {latest[key]:.3g}" for key in _SHOWN if key in latest]:
            err.print(f"step {state.global_step}/{state.max_steps}: {', '.join(shown)}")
