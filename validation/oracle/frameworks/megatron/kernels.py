"""Stand-ins for the compiled half of Transformer Engine: each allocates what the C++ allocates, and computes nothing.

The sources are transformer_engine/pytorch/csrc/extensions and, for cuDNN's workspace, cudnn-frontend's
scaled_dot_product_flash_attention.h. A kernel that is not here raises when it is called.
"""

import dataclasses
import importlib
import os
import sys
import types
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from .cuda import nothing

CUDNN_VERSION = 91701  # 9.17.1; only the choice of a backend reads it
CUBLAS_STREAMS = 4  # of grouped products, each with a workspace
FP32_BYTES = 4


class Enumeration(type):
    """A C++ enumeration or class. Its members are numbered as they are first named."""

    def __getattr__(cls, name: str) -> int:
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(cls, name, len(vars(cls)))
        return int(getattr(cls, name))


def enumeration(name: str, **members: int) -> Any:
    return Enumeration(name, (), members)


DType = enumeration("DType")
Backend = enumeration("NVTE_Fused_Attn_Backend", NVTE_No_Backend=-1, NVTE_F16_arbitrary_seqlen=1)
DTYPES = {DType.kFloat32: torch.float32, DType.kFloat16: torch.float16, DType.kBFloat16: torch.bfloat16}


def generic_gemm(
    a: Tensor, a_transposed: bool, b: Tensor, b_transposed: bool, out: Tensor | None, _quantizer: None,
    dtype: int | None, bias: Tensor | None, _bias_dtype: int, _gelu: bool, _gelu_input: None, backward: bool,
    *_args: Any, **_kwargs: Any,
) -> tuple[Tensor, Tensor | None, None, None]:  # fmt: skip
    if out is None:
        rows = b.shape[-1:] if b_transposed else b.shape[:-1]
        columns = a.shape[:-1].numel() if a_transposed else a.shape[-1]
        out = a.new_empty(*rows, columns, dtype=a.dtype if dtype is None else DTYPES[dtype])
    return out, out.new_empty(b.shape[-1]) if backward and bias is not None else None, None, None


def te_general_grouped_gemm(*args: Any) -> list[Tensor]:
    """Its caller allocates the outputs. It returns the biases that it was given."""
    return list(args[7])


def rmsnorm_fwd(
    x: Tensor, _weight: Tensor, _eps: float, out: Tensor | None, *_args: Any
) -> tuple[Tensor, None, Tensor]:
    inverse_deviation = x.new_empty(x.shape[:-1].numel(), dtype=torch.float32)
    return x.new_empty(x.shape) if out is None else out, None, inverse_deviation


def rmsnorm_bwd(gradient: Tensor, x: Tensor, _deviation: Tensor, weight: Tensor, *_args: Any) -> tuple[Tensor, Tensor]:
    gradient, x = gradient.contiguous(), x.contiguous()
    return torch.empty_like(x), torch.empty_like(weight)


def fused_rope(x: Tensor, *_args: Any) -> Tensor:
    return x.new_empty(x.shape)


def fused_attn_fwd(*args: Any) -> list[Tensor]:
    """The output, its log-sum-exp and the generator's state."""
    q, _, v = args[14:17]
    tokens, batch, heads, _ = q.shape
    out = q.new_empty(tokens, batch, heads, v.shape[-1])
    return [out, q.new_empty(batch, heads, tokens, 1, dtype=torch.float32), q.new_empty(2, dtype=torch.int64)]


def attention_workspace_bytes(q: Tensor, k: Tensor, v: Tensor) -> int:
    """cuDNN sums dQ and each row of dO x O in fp32. Where heads share K and V, it writes dK and dV for each head."""
    sums = (q.numel() + q.shape[:-1].numel()) * FP32_BYTES
    group = q.shape[-2] // k.shape[-2]
    return int(sums + (group * (k.nbytes + v.nbytes) if group > 1 else 0))


def fused_attn_bwd(*args: Any) -> list[Tensor | None]:
    q, k, v = args[14:17]
    gradients = [x.new_empty(x.shape) for x in (q, k, v)]
    q.new_empty(attention_workspace_bytes(q, k, v), dtype=torch.uint8)
    return [*gradients, None, None]


def multi_tensor_l2norm(*_args: Any) -> tuple[Tensor, Tensor]:
    return torch.empty(1), torch.empty(0)


def missing(name: str) -> Any:
    """Any other name in the extension: a class or enumeration, or a kernel that raises."""
    if name.startswith("__"):
        raise AttributeError(name)
    if name[0].isupper():
        return vars(sys.modules["transformer_engine_torch"]).setdefault(name, enumeration(name))
    return mock.Mock(side_effect=NotImplementedError(f"the oracle has no stand-in for Transformer Engine's {name}"))


def module_of(name: str, **members: Any) -> None:
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)


def import_transformer_engine() -> None:
    """Imports its Python over these stand-ins. Its Triton kernels write to tensors that the Python allocates."""
    import triton

    module_of(
        "transformer_engine_torch",
        __getattr__=missing,
        DType=DType,
        NVTE_Fused_Attn_Backend=Backend,
        get_fused_attn_backend=lambda *_: Backend.NVTE_F16_arbitrary_seqlen,
        get_cudnn_version=lambda: CUDNN_VERSION,
        get_num_cublas_streams=lambda: CUBLAS_STREAMS,
        generic_gemm=generic_gemm,
        te_general_grouped_gemm=te_general_grouped_gemm,
        rmsnorm_fwd=rmsnorm_fwd,
        rmsnorm_bwd=rmsnorm_bwd,
        fused_rope_forward=fused_rope,
        fused_rope_backward=fused_rope,
        fused_attn_fwd=fused_attn_fwd,
        fused_attn_bwd=fused_attn_bwd,
        multi_tensor_l2norm=multi_tensor_l2norm,
        multi_tensor_scale=nothing,
        multi_tensor_adam=nothing,
    )
    # Apex's products that add to a gradient in place, which Megatron's own output layer calls.
    module_of("fused_weight_gradient_mlp_cuda", wgrad_gemm_accum_fp32=nothing, wgrad_gemm_accum_fp16=nothing)
    sys.modules["transformer_engine.pytorch.onnx_extensions"] = mock.Mock()
    mock.patch.object(triton.runtime.KernelInterface, "__getitem__", lambda *_: nothing).start()
    sys.modules.pop("transformer_engine", None)  # hidden from other frameworks, for which importing it would fail
    os.environ["NVTE_PROJECT_BUILDING"] = "1"  # loads no CUDA library
    mock.patch("transformer_engine.common.load_framework_extension").start()
    importlib.import_module("transformer_engine.pytorch")
    vars(sys.modules["transformer_engine.pytorch.cpp_extensions"])["__getattr__"] = missing  # it star-imports them
    # It takes a fake tensor for a type that cuDNN does not know.
    attention = sys.modules["transformer_engine.pytorch.attention.dot_product_attention.utils"]
    choose = attention.get_attention_backend
    vars(attention)["get_attention_backend"] = lambda asked: choose(dataclasses.replace(asked, qkv_type=Tensor))
