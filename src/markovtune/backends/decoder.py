"""Continuous batching over a Transformers model: rows join and leave between steps, and reuse known prefixes."""

from collections import deque

import torch
from transformers import PreTrainedModel

from markovtune.backends.attention import logits_at
from markovtune.backends.prefixes import Prefixes
from markovtune.backends.row_attention import Piece, over_rows
from markovtune.backends.sampling import Generation, sample

_HEADROOM = 48  # tokens that a row can grow by before the buffer is reshaped
_WORTH_WAITING = 16  # shared tokens that are worth joining one step later
_COPIES_PER_FORWARD = 32  # storing this many tokens costs less than forwarding one


class Decoder:
    """Each row keeps its keys and values at their own positions in one buffer."""

    def __init__(self, model: PreTrainedModel, max_rows: int, memory_bytes: int) -> None:
        self.model, self.max_rows = model, max_rows
        self.waiting: deque[Generation] = deque()
        self.running: list[Generation] = []
        self._chunk = 1024 if model.device.type == "cpu" else 8192  # prompt tokens in one forward pass

        config = model.config
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        kind = model.device.type  # weights in training are float32, while autocast may compute in less
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else model.dtype
        # [layers, keys and values, rows, heads, positions, width]
        self._buffer = torch.zeros((config.num_hidden_layers, 2, 0, heads, 0, width), dtype=dtype, device=model.device)
        tokens = memory_bytes // (config.num_hidden_layers * 2 * heads * width * dtype.itemsize)
        self._capacity = tokens // 3  # the buffer exists twice while it is reshaped, and the prefixes take as much
        self._prefixes = Prefixes(self._capacity, self._buffer.sum(2))

    def add(self, generation: Generation) -> None:
        """A chain's next call goes first. Behind all the others, it would find its prefix pushed out."""
        if 2 * self._unknown(generation) < len(generation.prompt):
            self.waiting.appendleft(generation)
        else:
            self.waiting.append(generation)

    @torch.inference_mode()
    def step(self) -> list[Generation]:
        """One pass reads the prompts that join and gives every row a token. Returns the generations that it ended."""
        first, joiners = len(self.running), self._joiners()
        pieces = [Piece(generation.tokens[-1:], _length(generation) - 1) for generation in self.running]
        rows = [*self.running, *(generation for generation, _ in joiners)]
        self._fit(len(rows), max(map(_length, rows)))
        self.running = rows
        for row, (generation, prefix) in enumerate(joiners, first):
            known = prefix.shape[3]
            self._buffer[:, :, row, :, :known] = prefix
            while len(generation.prompt) - known > self._chunk:
                self._forward(row, [Piece(generation.prompt[known : known + self._chunk], known)])
                known += self._chunk
            pieces.append(Piece(generation.prompt[known:], known))
        sample(self._forward(0, pieces), rows)
        done = [generation for generation in rows if generation.done]
        for row, generation in enumerate(rows):
            if row >= first or generation.done:  # for its fellow samples now, and for its chain's next call later
                self._remember(row)
        for generation in reversed(done):
            self._release(self.running.index(generation))
        return done

    def _unknown(self, generation: Generation) -> int:
        return len(generation.prompt) - self._prefixes.longest(tuple(generation.prompt)).shape[3]

    def _remember(self, row: int) -> None:
        prompt = self.running[row].prompt
        if self._unknown(self.running[row]) > min(_WORTH_WAITING, len(prompt) // _COPIES_PER_FORWARD):
            self._prefixes.add(tuple(prompt), self._buffer[:, :, row, :, : len(prompt)])

    def _joiners(self) -> list[tuple[Generation, torch.Tensor]]:
        """Waiting generations that fit in memory and in one pass, each with its known prefix, shortest first."""
        group: list[tuple[Generation, torch.Tensor]] = []
        longest, room, begun = max(map(_length, self.running), default=0), self._chunk, set()
        for generation in list(self.waiting)[: self.max_rows]:
            rows, length = len(self.running) + len(group) + 1, max(longest, len(generation.prompt))
            if rows > 1 and (rows > self.max_rows or rows * (length + 2 * _HEADROOM) > self._capacity):
                break
            head = tuple(generation.prompt[:-1])  # the last token is always forwarded, for its logits
            prefix = self._prefixes.longest(head)
            known = prefix.shape[3]
            if len(head) > known + _WORTH_WAITING:
                if (opening := head[: known + _WORTH_WAITING + 1]) in begun:
                    continue
                begun.add(opening)
            if (room := room - len(generation.prompt) + known) < 0 and group:
                break
            group.append((generation, prefix))
            self.waiting.remove(generation)
            longest = length
        return sorted(group, key=lambda joiner: len(joiner[0].prompt) - joiner[1].shape[3])

    def _forward(self, first: int, pieces: list[Piece]) -> torch.Tensor:
        """Put `pieces` in the rows from `first` on. Returns the logits after each, [rows, vocabulary]."""
        ids = [token for piece in pieces for token in piece.tokens]
        positions = [place for piece in pieces for place in range(piece.start, piece.end)]
        tokens, places = torch.tensor([ids, positions], device=self.model.device)
        lasts = tokens.new_tensor([len(piece.tokens) for piece in pieces]).cumsum(0) - 1
        attend = over_rows(self._buffer[:, :, first : first + len(pieces)], pieces, places)
        return logits_at(self.model, tokens, places, lasts, attend)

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


def _length(generation: Generation) -> int:
    return len(generation.prompt) + len(generation.tokens)
