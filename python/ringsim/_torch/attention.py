"""Blocks of attention on the kernel that the user has installed.

Tensors are strided views [token, sequence, head, dim] whose last axis is dense. The log-sum-exp is fp32
[token, sequence, head], in natural logarithms.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .attention_cpu import CpuFlash
from .attention_launch import Launch
from .attention_library import Library
from .attention_pieces import Block, pieces_of

__all__ = ["AttentionKernel", "Block", "attention_kernel"]


class AttentionKernel:
    """`forward` and `backward` prepare once. Their result launches on the current stream, reads the tensors as they
    are then, and writes only the blocks' query rows."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.name = library.name
        self.version = library.version

    def launches(self, blocks: Sequence[Block], q: Tensor, v: Tensor) -> list[Launch]:
        launches = []
        for treatment, pieces in pieces_of(blocks, self.library.has_all_masks).items():
            for together in [pieces] if self.library.has_variable_lengths else [[piece] for piece in pieces]:
                launches.append(Launch(self.library, treatment, together, q, v))
        return launches

    def forward(
        self, blocks: Sequence[Block], q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor
    ) -> Callable[[], None]:
        launches = self.launches(blocks, q, v)

        def run() -> None:
            for launch in launches:
                launch.forward(q, k, v, out, lse)

        return run

    def backward(
        self,
        blocks: Sequence[Block],
        q: Tensor,
        k: Tensor,
        v: Tensor,
        out: Tensor,
        lse: Tensor,
        d_out: Tensor,
        dq: Tensor,
        dk: Tensor,
        dv: Tensor,
    ) -> Callable[[], None]:
        """dk and dv get each block's kv_len rows in turn, from row 0."""
        launches = self.launches(blocks, q, v)
        keys = sum(block.kv_len for block in blocks)

        def run() -> None:
            dk[:keys].zero_()
            dv[:keys].zero_()
            for launch in launches:
                launch.backward((q, k, v, out, lse, d_out), dq, dk, dv, True)

        return run


def attention_kernel(name: str, device: torch.device) -> AttentionKernel:
    return AttentionKernel(CpuFlash())
