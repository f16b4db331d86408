"""Generating with the model that is being trained, for rollouts and for the task score."""

import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from accelerate.utils import gather_object
from peft import PeftModel
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from trl.models import unwrap_model_for_generation

from markovtune.backends.chat import Chat
from markovtune.backends.folding import folded
from markovtune.backends.local import LocalBackend
from markovtune.config import InferenceConfig, TrainConfig
from markovtune.methods.catalog import plan, run_method
from markovtune.methods.together import together, wait
from markovtune.records import Problem
from markovtune.tasks.grading import grade_async
from markovtune.train.guarded import Guarded


def inference(config: TrainConfig, temperature: float) -> InferenceConfig:
    limits = {"max_new_tokens": config.max_completion_length, "max_transitions": config.max_transitions}
    return InferenceConfig.resolve(limits | {"temperature": temperature})


def sample[T](trainer: Guarded, chat: Chat, rows: int, work: Callable[[LocalBackend], Awaitable[T]]) -> T:
    """Run `work` on the current weights. Every rank must call this.

    ZeRO-3's weights are gathered once, around all of it. Gathered for each pass, they would deadlock ranks whose
    chains differ in length.
    """
    with unwrap_model_for_generation(trainer.model_wrapped, trainer.accelerator) as unwrapped:
        model = unwrapped.get_base_model() if isinstance(unwrapped, PeftModel) else unwrapped
        settings, training = model.generation_config, unwrapped.training

        async def run() -> T:
            with trainer.accelerator.autocast(), closing(LocalBackend(model, chat, trainer.tuning, rows)) as backend:
                return await work(backend)

        try:
            # A GPU may have no room for the folded copy.
            with folded(model) if trainer.args.use_cpu else nullcontext(), torch.compiler.set_stance("force_eager"):
                return wait(run())
        finally:
            model.generation_config = settings
            unwrapped.train(training)


@dataclass
class TaskScore(TrainerCallback):
    """Solves held-out problems greedily before the first step, every `eval_steps`, and after the last."""

    trainer: Guarded
    chat: Chat
    problems: Sequence[Problem]
    config: TrainConfig

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if not state.global_step:
            self.trainer.log({"task_score": self._score()})

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        every = self.config.eval_steps or state.max_steps
        if state.global_step == state.max_steps or not state.global_step % math.ceil(
            every * (state.max_steps if every < 1 else 1)
        ):
            self.trainer.next_log["task_score"], control.should_log = self._score(), True

    def _score(self) -> float:
        assert self.trainer.tuning
        settings, ranks = inference(self.config, 0), self.trainer.accelerator
        method = plan(self.trainer.tuning.format, settings)

        async def score(backend: LocalBackend, problem: Problem) -> float:
            trace = await run_method(method, problem.question, backend, settings, 0)
            return (await grade_async(trace.answer, problem.gold))[0]

        own = self.problems[ranks.process_index :: ranks.num_processes]
        scores = sample(
            self.trainer, self.chat, self.config.concurrency, lambda backend: together(score(backend, p) for p in own)
        )
        return sum(gather_object(scores)) / len(self.problems)
