"""Blocks of attention on the kernel that the user has installed.

Tensors are strided views [token, sequence, head, dim] whose last axis is dense. The log-sum-exp is fp32
[token, sequence, head], in natural logarithms.
"""

import torch

from .cpu import CpuFlash
from .flash import FlashAttention2, FlashAttention3, FlashAttention4
from .kernel import AttentionKernel
from .operators import Cudnn, TorchFlash
from .pieces import Block

__all__ = ["GPU_LIBRARIES", "AttentionKernel", "Block", "attention_kernel"]

GPU_LIBRARIES = {each.name: each for each in (Cudnn, FlashAttention2, FlashAttention3, FlashAttention4, TorchFlash)}


def attention_kernel(name: str, device: torch.device) -> AttentionKernel:
    """A CPU has only PyTorch's own. RunError says what to install."""
    return AttentionKernel(CpuFlash() if device.type == "cpu" else GPU_LIBRARIES[name](device))
