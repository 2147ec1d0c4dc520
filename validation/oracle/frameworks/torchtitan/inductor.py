"""Inductor with the scheduler that it uses for a GPU, which fuses more than the CPU's and so stores less."""

from types import SimpleNamespace

import torch.utils._triton
from torch._inductor import async_compile, config, graph, ir

from ...fake_gpu import compile_without_kernels


def compile_for_triton() -> None:
    """The kernels' source is written, but neither built nor run."""
    compile_without_kernels()
    config.cpu_backend = "triton"
    async_compile.AsyncCompile.triton = lambda *_, **__: SimpleNamespace(run=lambda *_, **__: None)
    torch.utils._triton.triton_hash_with_backend = lambda: ""  # it asks the GPU's driver
    ir.is_cpu = lambda _: False  # it picks the thresholds for storing a value instead of computing it again
    graph.GraphLowering.is_unspec_arg = lambda *_: False  # a kernel would take a CPU scalar by its value
