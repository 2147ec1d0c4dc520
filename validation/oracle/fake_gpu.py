"""Makes fake CPU tensors allocate as a GPU's would. The changes last as long as the process."""

from typing import Any
from unittest import mock

import torch
import torch.distributed as dist
import torch.distributed._tools.fake_collectives  # noqa: F401  (registers fake kernels for the c10d operators)
import torch.nn.functional as F
from torch._subclasses.fake_tensor import FakeTensorMode, unset_fake_temporarily
from torch.distributed.device_mesh import DeviceMesh
from torch.testing._internal.distributed.fake_pg import FakeStore

plain_rms_norm = F.rms_norm


def scaled_dot_product_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    """Calls CUDA's flash operator, whose fake kernel works on any device. PyTorch's ring patches it by this name."""
    if attn_mask is not None:
        raise ValueError("flash attention takes no dense mask")
    if torch.is_autocast_enabled("cpu"):
        query, key, value = (tensor.to(torch.get_autocast_dtype("cpu")) for tensor in (query, key, value))
    return torch.ops.aten._scaled_dot_product_flash_attention(query, key, value, dropout_p, is_causal, scale=scale)[0]


class FusedRmsNorm(torch.autograd.Function):
    """Keeps what CUDA's _fused_rms_norm keeps: the input, and an fp32 scale for each row."""

    @staticmethod
    def forward(ctx: Any, rows: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(rows, weight, torch.empty_like(rows[..., :1], dtype=torch.float32))
        return rows * weight

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        weight = ctx.saved_tensors[1]
        return gradient * weight, torch.empty_like(weight)


def rms_norm(rows: torch.Tensor, shape: Any, weight: torch.Tensor, eps: float | None = None) -> torch.Tensor:
    """The CPU's operator would keep fp32 copies. The compiler takes it apart on either device."""
    if torch.compiler.is_compiling():
        return plain_rms_norm(rows, shape, weight, eps)
    return FusedRmsNorm.apply(rows, weight)


def start_world(ranks: int, rank: int = 0) -> None:
    """Joins a process group whose collectives move nothing, and puts CUDA's operators in place of the CPU's."""
    dist.init_process_group("fake", rank=rank, world_size=ranks, store=FakeStore())
    F.scaled_dot_product_attention = scaled_dot_product_attention
    F.rms_norm = rms_norm
    # Joining meshes reads the values of their tensors of ranks.
    DeviceMesh._concatenate = staticmethod(unset_fake_temporarily()(DeviceMesh._concatenate))


def fake_tensors() -> FakeTensorMode:
    return FakeTensorMode(allow_non_fake_inputs=True)


def materialize(model: torch.nn.Module) -> None:
    """Inside fake_tensors(), gives a model on the meta device fake tensors. Tied weights stay tied."""
    fakes: dict[torch.Tensor, torch.Tensor] = {}
    for module in model.modules():
        for name, meta in module.named_parameters(recurse=False, remove_duplicate=False):
            if meta not in fakes:
                fakes[meta] = torch.nn.Parameter(torch.empty(meta.shape, dtype=meta.dtype), meta.requires_grad)
            module._parameters[name] = fakes[meta]
        for name, meta in module.named_buffers(recurse=False, remove_duplicate=False):
            module._buffers[name] = torch.empty(meta.shape, dtype=meta.dtype)


def compile_without_kernels() -> None:
    """Inductor still partitions, fuses and plans its buffers, but neither builds nor runs a kernel."""
    from torch._inductor import async_compile, config, cpu_vec_isa, ir  # slow to import

    config.compile_threads = 1
    config.force_disable_caches = True
    config.size_asserts = config.alignment_asserts = False
    config.cpp.simdlen = 1
    cpu_vec_isa.valid_vec_isa_list = lambda: []
    async_compile.AsyncCompile.cpp_pybinding = lambda *_, **__: lambda *_: None

    # For a CPU, Inductor would store every exp or log that is read twice.
    as_on_gpu = mock.patch.object(ir, "is_cpu", lambda _: False)
    ir.StorageBox.should_realize_on_reuse = as_on_gpu(ir.StorageBox.should_realize_on_reuse)

    # The generated code allocates and views through these, which bypass the dispatcher.
    guards = torch._C._dynamo.guards
    guards._empty_strided_cpu = lambda size, stride, dtype: torch.empty_strided(size, stride, dtype=dtype)
    guards._reinterpret_tensor = lambda tensor, size, stride, offset=0: tensor.as_strided(
        size, stride, tensor.storage_offset() + offset
    )
