"""Follows every storage and collective of one rank."""

import contextlib
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.distributed._functional_collectives import AsyncCollectiveTensor
from torch.distributed.tensor import DTensor
from torch.distributed.tensor._sharding_prop import ShardingPropagator
from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass_type

from .collectives import Collective, as_collective, tensors_in
from .events import Allocation, Event
from .origins import Origins

WAITS = (torch.ops._c10d_functional.wait_tensor.default, torch.ops._c10d_functional.wait_tensors.default)


def local_tensor(tensor: torch.Tensor) -> torch.Tensor:
    while isinstance(tensor, DTensor | AsyncCollectiveTensor):
        tensor = tensor._local_tensor if isinstance(tensor, DTensor) else tensor.elem
    return tensor


class Tracker(TorchDispatchMode):
    """Sees what is allocated inside `with tracker.tracking()`, and older tensors once they are labelled."""

    def __init__(self) -> None:
        super().__init__()
        self.events: list[Event] = []
        self.steps: list[range] = []  # positions in events
        self.collectives: Counter[Collective] = Counter()  # of the last step
        self.phase = "setup"
        self.origins = Origins()
        # Run in place of an operator that reads values, or that a CPU lacks. Their results are tracked.
        self.stand_ins: dict[Any, Callable[..., Any]] = {}
        self._live: dict[int, Allocation | None] = {}  # by storage; None while it is empty
        self._in_flight: dict[int, list[Any]] = {}  # the input storages of a collective, by its output's
        self._streams = [torch.cpu.current_stream()]
        self._is_paused = False
        self._step_start = 0

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    @contextlib.contextmanager
    def tracking(self) -> Iterator[None]:
        resize = torch.UntypedStorage.resize_
        propagate = ShardingPropagator._propagate_tensor_meta_non_cached

        # FSDP2 frees and restores weights by resizing their storages, which the dispatcher does not see.
        def tracked_resize(storage: torch.UntypedStorage, size_bytes: int) -> Any:
            if storage._cdata in self._live and size_bytes != storage.nbytes():
                self._release(storage._cdata)
                self._allocate(storage._cdata, size_bytes, "resize_", "uint8", (size_bytes,))
            return resize(storage, size_bytes)

        # DTensor tries each operator on whole-size tensors to learn its result's shape.
        untracked_propagate = self.paused()(propagate)
        with (
            mock.patch.object(torch.UntypedStorage, "resize_", tracked_resize),
            # There is nothing to copy, and the fake tensors' cache of operators would keep both storages for ever.
            mock.patch.object(torch.UntypedStorage, "copy_", lambda storage, _source: storage),
            mock.patch.object(ShardingPropagator, "_propagate_tensor_meta_non_cached", untracked_propagate),
            self,
        ):
            yield

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For tensors that a real run keeps on the host, or never makes."""
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused

    def start_step(self) -> None:
        self._step_start = len(self.events)
        self.collectives.clear()

    def end_step(self) -> None:
        """Frees after the last step's end, as the driver returns, are no part of the job."""
        self.steps.append(range(self._step_start, len(self.events)))

    def label(self, tensors: Any, label: str) -> None:
        """Names the tensors in any nesting of lists and mappings, and counts those that were not yet seen."""
        for tensor in map(local_tensor, tensors_in(tensors)):
            self._see(tensor, "existing")
            if allocation := self._live.get(tensor.untyped_storage()._cdata):
                allocation.label = label

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if any(kind is not FakeTensor and is_traceable_wrapper_subclass_type(kind) for kind in types):
            return NotImplemented  # a DTensor unwraps itself, and comes back with its local tensor
        if self._is_paused or func is torch.ops.prim.device.default:
            return func(*args, **kwargs)
        if func in WAITS:
            for tensor in tensors_in(args):
                self._in_flight.pop(tensor.untyped_storage()._cdata, None)
            return args[0]  # the fake kernel would return a copy
        result = self.stand_ins.get(func, func)(*args, **kwargs)
        if func.is_view:
            return result
        outputs = [result] if isinstance(result, torch.Tensor) else tensors_in(result)
        for tensor in map(local_tensor, outputs):
            self._see(tensor, func._overloadpacket.__name__)
        if collective := as_collective(func, args, kwargs):
            self.collectives[collective] += 1
            if func.namespace == "_c10d_functional":  # ProcessGroupNCCL holds the inputs until the wait
                key = outputs[0].untyped_storage()._cdata
                inputs = (tensor.untyped_storage() for tensor in tensors_in(args))
                self._in_flight[key] = [storage for storage in inputs if storage._cdata != key]
        return result

    def _see(self, tensor: torch.Tensor, operator: str) -> None:
        storage = tensor.untyped_storage()
        if storage._cdata not in self._live and tensor.device.type != "meta":
            dtype = str(tensor.dtype).removeprefix("torch.")
            self._allocate(storage._cdata, storage.nbytes(), operator, dtype, tuple(tensor.shape))
            weakref.finalize(storage, self._forget, storage._cdata)

    def _allocate(self, key: int, size_bytes: int, operator: str, dtype: str, shape: tuple[int, ...]) -> None:
        self._live[key] = None
        if size_bytes == 0:
            return
        stream = torch.cpu.current_stream()
        if stream not in self._streams:
            self._streams.append(stream)
        origin = self.origins.current()
        allocation = Allocation(size_bytes, self._streams.index(stream), self.phase, origin, operator, dtype, shape)
        self._live[key] = allocation
        self.events.append(Event(allocation, is_free=False))

    def _release(self, key: int) -> None:
        if allocation := self._live.pop(key):
            self.events.append(Event(allocation, is_free=True))

    def _forget(self, key: int) -> None:
        self._release(key)
        self._in_flight.pop(key, None)
