"""The real machine: rank 0 gives the orders, and every rank carries them out."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from .._torch.executor import versions_of
from .._torch.runner import measure
from .._torch.timer import time_kernels
from .._torch.timer.command import kernels_of
from .._torch.world import LIBRARY_TIMEOUT, World
from .machine import Device, Group, Kernels, Request
from .transfers import time_transfer

TOPOLOGY_COMMANDS = {
    "nvidia": [["nvidia-smi", "topo", "-m"]],
    "amd": [["rocm-smi", "--showtopo"], ["amd-smi", "topology"]],
}
TOPOLOGY_TIMEOUT_S = 30


def device_of(world: World) -> Device:
    host = world.hosts[world.rank]
    if not world.has_gpus:
        return Device(host, world.device_name, "cpu")
    gpu = torch.cuda.get_device_properties(world.device)
    return Device(
        host,
        world.device_name,
        "amd" if torch.version.hip else "nvidia",
        memory_bytes=gpu.total_memory,
        free_bytes=torch.cuda.mem_get_info(world.device)[0],
        sms=gpu.multi_processor_count,
        capability=10 * gpu.major + gpu.minor,
    )


class Worker:
    """One rank's part of each order. It reads and writes only files of its own, so hosts need share none."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.groups: dict[Group, dist.ProcessGroup] = {}

    def describe(self) -> Device:
        return device_of(self.world)

    def time_kernels(self, requests: Mapping[int, Request], seconds: float) -> str:
        world = self.world
        if (request := requests.get(world.rank)) is None:
            return ""

        def on_progress(_done: int, _total: int, text: str) -> None:
            world.expect("timing kernels")
            if "skipped: " in text and (world.rank == 0 or request != requests.get(0)):
                print(f"rank {world.rank}: {text}", file=sys.stderr, flush=True)

        world.expect("timing kernels")
        names = [request.attention] if request.attention else None if request.kind == "attention" else []
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "kernels.csv")
            rows = time_kernels({request.kind: [request.shape]}, file, world.device, seconds, names, on_progress)
            return file.read_text(encoding="utf-8") if rows else ""

    def time_transfer(self, op: str, group: Group, size_bytes: int, seconds: float) -> float:
        world = self.world
        world.expect(f"timing {op} of {size_bytes:,} bytes on {group.ranks} ranks")
        per_node = world.hosts.count(world.hosts[0])
        members = [node * per_node + place for node in range(group.nodes) for place in range(group.per_node)]
        if group not in self.groups:
            self.groups[group] = dist.new_group(members, LIBRARY_TIMEOUT)
        if world.rank not in members:
            return 0
        return time_transfer(op, self.groups[group], size_bytes, world.device, seconds)

    def measure(self, job: str, check: bool, iterations: int, warm_up_s: float) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "job.json")
            file.write_text(job, encoding="utf-8")
            measured = measure(self.world, file, check=check, iterations=iterations, warm_up_s=warm_up_s)
        return measured.json if self.world.rank == 0 else ""

    def take_order(self, order: tuple[str, tuple[Any, ...]] | None = None) -> list[Any] | None:
        """Carries out rank 0's, and returns every rank's answer; None if there are no more."""
        self.world.expect("waiting for rank 0's next step" if self.world.rank else "starting its next step")
        if (order := self.world.gather(order)[0]) is None:
            return None
        answer = getattr(self, order[0])(*order[1])
        if self.world.has_gpus:
            torch.cuda.empty_cache()  # NCCL allocates beside PyTorch
        self.world.expect("waiting for the other ranks")
        answers = self.world.gather(answer)
        self.world.expect("fitting and writing the results")
        return answers

    def serve(self) -> None:
        while self.take_order() is not None:
            pass


class Ranks:
    """A Machine, on rank 0."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.worker = Worker(world)
        self.versions = versions_of(world, None)
        self.devices: list[Device] = self.order("describe")

    def order(self, name: str, *arguments: Any) -> list[Any]:
        return self.worker.take_order((name, arguments)) or []

    def dismiss(self) -> None:
        self.worker.take_order(None)

    def grid(self) -> Kernels:
        return kernels_of(None, self.world.device)

    def topology(self) -> str | None:
        for command in TOPOLOGY_COMMANDS.get(self.devices[0].maker, []):
            if shutil.which(command[0]):
                try:
                    return subprocess.check_output(command, text=True, errors="replace", timeout=TOPOLOGY_TIMEOUT_S)
                except (OSError, subprocess.SubprocessError) as error:
                    print(f"note: {error}", file=sys.stderr, flush=True)
        return None

    def time_kernels(self, requests: Mapping[int, Request], seconds: float) -> dict[int, str]:
        tables = self.order("time_kernels", requests, seconds)
        return {rank: tables[rank] for rank in requests}

    def time_transfer(self, op: str, group: Group, size_bytes: int, seconds: float) -> float:
        return float(max(self.order("time_transfer", op, group, size_bytes, seconds)))

    def measure(self, job: str, check: bool, iterations: int, warm_up_s: float) -> str:
        return str(self.order("measure", job, check, iterations, warm_up_s)[0])
