"""One launch of an attention library: gathers its operands from the runner's tensors, and puts its results back."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from .library import Call, Lengths, Library
from .pieces import Piece, Treatment

# Below this, FlashAttention-2 and cuDNN take their paths for decode, which have other layouts or need later releases.
LEAST_BOUND = 256


class Rows:
    """Ranges of tokens, one after the other: a view where they are adjacent, and otherwise a gather."""

    def __init__(self, ranges: Sequence[range], mirrored: bool, device: torch.device) -> None:
        self.index: slice | Tensor = slice(ranges[0].start, ranges[-1].stop)
        if mirrored or any(one.stop != following.start for one, following in pairwise(ranges)):
            parts = [torch.arange(rows.start, rows.stop) for rows in ranges]
            self.index = torch.cat([part.flip(0) for part in parts] if mirrored else parts).to(device)

    def read(self, tensor: Tensor) -> Tensor:
        return tensor[self.index] if isinstance(self.index, slice) else tensor.index_select(0, self.index)

    def write(self, tensor: Tensor, values: Tensor, add: bool = False) -> None:
        if isinstance(self.index, slice):
            (Tensor.add_ if add else Tensor.copy_)(tensor[self.index], values)
        else:
            (Tensor.index_add_ if add else Tensor.index_copy_)(tensor, 0, self.index, values.to(tensor.dtype))


def lengths_of(ranges: Sequence[range], device: torch.device) -> Lengths:
    offsets = list(accumulate(map(len, ranges), initial=0))
    return Lengths(torch.tensor(offsets, dtype=torch.int32, device=device), max(LEAST_BOUND, *map(len, ranges)))


def side_by_side(k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """Copies that lie as the runner's do: each token has the heads of K and then those of V."""
    both = torch.cat([k.flatten(2), v.flatten(2)], 2)
    first, second = both.split([k.shape[2] * k.shape[3], v.shape[2] * v.shape[3]], 2)
    return first.unflatten(2, k.shape[2:]), second.unflatten(2, v.shape[2:])


def shape_of(piece: Piece) -> tuple[int, int]:
    return len(piece.queries), len(piece.keys)


class Launch:
    """Pieces of one shape are a batch, and others have variable lengths. Either way the runner's sequences become
    further heads, unless there is just one piece. Tensors come and go as [token, sequence, head, dim]."""

    def __init__(self, library: Library, treatment: Treatment, pieces: Sequence[Piece], q: Tensor, v: Tensor) -> None:
        shapes = set(map(shape_of, pieces))
        self.library = library.for_shape(*shape_of(pieces[0])) if len(shapes) == 1 else library
        self.treatment, self.pieces = treatment, pieces
        self.batch, self.dim_qk, self.dim_v = q.shape[1], q.shape[3], v.shape[3]
        self.padded_qk, self.padded_v = self.library.head_sizes(self.dim_qk, self.dim_v)
        queries, keys, key_gradients = zip(*pieces, strict=True)
        self.queries = Rows(queries, treatment.mirrored, q.device)
        self.keys = Rows(keys, treatment.mirrored, q.device)
        self.key_gradients = Rows(key_gradients, treatment.mirrored, q.device)
        lengths = (lengths_of(queries, q.device), lengths_of(keys, q.device)) if len(shapes) > 1 else None
        self.call = Call(treatment.causal, treatment.window, self.dim_qk**-0.5, lengths)

    def to_library(self, tensor: Tensor) -> Tensor:
        if len(self.pieces) == 1:
            # cuDNN infers the layout from the strides, even from that of a single sequence.
            return tensor[:, 0].unsqueeze(0) if self.batch == 1 else tensor.transpose(0, 1)
        tensor = tensor.flatten(1, 2)
        return tensor if self.call.lengths else tensor.unflatten(0, (len(self.pieces), -1))

    def from_library(self, tensor: Tensor) -> Tensor:
        if len(self.pieces) == 1:
            return tensor.transpose(0, 1)
        return (tensor if self.call.lengths else tensor.flatten(0, 1)).unflatten(1, (self.batch, -1))

    def operand(self, rows: Rows, tensor: Tensor, head_size: int) -> Tensor:
        padding = head_size - tensor.shape[3]
        tensor = self.to_library(rows.read(tensor))
        return torch.nn.functional.pad(tensor, (0, padding)) if padding else tensor

    def forward_operands(self, q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, ...]:
        return (
            self.operand(self.queries, q, self.padded_qk),
            self.operand(self.keys, k, self.padded_qk),
            self.operand(self.keys, v, self.padded_v),
        )

    def backward_operands(
        self, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor, d_out: Tensor
    ) -> tuple[Tensor, ...]:
        # A clone, since a view of one token counts as contiguous whatever its strides and alignment.
        lse = self.to_library(self.queries.read(lse)).mT.clone(memory_format=torch.contiguous_format)
        out, d_out = (self.operand(self.queries, each, self.padded_v).to(q.dtype) for each in (out, d_out))
        return *self.forward_operands(q, k, v), out, lse, d_out

    def forward(self, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor) -> None:
        new_out, new_lse = self.library.forward(self.call, *self.forward_operands(q, k, v))
        new_out, new_lse = self.from_library(new_out)[..., : self.dim_v], self.from_library(new_lse.mT)
        if self.treatment.merged:
            old_lse = self.queries.read(lse)
            share = torch.sigmoid(new_lse - old_lse).unsqueeze(-1)
            new_out = torch.lerp(self.queries.read(out).float(), new_out.float(), share)
            new_lse = torch.logaddexp(old_lse, new_lse)
        self.queries.write(out, new_out)
        self.queries.write(lse, new_lse)

    def backward(self, inputs: Sequence[Tensor], dq: Tensor, dk: Tensor, dv: Tensor, add_to_keys: bool) -> None:
        new_dq, new_dk, new_dv = map(
            self.from_library, self.library.backward(self.call, *self.backward_operands(*inputs))
        )
        self.queries.write(dq, new_dq[..., : self.dim_qk], add=self.treatment.merged)
        self.key_gradients.write(dk, new_dk[..., : self.dim_qk], add=add_to_keys)
        self.key_gradients.write(dv, new_dv[..., : self.dim_v], add=add_to_keys)
