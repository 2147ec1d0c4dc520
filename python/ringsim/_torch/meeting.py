"""Where the ranks meet: a store of PyTorch's, apart from the groups that carry their tensors."""

import json
import os
import re
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from .._errors import InputError
from .world import LIBRARY_TIMEOUT

POLL_S = 0.1
FIRST_SLURM_PORT, SLURM_PORTS = 20_000, 10_000  # below those that Linux hands out


def first_host(nodes: str) -> str:
    """Of a Slurm list such as "gpu[007-009,012],login"."""
    return re.sub(r"\[(\d+)[^\]]*\]", r"\1", nodes).split(",")[0]


def store_address() -> tuple[str, int]:
    host, port = os.environ.get("MASTER_ADDR"), os.environ.get("MASTER_PORT", "")
    if nodes := os.environ.get("SLURM_STEP_NODELIST"):
        step = int(os.environ["SLURM_JOB_ID"]) * 16 + int(os.environ["SLURM_STEP_ID"])
        host, port = host or first_host(nodes), port or str(FIRST_SLURM_PORT + step % SLURM_PORTS)
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError("set MASTER_ADDR to rank 0's host and MASTER_PORT to a free port, or start it with torchrun")
    return host, int(port)


class Meeting:
    """Lists that every rank adds to and reads."""

    def __init__(self, rank: int, size: int, expect: Callable[[str], None]) -> None:
        self.rank, self.size = rank, size
        self.address = ""
        if size == 1:
            stores = [dist.HashStore()] * 2
        else:
            host, port = store_address()
            self.address = f"{host}:{port}"
            expect(f"waiting for rank 0 to answer at {self.address}")
            serves = rank == 0 and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
            # A connection takes one request at a time, and the groups' requests can block.
            stores = [
                dist.TCPStore(host, port, is_master=is_master, timeout=LIBRARY_TIMEOUT, wait_for_workers=False)
                for is_master in (serves, False)
            ]
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")  # torchrun's store outlives its restarts
        self.store, self.groups_store = (dist.PrefixStore(f"ringsim/{attempt}", store) for store in stores)

    def add(self, name: str, entry: object) -> None:
        self.store.append(name, json.dumps([self.rank, entry]) + "\n")
        self.store.add(f"{name}/count", 1)

    def count(self, name: str) -> int:
        return int(self.store.add(f"{name}/count", 0))

    def read(self, name: str, count: int, patience: timedelta = LIBRARY_TIMEOUT) -> dict[int, Any]:
        """The entries by rank, in the order in which they came, once `count` have or the patience ends."""
        end_s = time.monotonic() + patience.total_seconds()
        while self.count(name) < count and time.monotonic() < end_s:
            time.sleep(POLL_S / 10)
        return dict(map(json.loads, self.store.get(name).splitlines()))
