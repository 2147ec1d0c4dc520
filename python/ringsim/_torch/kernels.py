"""The runner's kernels (validation/runner/device.hpp) as PyTorch operators.

Each takes views of [token, sequence, column], and returns the function that launches it.
"""

import math
from functools import partial

import torch

from . import moe
from .attention import AttentionKernel, Block
from .tasks import Launch

Range = tuple[int, int, int, int, bool, int]  # a Block


def by_head(heads: int, *tensors: torch.Tensor) -> list[torch.Tensor]:
    return [tensor.unflatten(2, (heads, -1)) for tensor in tensors]


class Kernels:
    route = staticmethod(moe.route)
    permute = staticmethod(moe.permute)
    experts = staticmethod(moe.experts)
    combine = staticmethod(moe.combine)

    def __init__(self, attention: AttentionKernel | None) -> None:
        self.attention = attention

    def fill(self, to: torch.Tensor, value: float) -> Launch:
        return partial(to.fill_, value)

    def copy(self, to: torch.Tensor, source: torch.Tensor) -> Launch:
        return partial(to.copy_, source)

    def accumulate(self, to: torch.Tensor, source: torch.Tensor) -> Launch:
        return partial(to.add_, source)

    def attend(self, heads: int, kv_heads: int, ranges: list[Range], *tensors: torch.Tensor) -> Launch:
        assert self.attention
        q, k, v, out, lse = tensors
        (q, out), (k, v) = by_head(heads, q, out), by_head(kv_heads, k, v)
        return self.attention.forward([Block(*block) for block in ranges], q, k, v, out, lse)

    def attend_backward(self, heads: int, kv_heads: int, ranges: list[Range], *tensors: torch.Tensor) -> Launch:
        assert self.attention
        q, k, v, out, lse, d_out, dq, dk, dv = tensors
        (q, out, d_out, dq), (k, v, dk, dv) = by_head(heads, q, out, d_out, dq), by_head(kv_heads, k, v, dk, dv)
        return self.attention.backward([Block(*block) for block in ranges], q, k, v, out, lse, d_out, dq, dk, dv)

    def merge(self, out: torch.Tensor, lse: torch.Tensor, block_out: torch.Tensor, block_lse: torch.Tensor) -> Launch:
        """A row whose log-sum-exp is -inf has seen no key, and may hold anything."""
        out, block_out = by_head(lse.shape[2], out, block_out)
        lse, block_lse = lse.unsqueeze(3), block_lse.unsqueeze(3)

        def launch() -> None:
            is_blind = block_lse == -math.inf
            weight = torch.sigmoid(block_lse - lse).masked_fill_(is_blind, 0)
            block = block_out.to(torch.float32, copy=True).masked_fill_(is_blind, 0)
            out.masked_fill_(lse == -math.inf, 0).lerp_(block, weight)
            torch.logaddexp(lse, block_lse, out=lse)

        return launch
