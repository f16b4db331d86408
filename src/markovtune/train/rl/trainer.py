"""TRL's `GRPOTrainer`, with groups of whole chains for completions and packs of their transitions for rows.

The loss is TRL's: each sampled token has its chain's advantage, and the sum is divided by the step's sampled tokens. A
token counts the same in whichever call it stands, so cutting a chain into more steps gains it nothing.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from statistics import fmean
from typing import Any

import torch
from accelerate.utils import gather_object, send_to_device
from trl import GRPOTrainer
from trl.trainer.utils import use_adapter

from markovtune.backends.chat import Chat
from markovtune.backends.weights import context_length
from markovtune.config import RlConfig
from markovtune.methods.together import wait
from markovtune.records import Problem, Stop
from markovtune.train.batches import Batch, target_logits
from markovtune.train.guarded import Guarded
from markovtune.train.rl.batches import passes, transitions, weighted_batch
from markovtune.train.rl.rollouts import Chain, roll_out
from markovtune.train.rl.vllm import VllmPolicy
from markovtune.train.sampling import sample

Seeded = tuple[Problem, int]
_ROWS = 32


class ChainTrainer(Guarded, GRPOTrainer):
    """One step rolls out `problems(step)` and makes one update from it, so the data set is only a clock."""

    def __init__(
        self,
        config: RlConfig,
        chat: Chat,
        fast: bool,
        problems: Callable[[int], Sequence[Seeded]],
        keep_sample: Callable[[int, Problem, Sequence[Chain]], None],
        **kwargs: Any,
    ) -> None:
        self.config, self.chat, self.fast, self.problems, self.keep_sample = config, chat, fast, problems, keep_sample
        # TRL insists on a reward function. Rewards come with the rollouts, so it is never called.
        super().__init__(reward_funcs=lambda **_: [], processing_class=chat.tokenizer, **kwargs)

    def training_step(self, model: torch.nn.Module, inputs: Any, num_items_in_batch: Any = None) -> torch.Tensor:
        ranks, problems = self.accelerator, self.problems(self.state.global_step)
        groups = gather_object(self.roll_out(problems[ranks.process_index :: ranks.num_processes]))
        self._record(groups)
        self.keep_sample(self.state.global_step + 1, problems[0][0], groups[0])
        sampled = sum(len(call.completion) for group in groups for chain in group for call in chain.calls)
        examples = [transitions(group, number, keep_idle=self.beta > 0) for number, group in enumerate(groups)]
        dealt = passes(examples, self.config.pack_length, self.fast, ranks.num_processes)
        own = dealt[ranks.process_index]
        self.state.num_input_tokens_seen += sum(pack.size for packs in dealt for pack in packs)  # checkpoints keep it

        model.train()
        total = torch.zeros((), device=ranks.device)
        for number, pack in enumerate(own, 1):
            # DeepSpeed steps when this is set, and DDP exchanges gradients.
            ranks.gradient_state._set_sync_gradients(last := number == len(own))
            with nullcontext() if last or self.is_deepspeed_enabled else ranks.no_sync(model):
                loss = self._pack_loss(model, send_to_device(weighted_batch(pack, self.fast), ranks.device), sampled)
                self.check_finite("loss", loss.item())
                ranks.backward(loss)
            total += loss.detach()
            self.tokens += pack.size
        return total

    def closing_results(self) -> dict[str, Any]:
        return super().closing_results() | {"training_tokens": self.state.num_input_tokens_seen}

    def roll_out(self, problems: Sequence[Seeded]) -> list[list[Chain]]:
        if not self.use_vllm:
            return sample(
                self, self.chat, self.config.concurrency, lambda local: roll_out(local, problems, self.config)
            )
        self.vllm_generation.sync_weights()
        context = context_length(self.model.config)
        policy = VllmPolicy(self.vllm_generation, self.chat, self.tuning, self.eos_token_ids, context)
        return wait(roll_out(policy, problems, self.config, policy.in_rounds))

    def _pack_loss(self, model: torch.nn.Module, batch: Batch, sampled: int) -> torch.Tensor:
        self._batch, mask = batch, batch["completion_mask"]
        inputs = batch | {"num_items_in_batch": mask.new_tensor(sampled), "completion_ids": mask}
        inputs |= {"prompt_ids": mask[:, :0], "prompt_mask": mask[:, :0]}
        if self.beta:
            # An adapter that was trained before this run has a frozen copy. A new one starts as no adapter at all.
            adapter = "ref" if "ref" in getattr(self.model, "peft_config", ()) else None
            with torch.no_grad(), nullcontext() if self.ref_model else use_adapter(self.model, adapter):
                inputs["ref_per_token_logps"] = self._get_per_token_logps_and_entropies(self.ref_model or self.model)[0]
        return self._compute_loss(model, inputs)

    def _get_per_token_logps_and_entropies(
        self, model: torch.nn.Module, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor, None]:
        """Of the current pack's targets, as one row [1, targets]."""
        with self.accelerator.autocast():
            logits, targets = target_logits(model, self._batch, torch.bfloat16 if self.args.bf16 else torch.float32)
        if not len(targets):  # an idle rank still takes part in the backward pass
            return logits.sum().float().view(1, 1), logits.new_zeros((1, 1)), None
        # A few rows at a time stay in the cache, and nothing the size of all the logits is made twice.
        chosen, entropies = [], []
        for rows, own in zip(logits.split(_ROWS), targets.split(_ROWS), strict=True):
            log_probabilities = (rows.float() / self.temperature).log_softmax(-1)
            chosen.append(log_probabilities.gather(1, own[:, None]))
            entropies.append(-log_probabilities.detach().exp().mul_(log_probabilities.detach()).nansum(-1))
        return torch.cat(chosen).T, torch.cat(entropies)[None], None

    def _record(self, groups: Sequence[Sequence[Chain]]) -> None:
        chains = [chain for group in groups for chain in group]
        stops = Counter(chain.trace.stop for chain in chains)
        measured = [term for term in chains[0].terms if term != "equivalent" or self.config.equivalent_weight]
        metrics = {
            "reward": fmean(chain.reward for chain in chains),
            **{f"rewards/{term}": fmean(chain.terms[term] for chain in chains) for term in measured},
            "groups_without_signal": fmean(not any(chain.advantage for chain in group) for group in groups),
            "depth": fmean(len(chain.calls) for chain in chains),
            "state_words": fmean(chain.mean_words for chain in chains),
            "completion_tokens": fmean(sum(len(call.completion) for call in chain.calls) for chain in chains),
            **{f"stops/{stop}": stops[stop] / len(chains) for stop in Stop if stop not in _AOT_ONLY},
        }
        for name, value in metrics.items():
            self._metrics["train"][name].append(value)


_AOT_ONLY = (Stop.ATOMIC, Stop.JUDGE, Stop.NO_VERDICT)
