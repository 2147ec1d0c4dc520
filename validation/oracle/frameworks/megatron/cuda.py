"""Makes the CPU pass for one H100, since Megatron and Transformer Engine ask for CUDA by name."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.distributed.device_mesh import DeviceMesh

from ...tracker import Tracker

H100 = SimpleNamespace(name="H100", major=9, minor=0, multi_processor_count=132)
FACTORIES = "empty zeros ones full arange tensor empty_like zeros_like ones_like full_like".split()


def nothing(*_args: Any, **_kwargs: Any) -> None:
    """Stands in for a call that allocates nothing."""


class Event(torch.cpu.Event):
    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        pass


class Stream(torch.cpu.Stream):
    """The tracker reads the CPU's current stream, so each of these gets a pool of its own."""

    synchronize = nothing

    def record_event(self, event: Event | None = None) -> Event:
        return event or Event()


def gather_copies(gathered: list[Any], own: Any, group: Any = None) -> None:
    """Objects travel as the bytes of a tensor, which a fake one lacks. Every rank answers as this one does."""
    gathered[:] = [own] * len(gathered)


def cuda_type(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> Any:
    return tensor.to(dtype) if dtype else torch._C.TensorBase.type(tensor).replace("torch.", "torch.cuda.")


def on_cpu(device: Any) -> Any:
    return "cpu" if isinstance(device, int) or str(device).startswith("cuda") else device


def with_cpu_device(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def allocate(*args: Any, **kwargs: Any) -> Any:
        if "device" in kwargs:
            kwargs["device"] = on_cpu(kwargs["device"])
        kwargs.pop("pin_memory", None)
        return function(*args, **kwargs)

    return allocate


def pretend_cuda(tracker: Tracker) -> None:
    """Must run before either framework is imported."""
    for name in FACTORIES:
        setattr(torch, name, with_cpu_device(getattr(torch, name)))
    tracker.stand_ins[torch.ops.aten.new_empty.default] = with_cpu_device(torch.ops.aten.new_empty.default)
    to, from_group = with_cpu_device(torch.Tensor.to), DeviceMesh.from_group
    replacements: dict[Any, dict[str, Any]] = {
        torch.cuda: {
            "Event": Event,
            "Stream": Stream,
            "stream": torch.cpu.stream,
            "current_stream": torch.cpu.current_stream,
            "default_stream": lambda *_: torch.cpu._default_cpu_stream,
            "current_device": lambda: 0,
            "is_available": lambda: True,
            "get_device_properties": lambda *_: H100,
            "is_current_stream_capturing": lambda: False,
            "synchronize": nothing,
            "manual_seed": nothing,
            "get_rng_state": nothing,
            "set_rng_state": nothing,
            "_lazy_call": nothing,
        },
        torch.cuda.random: {"get_rng_state": nothing},
        torch: {"get_rng_state": lambda: torch.tensor(0), "set_rng_state": nothing},  # a readable constant
        torch.jit: {"script": lambda function: function},  # which both name, though PyTorch has dropped it
        torch.distributed: {"all_gather_object": gather_copies, "broadcast_object_list": nothing},
        torch.cuda.nvtx: {"range_push": nothing, "range_pop": nothing},
        torch.cpu.Stream: {"record_event": Stream.record_event, "synchronize": nothing},
        torch.Tensor: {
            "cuda": lambda tensor, *_args, **_kwargs: tensor,
            "to": lambda tensor, *args, **kwargs: to(tensor, *map(on_cpu, args[:1]), *args[1:], **kwargs),
            "type": cuda_type,
            "record_stream": nothing,
        },
        FakeTensor: {"is_cuda": True},
        # Casts and moves fail on fake weights, which are made in their final type.
        torch.nn.Module: {"_apply": lambda module, *_: module},
        DeviceMesh: {"from_group": staticmethod(lambda group, device_type, **rest: from_group(group, "cpu", **rest))},
    }
    for owner, members in replacements.items():
        mock.patch.multiple(owner, create=True, **members).start()


def fuse_compiled_functions(tracker: Tracker) -> None:
    """Both frameworks compile short chains of elementwise operators. Each becomes a kernel with only its outputs."""

    def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def fused(*args: Any, **kwargs: Any) -> Any:
            with tracker.paused():
                outputs = function(*args, **kwargs)
            tracker.label(outputs, "")
            return outputs

        return fused

    mock.patch.object(torch, "compile", fuse).start()
