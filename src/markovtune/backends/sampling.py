"""A reply being generated, and the choice of its next token."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch


@dataclass(eq=False)
class Generation:
    """It has its own random stream, so its draws do not depend on what it is batched with."""

    prompt: list[int]
    max_tokens: int
    temperature: float
    rng: random.Random
    ends: Callable[[list[int]], bool]
    tokens: list[int] = field(default_factory=list)
    finished: bool = False
    log_probabilities: tuple[float, ...] = ()  # only a sampler that is not the model itself gives these

    @property
    def done(self) -> bool:
        return self.finished or len(self.tokens) >= self.max_tokens


def sample(logits: torch.Tensor, generations: Sequence[Generation]) -> None:
    """Extend each generation from its row of `logits` [rows, vocabulary]: the whole softmax, with no top-k."""
    best, tokens = logits.max(-1)  # in bfloat16 on a CPU, `argmax` takes five times as long
    if not best.isfinite().all():
        raise FloatingPointError("the model's logits are not finite")
    if any(generation.temperature for generation in generations):
        temperatures = logits.new_tensor([g.temperature for g in generations], dtype=torch.float32)[:, None]
        draws = logits.new_tensor([g.rng.random() for g in generations], dtype=torch.float32)[:, None]
        cumulative = (logits / temperatures.clamp(min=1e-6)).softmax(-1).cumsum(-1)
        total = cumulative[:, -1:]
        target = torch.minimum(draws * total, total.nextafter(torch.zeros_like(total)))  # rounding may reach the total
        drawn = torch.searchsorted(cumulative, target, right=True)[:, 0]
        tokens = torch.where(temperatures[:, 0] > 0, drawn, tokens)
    for generation, token in zip(generations, tokens.tolist(), strict=True):
        if not generation.done:
            generation.tokens.append(token)
            generation.finished = generation.ends(generation.tokens)
