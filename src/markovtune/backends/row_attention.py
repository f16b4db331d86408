"""Attention for the decode loop: new tokens are written to their rows of a buffer, and read those rows.

A token sees exactly the slots up to its position, which makes reading a prompt and writing a token the same operation.
Pieces of about the same length attend as one padded batch. Nothing else in the model sees that padding.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from markovtune.backends.attention import Attend, additive, attention

_CPU_BLOCK = 128  # tokens of a piece that attend at once. The first blocks of a long one skip the keys after them.


@dataclass(frozen=True)
class Piece:
    """The new tokens of one row, and the position of the first."""

    tokens: list[int]
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


@dataclass(frozen=True)
class _Batch:
    rows: slice
    places: torch.Tensor  # of its tokens in the pass, [rows, length]. A short piece repeats its last.
    mask: torch.Tensor  # [rows, 1, 1, length, keys]


def over_rows(buffer: torch.Tensor, pieces: Sequence[Piece], positions: torch.Tensor) -> Attend:
    """`buffer` is [layers, keys and values, a row for each piece, heads, positions, width]."""
    lengths = positions.new_tensor([len(piece.tokens) for piece in pieces])
    rows, ends = torch.repeat_interleave(lengths, output_size=len(positions)), lengths.cumsum(0)
    batches = []
    for run in _runs(pieces):
        widest, furthest = max(len(piece.tokens) for piece in pieces[run]), max(piece.end for piece in pieces[run])
        offsets = torch.arange(widest, device=buffer.device)
        padded = torch.minimum((ends - lengths)[run, None] + offsets, ends[run, None] - 1)
        for places in padded.split(_CPU_BLOCK if buffer.is_cpu else widest, 1):
            span = furthest if places.shape[1] == widest else int(positions[places].max()) + 1
            if buffer.is_cpu and widest == 1:  # a matrix product would copy a slice, which costs more than the rest
                span = buffer.shape[4]
            visible = torch.arange(span, device=buffer.device) <= positions[places][:, None, None, :, None]
            batches.append(_Batch(run, places, additive(visible, buffer.dtype)))

    def attend(layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, dropout: float) -> torch.Tensor:
        keys, values = buffer[layer]
        # Not `scatter_`, which on a CPU converts all of a bfloat16 tensor to write one place in it.
        keys[rows, :, positions], values[rows, :, positions] = key.to(buffer.dtype), value.to(buffer.dtype)
        query = query.to(buffer.dtype)

        def of(batch: _Batch, own: torch.Tensor) -> torch.Tensor:
            seen = (batch.rows, slice(None), slice(batch.mask.shape[-1]))
            return attention(own, keys[seen], values[seen], batch.mask)

        if len(query) == len(pieces):
            return of(batches[0], query[:, None])[:, 0]
        output = torch.empty_like(query)
        for batch in batches:
            output[batch.places] = of(batch, query[batch.places])
        return output

    return attend


def _runs(pieces: Sequence[Piece]) -> Iterator[slice]:
    """Neighbours of which none is over twice as long as the first."""
    first = 0
    for row, piece in enumerate(pieces):
        if len(piece.tokens) >= 2 * len(pieces[first].tokens):
            yield slice(first, row)
            first = row
    yield slice(first, len(pieces))
