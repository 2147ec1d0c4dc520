"""One rank's device, and its groups of peers."""

import os
from collections.abc import Sequence
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist

from .._errors import InputError
from ..lib import _core
from .errors import RunError

T = TypeVar("T")

# Longer than any of ringsim's own deadlines, whose messages name the rank.
LIBRARY_TIMEOUT = timedelta(days=7)


def open_device(local_rank: int) -> torch.device:
    _core.set_launch_order_defaults()
    if not torch.cuda.is_available():
        torch.set_num_threads(1)  # a rank stands for one core, as in the cpu profile
        return torch.device("cpu")
    count = torch.cuda.device_count()
    if 1 < count <= local_rank:
        raise InputError(f"this host has more ranks than its {count} GPUs; start one rank a GPU")
    device = torch.device("cuda", local_rank if count > 1 else 0)  # a launcher may show each rank only its own GPU
    torch.cuda.set_device(device)
    return device


def device_name_of(device: torch.device) -> str:
    """Timings and measurements must agree on it, or `validate` takes them for different devices."""
    return str(torch.cuda.get_device_name(device)) if device.type == "cuda" else "cpu (PyTorch)"


def nccl_options() -> object:
    """Without the priority, NCCL's blocks would queue behind those of a long attention kernel."""
    options = dist.ProcessGroupNCCL.Options(is_high_priority_stream=True)
    options._timeout = LIBRARY_TIMEOUT  # or PyTorch warns that it replaces it
    return options


class World:
    """Making one connects the ranks, and starts PyTorch's default process group."""

    def __init__(self, rank: int, local_rank: int, hosts: list[str], store: dist.Store, watchdog: _core.Watchdog):
        self.rank = rank
        self.size = len(hosts)
        self.hosts = hosts
        self.watchdog = watchdog
        self.groups: dict[tuple[tuple[int, ...], int], dist.ProcessGroup] = {}

        self.expect("opening its device")
        self.device = open_device(local_rank)
        self.has_gpus: bool = self.device.type == "cuda"
        self.device_name = device_name_of(self.device)

        self.expect("connecting to the other ranks")
        self.require_like_devices(store)
        os.environ["TORCH_NCCL_ASYNC_ERROR_HANDLING"] = "0"  # which would abort this rank before it can say why
        dist.init_process_group(
            "nccl" if self.has_gpus else "gloo",
            store=store,
            rank=rank,
            world_size=self.size,
            timeout=LIBRARY_TIMEOUT,
            device_id=self.device if self.has_gpus else None,
        )

    def require_like_devices(self, store: dist.Store) -> None:
        """NCCL's ranks and gloo's would wait for each other."""
        store.set(f"has_gpus/{self.rank}", str(self.has_gpus))
        if not self.has_gpus and b"True" in store.multi_get([f"has_gpus/{rank}" for rank in range(self.size)]):
            raise RunError("PyTorch finds no GPU here, though it does for other ranks; check this host's driver")

    def expect(self, activity: str) -> None:
        """Starts the deadline anew."""
        self.watchdog.expect(activity)

    def gather(self, value: T) -> list[T]:
        """Every rank's value. None returns before all have called."""
        values = [value] * self.size
        dist.all_gather_object(values, value)
        return values

    def group(self, members: Sequence[int], stream: int = 1) -> dist.ProcessGroup:
        """All ranks call it together, each with its own members. A group runs its transfers in turn, so each stream
        has its own."""
        key = tuple(members), stream
        if key not in self.groups:
            self.expect("connecting to the other ranks")
            options = nccl_options() if self.has_gpus else None
            groups = [list(ranks) for ranks in sorted(set(self.gather(key[0])))]
            self.groups[key], _ = dist.new_subgroups_by_enumeration(groups, LIBRARY_TIMEOUT, pg_options=options)
        return self.groups[key]
