"""PyTorch's flash attention for CPUs."""

import torch
from torch import Tensor

from .library import Call, Library


def by_kv_head(tensor: Tensor, kv_heads: int, group: int) -> Tensor:
    """[batch x KV head, query head of the group, token, dim]. Early releases have no GQA, but take a stride of 0."""
    return tensor.transpose(1, 2).unflatten(1, (kv_heads, -1)).flatten(0, 1).expand(-1, group, -1, -1)


def by_token(tensor: Tensor, batch: int) -> Tensor:
    return tensor.unflatten(0, (batch, -1)).flatten(1, 2).transpose(1, 2)


class CpuFlash(Library):
    name = "torch"
    version = str(torch.__version__)
    has_all_masks = False
    has_variable_lengths = False

    def head_sizes(self, dim_qk: int, dim_v: int) -> tuple[int, int]:
        return max(dim_qk, dim_v), max(dim_qk, dim_v)

    def forward(self, call: Call, q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        batch, tokens, heads, _ = q.shape
        operands = (by_kv_head(each, k.shape[2], heads // k.shape[2]) for each in (q, k, v))
        out, lse = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
            *operands, 0.0, call.causal, scale=call.scale
        )
        return by_token(out, batch), lse.reshape(batch, heads, tokens)

    def backward(
        self, call: Call, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor, d_out: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        batch, tokens, heads, _ = q.shape
        group = heads // k.shape[2]
        operands = (by_kv_head(each, k.shape[2], group) for each in (d_out, q, k, v, out))
        dq, dk, dv = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward(
            *operands, lse.reshape(-1, group, tokens), 0.0, call.causal, scale=call.scale
        )
        if group > 1:
            dk, dv = dk.sum(1, keepdim=True), dv.sum(1, keepdim=True)
        return by_token(dq, batch), by_token(dk, batch), by_token(dv, batch)
