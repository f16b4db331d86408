"""What both trainers add to Transformers' own: checks that stop a bad run, and the metrics that every run logs."""

import math
import resource
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from safetensors import SafetensorError
from transformers import Trainer

from markovtune.backends.checkpoints import TUNING_FILE
from markovtune.jsonl import to_json
from markovtune.records import Tuning, UserError
from markovtune.runs import write_whole


class Guarded(Trainer):
    """List it before TRL's trainer among a class's bases."""

    def __init__(self, tuning: Tuning | None, **kwargs: Any) -> None:
        self.tuning = tuning
        self.tokens = 0  # that this rank has trained on since the last log
        self.next_log: dict[str, float] = {}
        self._logged = time.monotonic()
        super().__init__(**kwargs)

    def closing_results(self) -> dict[str, Any]:
        scores = [entry for entry in self.state.log_history if "task_score" in entry]
        return {
            "ranks": self.accelerator.num_processes,
            "wrapper": type(self.model_wrapped).__name__,
            "zero_stage": self.model_wrapped.zero_optimization_stage() if self.is_deepspeed_enabled else None,
            "task_scores": {str(entry["step"]): entry["task_score"] for entry in scores},
        }

    def check_finite(self, what: str, value: float) -> None:
        if not math.isfinite(value):
            raise UserError(
                f"The {what} is {value} at step {self.state.global_step + 1}, so training stops, and no checkpoint has "
                "that step in it. Lower --learning_rate."
            )

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            on_gpu = self.args.device.type == "cuda"
            resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            own = self.tokens, torch.cuda.max_memory_allocated() if on_gpu else resident
            tokens, memory = zip(*gather_object([own]), strict=True)
            logs |= {
                "tokens_per_second": sum(tokens) / (time.monotonic() - self._logged),
                "memory_gb": max(memory) / 1e9,
            }
            logs |= self.next_log
            self.tokens, self.next_log, self._logged = 0, {}, time.monotonic()
        super().log(logs, start_time)

    def _get_grad_norm(self, model: torch.nn.Module, grad_norm: Any = None) -> Any:
        norm = super()._get_grad_norm(model, grad_norm)
        self.check_finite("gradient's norm", float(norm or 0))
        return norm

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()  # the file that marks a checkpoint as whole comes next

    def _save_checkpoint(self, model: torch.nn.Module, trial: Any) -> None:
        with self._saving(Path(self.args.output_dir, f"checkpoint-{self.state.global_step}")):
            super()._save_checkpoint(model, trial)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if output_dir:
            return super().save_model(output_dir, _internal_call)
        with self._saving(None):
            return super().save_model(output_dir, _internal_call)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        super()._save(output_dir, state_dict)
        if self.args.should_save and self.tuning:
            write_whole(Path(output_dir or self.args.output_dir, TUNING_FILE), to_json(self.tuning))

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """TRL's card would show a plain chat pipeline, which is not how these models are run."""

    @contextmanager
    def _saving(self, partial: Path | None) -> Iterator[None]:
        """Each library reports a full disk in its own way, and PyTorch does not say that it is one."""
        try:
            yield
        except torch.OutOfMemoryError:
            raise
        except (OSError, RuntimeError, SafetensorError) as error:
            free = shutil.disk_usage(self.args.output_dir).free
            if partial and not (partial / "trainer_state.json").exists():
                shutil.rmtree(partial, ignore_errors=True)
            raise UserError(
                f"Cannot save to {self.args.output_dir}. Is the disk full? It has {free / 1e6:,.0f} MB free. Earlier "
                f"checkpoints are whole, and the same command again resumes from the last.\n({error})"
            ) from None
