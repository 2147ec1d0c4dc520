"""Which transfers are timed, and the table of their times."""

import csv
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from .machine import Group, Nodes

COLLECTIVES = ["all_gather", "all_reduce", "reduce_scatter", "all_to_all"]
HEADER = "op,gpus,gpus_per_node,size_bytes,time_us"

# Powers of two of the bytes, coarse before fine, since time may run out. A send's rate rises in steps as it takes more
# channels, so it gets every doubling from 1 MiB.
GPU_SIZES = [20, 24, 28, 12, 30, 26, 22, 16]
GPU_SEND_SIZES = [29, 27, 25, 23, 21]
CPU_SIZES = [20, 23, 12, 18, 22]
CPU_SEND_SIZES = [24, 21, 19, 16]


class Transfer(NamedTuple):
    op: str
    group: Group
    size_bytes: int

    def row(self, seconds: float) -> str:
        return f"{HEADER}\n{self.op},{self.group.ranks},{self.group.per_node},{self.size_bytes},{seconds * 1e6:.6g}\n"


def link_groups(nodes: Nodes) -> list[Group]:
    """All the ranks, a node, a rail, two nodes and a pair."""
    per_node, count = nodes.per_node, len(nodes.hosts)
    groups = [Group(per_node, count), Group(per_node, 1), Group(1, count), Group(per_node, min(2, count))]
    groups.append(Group(min(2, per_node), 1))
    return [group for group in dict.fromkeys(groups) if group.ranks > 1]


def transfers(nodes: Nodes) -> Iterator[Transfer]:
    sizes, send_sizes = (CPU_SIZES, CPU_SEND_SIZES) if nodes.is_cpu else (GPU_SIZES, GPU_SEND_SIZES)
    # gloo's reduce-scatter is an all-reduce, which would pull the link's fit down.
    collectives = [op for op in COLLECTIVES if not (nodes.is_cpu and op == "reduce_scatter")]
    sends = ["sendrecv"]  # a ring needs only these, so they come first
    for ops, powers in [(sends, sizes), (collectives, sizes[:4]), (sends, send_sizes), (collectives, sizes[4:])]:
        for power in powers:
            if not nodes.is_cpu and 2**power > nodes.device.free_bytes / 8:
                continue
            for op in ops:
                for group in link_groups(nodes):
                    unit = 16 * group.ranks  # as nccl-tests rounds
                    yield Transfer(op, group, max(1, 2**power // unit) * unit)


def read_times(table: str) -> dict[Transfer, float]:
    times = {}
    for row in csv.DictReader(table.splitlines()):
        per_node = int(row["gpus_per_node"])
        group = Group(per_node, int(row["gpus"]) // per_node)
        times[Transfer(row["op"], group, int(row["size_bytes"]))] = float(row["time_us"]) * 1e-6
    return times


def longest_s(transfer: Transfer, times: dict[Transfer, float]) -> float:
    """What the sizes timed so far say that it takes at most; 0 if there are none."""
    same = [(other.size_bytes, time_s) for other, time_s in times.items() if other[:2] == transfer[:2]]
    return min((time_s * max(1, transfer.size_bytes / size) for size, time_s in same), default=0)


def send_s(times: dict[Transfer, float], group: Group, size_bytes: float) -> float:
    """Of a send around a ring of this group's ranks, between the timed sizes of the group that is most like it."""
    sends = [transfer for transfer in times if transfer.op == "sendrecv"]
    nearest = min(
        (send.group for send in sends),
        key=lambda timed: ((timed.nodes > 1) != (group.nodes > 1), abs(timed.ranks - group.ranks)),
    )
    curve = sorted((send.size_bytes, times[send]) for send in sends if send.group == nearest)
    for (small, small_s), (large, large_s) in itertools.pairwise([(0, min(time_s for _, time_s in curve)), *curve]):
        if size_bytes <= large:
            return small_s + (large_s - small_s) * (size_bytes - small) / (large - small)
    return large_s * size_bytes / large
