"""What the probe knows of the ranks, and what it can ask of them."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from .._errors import InputError

Kernels = dict[str, list[dict[str, Any]]]  # that key of a job file


class Device(NamedTuple):
    """One rank's. A CPU has no memory, SMs or capability here."""

    host: str
    name: str
    maker: Literal["nvidia", "amd", "cpu"]
    memory_bytes: int = 0
    free_bytes: int = 0
    sms: int = 0
    capability: int = 0  # as in 90


class Request(NamedTuple):
    """One kernel to time."""

    kind: str  # a list of a job file's "kernels"
    shape: dict[str, Any]
    attention: str | None = None  # which kernel; None: all that are installed

    @property
    def key(self) -> str:
        return " ".join([self.attention or self.kind, *(f"{name}={self.shape[name]}" for name in sorted(self.shape))])


class Group(NamedTuple):
    """The first `per_node` ranks of each of the first `nodes` nodes."""

    per_node: int
    nodes: int

    @property
    def ranks(self) -> int:
        return self.per_node * self.nodes


class Machine(Protocol):
    devices: list[Device]  # by rank
    versions: str

    def grid(self) -> Kernels:
        """What ringsim.bench times without a job."""

    def topology(self) -> str | None:
        """What the driver's tool prints of the first node, if there is such a tool."""

    def time_kernels(self, requests: Mapping[int, Request], seconds: float) -> dict[int, str]:
        """Has these ranks each time a kernel, all at once. Returns their CSVs."""

    def time_transfer(self, op: str, group: Group, size_bytes: int, seconds: float) -> float:
        """The time of one operation on the group's slowest rank, while the other ranks rest."""

    def measure(self, job: str, check: bool, iterations: int, warm_up_s: float) -> str:
        """From the text of a job file to that of its measurement."""


class Nodes(NamedTuple):
    """Nodes that are all alike."""

    hosts: list[str]
    per_node: int
    device: Device  # with the least free memory

    @property
    def ranks(self) -> int:
        return self.per_node * len(self.hosts)

    @property
    def is_cpu(self) -> bool:
        return self.device.maker == "cpu"

    def __str__(self) -> str:
        count = len(self.hosts)
        return f"{self.ranks} x {self.device.name} in {count} node{'s' * (count > 1)}"


def nodes_of(devices: Sequence[Device]) -> Nodes:
    """Refuses ranks that one cluster file cannot describe."""
    first = devices[0]
    for rank, device in enumerate(devices):
        if (device.name, device.sms) != (first.name, first.sms):
            ours, theirs = (f"{one.name} with {one.sms} SMs" if one.sms else one.name for one in (first, device))
            raise InputError(
                f"rank {rank} on {device.host} has another kind of device than rank 0: {theirs}, not {ours}. "
                "A cluster has one kind, so probe each kind apart"
            )
    runs = [(host, len(list(ranks))) for host, ranks in itertools.groupby(device.host for device in devices)]
    hosts = [host for host, _ in runs]
    if len(set(hosts)) < len(hosts):
        raise InputError("the ranks of a node are not numbered in a row; start them with srun --distribution=block")
    for host, count in runs:
        if count != runs[0][1]:
            raise InputError(
                f"{hosts[0]} has {runs[0][1]} of the ranks and {host} has {count}; give each node as many, "
                "with torchrun --nproc-per-node or srun --ntasks-per-node"
            )
    return Nodes(hosts, runs[0][1], min(devices, key=lambda device: device.free_bytes))
