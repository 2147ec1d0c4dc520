"""Transformer Engine's fused attention, which is cuDNN as Megatron calls it."""

import importlib
import importlib.metadata
import os

import torch

from ..errors import RunError
from .attention_trials import attention_cells, random_qkv, trial_of
from .trial import Launch, Shape, Trial, Unsupported

DISTRIBUTION = "transformer-engine"


def version() -> str | None:
    try:
        return importlib.metadata.version(DISTRIBUTION)
    except importlib.metadata.PackageNotFoundError:
        return None


def is_installed() -> bool:
    return version() is not None


def attention_trial(shape: Shape, device: torch.device) -> Trial:
    if not is_installed():
        raise RunError(
            f"te needs the package {DISTRIBUTION}: pip install --no-build-isolation '{DISTRIBUTION}[pytorch]'. "
            "Or choose another kernel with --kernel"
        )
    # It frees what it saved after one backward pass, so that is timed with its forward one. Calibration parts them.
    cells = attention_cells(shape) | {"implementation": "cudnn-te", "version": version()}
    cells["pass"] = "fwd" if shape["pass"] == "forward" else "fwd+bwd"
    causal, square = shape["mask"] == "causal", shape["q_len"] == shape["kv_len"]

    def prepare() -> Launch:
        if shape["window"] and not causal:
            raise Unsupported("its windows need a causal mask")
        os.environ.update(NVTE_FUSED_ATTN="1", NVTE_FLASH_ATTN="0", NVTE_UNFUSED_ATTN="0")  # or another may run
        attend = importlib.import_module("transformer_engine.pytorch").DotProductAttention(
            shape["heads"],
            (shape["dim_qk"], shape["dim_v"]),
            num_gqa_groups=shape["kv_heads"],
            qkv_format="sbhd",
            attn_mask_type=("causal" if square else "causal_bottom_right") if causal else "no_mask",
            window_size=(shape["window"] - 1, 0 if causal else -1),
            attention_type="self" if square else "cross",
        )
        inputs = [each.contiguous().requires_grad_() for each in random_qkv(cells, shape["q_len"], device)]
        if shape["pass"] == "forward":
            return lambda: attend(*inputs)
        d_out = torch.randn_like(attend(*inputs))
        return lambda: torch.autograd.grad(attend(*inputs), inputs, d_out)

    return trial_of(cells, shape["q_len"], prepare)
