"""Batches through Transformers' `generate`, for architectures that `Decoder` cannot drive."""

from collections import deque

import torch
from transformers import GenerationConfig, PreTrainedModel

from markovtune.backends.sampling import Generation, sample
from markovtune.backends.weights import context_length

_BATCH_TOKENS = 32_768


class PlainDecoder:
    def __init__(self, model: PreTrainedModel, max_rows: int) -> None:
        self.model, self.max_rows = model, max_rows
        self.waiting: deque[Generation] = deque()
        self.running: list[Generation] = []
        model.generation_config = GenerationConfig()  # or the checkpoint's top-k and penalties would apply

    def add(self, generation: Generation) -> None:
        self.waiting.append(generation)

    def step(self) -> list[Generation]:
        batch = self.running = [self.waiting.popleft()]
        while self.waiting and self._fits([*batch, self.waiting[0]]):
            batch.append(self.waiting.popleft())

        def choose(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            sample(logits, batch)
            chosen = ids.new_tensor([generation.tokens[-1:] for generation in batch])
            return torch.full_like(logits, -torch.inf).scatter_(1, chosen, 0.0)

        def done(ids: torch.Tensor, logits: torch.Tensor, **_: object) -> torch.Tensor:
            return ids.new_tensor([generation.done for generation in batch], dtype=torch.bool)

        width = max(len(generation.prompt) for generation in batch)
        padded = torch.tensor([[-1] * (width - len(g.prompt)) + g.prompt for g in batch], device=self.model.device)
        self.model.generate(
            input_ids=padded.clamp(min=0),
            attention_mask=(padded >= 0).long(),
            max_new_tokens=max(generation.max_tokens for generation in batch),
            logits_processor=[choose],
            stopping_criteria=[done],
            synced_gpus=False,  # under ZeRO-3 the weights are already gathered, and ranks finish at different times
        )
        self.running = []
        return batch

    def _fits(self, batch: list[Generation]) -> bool:
        length = max(len(g.prompt) for g in batch) + max(g.max_tokens for g in batch)
        within_context = length <= context_length(self.model.config)
        return within_context and len(batch) <= self.max_rows and len(batch) * length <= _BATCH_TOKENS
