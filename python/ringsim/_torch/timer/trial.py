"""One kernel to time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

Shape = dict[str, Any]  # an entry of a job's kernels
Cells = dict[str, Any]  # of a row of the CSV
Launch = Callable[[], object]


class Unsupported(Exception):
    """Why a shape is skipped."""


class Trial(NamedTuple):
    description: str
    cells: Cells
    prepare: Callable[[], Launch]  # makes new operands each time
    flops: float
    elements: float  # of all its tensors


def timed_type(name: str) -> str:
    """The runners hold fp16 as bf16, which is as fast."""
    return "bf16" if name == "fp16" else name


def random_tensor(device: torch.device, dtype: str, *size: int) -> torch.Tensor:
    """Not zeros, on which a GPU runs faster."""
    if dtype == "fp8":
        raise Unsupported("in fp8, only single matrix products are timed")
    return torch.randn(size, dtype=torch.float32 if dtype == "fp32" else torch.bfloat16, device=device)
