"""What the library's runner calls to get memory and tasks from PyTorch (python/module/runner)."""

import os
from functools import partial

import torch

from .attention import AttentionKernel
from .errors import RunError
from .kernels import Kernels
from .streams import CudaStreams, Streams, ThreadStreams
from .tasks import Launch, Task, transfer_task
from .world import World

DTYPES = {"bf16": torch.bfloat16, "fp32": torch.float32}
GIB = 2**30


def versions_of(world: World, attention: AttentionKernel | None) -> str:
    parts = [f"PyTorch {torch.__version__}"]
    if world.has_gpus:
        nccl = ".".join(map(str, torch.cuda.nccl.version()))
        is_amd = torch.version.hip is not None
        parts += [f"ROCm {torch.version.hip}, RCCL {nccl}" if is_amd else f"CUDA {torch.version.cuda}, NCCL {nccl}"]
    else:
        parts += ["gloo"]
    return ", ".join(parts + ([f"attention kernel {attention.name} {attention.version}"] if attention else []))


class Executor:
    def __init__(self, world: World, attention: AttentionKernel | None) -> None:
        self.world = world
        self.device_name = world.device_name
        self.versions = versions_of(world, attention)
        # gloo's reduce-scatter is an all-reduce, which sends twice the bytes.
        self.has_collectives = world.has_gpus
        self.kernels = Kernels(attention)
        self.streams: Streams = CudaStreams(world) if world.has_gpus else ThreadStreams(world)
        self.transfer_task = partial(transfer_task, world)

    def allocate(self, size_bytes: int, used_bytes: int) -> torch.Tensor:
        if not self.world.has_gpus:
            # Linux grants more than it has, and kills the process when the pages are touched.
            sharers = self.world.hosts.count(self.world.hosts[self.world.rank])
            limit_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / sharers
            if used_bytes + size_bytes > limit_bytes:
                raise RunError(
                    f"too little memory: {size_bytes / GIB:,.1f} GiB more is needed, with {used_bytes / GIB:,.1f} GiB "
                    f"of this rank's {limit_bytes / GIB:,.1f} GiB in use; export a shorter context"
                )
        return torch.empty(size_bytes, dtype=torch.uint8, device=self.world.device)

    def view(
        self, memory: torch.Tensor | None, offset_bytes: int, type: str, sizes: list[int], strides: list[int]
    ) -> torch.Tensor:
        """As [token, sequence, column]. A tensor of no elements may have no memory."""
        dtype = DTYPES[type]
        if 0 in sizes or memory is None:
            return torch.empty(sizes, dtype=dtype, device=self.world.device)
        return memory.view(dtype).as_strided(sizes, strides, offset_bytes // dtype.itemsize)

    def copy_and_wait(self, to: torch.Tensor | memoryview, source: torch.Tensor | memoryview) -> None:
        def as_tensor(side: torch.Tensor | memoryview) -> torch.Tensor:
            return torch.frombuffer(side, dtype=torch.uint8) if isinstance(side, memoryview) else side

        as_tensor(to).copy_(as_tensor(source))
        self.drain()

    def drain(self) -> None:
        if self.world.has_gpus:
            torch.cuda.synchronize()

    def kernel_task(self, name: str, stream: int, after: list[int], launches: list[Launch]) -> Task:
        return Task(name, stream, after, launches)
