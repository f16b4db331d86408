"""Continuous batching over a Transformers model: rows join and leave between steps, and reuse known prefixes.

Each row keeps its keys and values at their own positions in one buffer. A token then sees exactly the slots up to
its position, which makes reading a prompt and writing a token the same operation.
"""

from collections import deque
from typing import Any

import torch
from transformers import Cache, PreTrainedModel

from markovtune.backends import cpu_attention
from markovtune.backends.prefixes import Prefixes, common_length
from markovtune.backends.sampling import Generation, sample
from markovtune.backends.weights import context_length

_HEADROOM = 64  # tokens that a row can grow by before the buffer is reshaped
_WORTH_WAITING = 32  # shared tokens that are worth a forward pass of their own


class Decoder:
    def __init__(self, model: PreTrainedModel, max_rows: int, memory_bytes: int) -> None:
        self.model, self.max_rows = model, max_rows
        self.waiting: deque[Generation] = deque()
        self.running: list[Generation] = []
        self._on_cpu = model.device.type == "cpu"
        self._chunk = 1024 if self._on_cpu else 8192  # tokens in one forward pass
        if self._on_cpu:
            model.set_attn_implementation(cpu_attention.NAME)

        config = model.config
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        # [layers, keys and values, rows, heads, positions, width]
        self._buffer = torch.zeros(
            (config.num_hidden_layers, 2, 0, heads, 0, width), dtype=model.dtype, device=model.device
        )
        tokens = memory_bytes // (config.num_hidden_layers * 2 * heads * width * model.dtype.itemsize)
        self._capacity = tokens * 2 // 5  # it exists twice while it is reshaped
        self._prefixes = Prefixes(min(tokens // 5, 512 * max_rows))

    @torch.inference_mode()
    def step(self) -> list[Generation]:
        """Do one forward pass's worth of work, and return the generations that it ended."""
        # Prompts wait until several can share a pass.
        if group := self._joiners() if 4 * len(self.waiting) >= len(self.running) else []:
            self._read_prompts(group)
        else:
            self._fit(len(self.running), max(map(_length, self.running)))
            pieces = [generation.tokens[-1:] for generation in self.running]
            sample(self._forward(0, pieces, [_length(generation) - 1 for generation in self.running]), self.running)
        done = [generation for generation in self.running if generation.done]
        for generation in done:
            self._release(self.running.index(generation))
        return done

    def _joiners(self) -> list[tuple[Generation, torch.Tensor | None]]:
        """Waiting generations that fit in memory and in one pass, each with its known prefix."""
        group: list[tuple[Generation, torch.Tensor | None]] = []
        longest, widest, narrowest = max(map(_length, self.running), default=0), 0, self._chunk
        for generation in list(self.waiting)[: self.max_rows]:
            rows = len(self.running) + len(group) + 1
            length = max(longest, len(generation.prompt))
            if rows > 1 and (rows > self.max_rows or rows * (length + 2 * _HEADROOM) > self._capacity):
                break
            head = tuple(generation.prompt[:-1])  # the last token is always forwarded, for its logits
            prefix = self._prefixes.longest(head)
            known = 0 if prefix is None else prefix.shape[3]
            new = len(generation.prompt) - known
            shared = max((common_length(head, tuple(other.prompt)) for other, _ in group), default=0)
            padding = max(widest, new) - min(narrowest, new)
            if group and (shared > known + _WORTH_WAITING or padding > max(16, new // 3)):
                continue
            if group and (len(group) + 1) * max(widest, new) > self._chunk:
                break
            group.append((generation, prefix))
            self.waiting.remove(generation)
            longest, widest, narrowest = length, max(widest, new), min(narrowest, new)
        return group

    def _read_prompts(self, group: list[tuple[Generation, torch.Tensor | None]]) -> None:
        first, joining = len(self.running), [generation for generation, _ in group]
        starts = [0 if prefix is None else prefix.shape[3] for _, prefix in group]
        widest = max(len(generation.prompt) - start for generation, start in zip(joining, starts, strict=True))
        self._fit(first + len(group), max([max(starts) + widest, *map(_length, self.running)]))
        self.running += joining
        for row, (_, prefix) in enumerate(group, first):
            if prefix is not None:
                self._buffer[:, :, row, :, : prefix.shape[3]] = prefix
        for offset in range(0, widest, self._chunk):  # only a lone prompt takes several passes
            places = [start + offset for start in starts]
            pieces = [g.prompt[place : place + self._chunk] for g, place in zip(joining, places, strict=True)]
            logits = self._forward(first, pieces, places)
        for row, generation in enumerate(joining, first):
            self._prefixes.add(tuple(generation.prompt), self._buffer[:, :, row, :, : len(generation.prompt)])
        sample(logits, joining)

    def _forward(self, first: int, pieces: list[list[int]], starts: list[int]) -> torch.Tensor:
        """Put `pieces` at `starts` in the rows from `first` on. Returns the logits after each [rows, vocabulary]."""
        device, width = self.model.device, max(map(len, pieces))
        # Padding lands past a row's end, where nothing looks until a real token has overwritten it.
        ids = torch.tensor([piece + [0] * (width - len(piece)) for piece in pieces], device=device)
        positions = torch.tensor(starts, device=device)[:, None] + torch.arange(width, device=device)
        # A CPU's matrix product would copy a slice, which costs more than reading the rows' unused ends.
        span = self._buffer.shape[4] if self._on_cpu and width == 1 else max(starts) + width
        hidden = torch.arange(span, device=device) > positions[:, None, :, None]  # [rows, 1, width, span]
        mask = torch.zeros_like(hidden, dtype=self.model.dtype).masked_fill_(hidden, torch.finfo(self.model.dtype).min)
        return self.model(
            input_ids=ids,
            position_ids=positions.clamp(max=context_length(self.model.config) - 1),
            attention_mask=mask,
            cache=_Rows(self._buffer[:, :, first : first + len(pieces), :, :span], positions),
            use_cache=True,
            logits_to_keep=torch.tensor([[len(piece) - 1] for piece in pieces], device=device),
        ).logits[:, 0]

    def _fit(self, rows: int, length: int) -> None:
        layers, _, had_rows, heads, had_length, width = self._buffer.shape
        if rows <= had_rows and length <= had_length <= 1.5 * (length + _HEADROOM):
            return
        length += _HEADROOM
        rows = max(rows, min(self.max_rows, self._capacity // length, rows + len(self.waiting)))
        buffer = self._buffer.new_zeros((layers, 2, rows, heads, length, width))
        kept = (slice(None), slice(None), slice(len(self.running)), slice(None), slice(min(length, had_length)))
        buffer[kept] = self._buffer[kept]
        self._buffer = buffer

    def _release(self, row: int) -> None:
        """Move the last row into the gap, so that the running rows stay one slice."""
        last = self.running.pop()
        if row < len(self.running):
            self.running[row] = last
            self._buffer[:, :, row, :, : _length(last)] = self._buffer[:, :, len(self.running), :, : _length(last)]


class _Rows(Cache):
    """Some rows of the buffer, as the cache of one forward pass."""

    def __init__(self, states: torch.Tensor, positions: torch.Tensor) -> None:
        super().__init__(layers=[])
        self._states, self._positions = states, positions
        self._rows = torch.arange(len(positions), device=positions.device)[:, None]

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, layer_idx: int, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = self._states[layer_idx]
        # Not `scatter_`, which on a CPU converts all of a bfloat16 tensor to write one place in it.
        keys[self._rows, :, self._positions] = key_states.transpose(1, 2).to(keys.dtype)
        values[self._rows, :, self._positions] = value_states.transpose(1, 2).to(keys.dtype)
        return keys, values


def _length(generation: Generation) -> int:
    return len(generation.prompt) + len(generation.tokens)
