"""What the adapter of an attention library provides."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

WAY_OUT = "choose another kernel with --kernel; --kernel torch needs nothing but PyTorch"


class Lengths(NamedTuple):
    """The sequences of a variable-length launch, on the side of the queries or of the keys."""

    offsets: Tensor  # int32, one more than there are sequences
    bound: int  # none is longer


class Call(NamedTuple):
    """All arguments of a launch but its tensors.

    Tensors are [batch, token, head, dim] and the log-sum-exp is a contiguous [batch, head, token]. A variable-length
    launch, which has `lengths`, leaves out the batch.
    """

    causal: bool
    window: int
    scale: float
    lengths: tuple[Lengths, Lengths] | None = None

    def varlen_arguments(self) -> tuple[Tensor | None, Tensor | None, int | None, int | None]:
        """cu_seqlens_q, cu_seqlens_k, max_seqlen_q and max_seqlen_k."""
        if self.lengths is None:
            return None, None, None, None
        queries, keys = self.lengths
        return queries.offsets, keys.offsets, queries.bound, keys.bound

    def window_size(self, unlimited: int | None) -> tuple[int | None, int | None]:
        """The keys seen before and after the diagonal. The libraries close the right side themselves if causal."""
        return (self.window - 1, 0 if self.causal else unlimited) if self.window else (unlimited, unlimited)


def reason_of(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:400] or type(error).__name__


def aligned(head_size: int) -> int:
    """GPU kernels load 16 bytes at a time."""
    return -(-head_size // 8) * 8


class Library(ABC):
    name: str
    version: str
    has_all_masks = True  # or else only causal squares
    has_variable_lengths = True
    plans_each_shape = False

    def head_sizes(self, dim_qk: int, dim_v: int) -> tuple[int, int]:
        """What the heads must be padded to."""
        size = aligned(max(dim_qk, dim_v))
        return size, size

    def for_shape(self, q_len: int, kv_len: int) -> "Library":
        return self

    @abstractmethod
    def forward(self, call: Call, q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """The output and its log-sum-exp."""

    @abstractmethod
    def backward(
        self, call: Call, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor, d_out: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The gradients of q, k and v. `out` and `lse` may be those of more keys than these."""
