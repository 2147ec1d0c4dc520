"""Times one send or collective as nccl-tests does: back to back, on the device's own clock."""

import statistics
import time
from collections.abc import Callable

import torch
import torch.distributed as dist

LEAST_SAMPLES = 5
MOST_CALLS = 20  # in a sample


def operation(op: str, group: dist.ProcessGroup, size_bytes: int, device: torch.device) -> Callable[[], object]:
    """The size is that of the larger buffer."""
    members = dist.get_process_group_ranks(group)
    count, place = len(members), dist.get_rank(group)
    whole = torch.zeros(size_bytes // 4, dtype=torch.float32, device=device)
    if op == "all_reduce":
        return lambda: dist.all_reduce(whole, group=group)
    other = torch.zeros_like(whole if op in ("sendrecv", "all_to_all") else whole[: len(whole) // count])
    if op == "all_gather":
        return lambda: dist.all_gather_into_tensor(whole, other, group=group)
    if op == "reduce_scatter":
        return lambda: dist.reduce_scatter_tensor(other, whole, group=group)
    if op == "all_to_all":
        return lambda: dist.all_to_all_single(other, whole, group=group)
    hop = [
        dist.P2POp(dist.irecv, other, members[place - 1], group),
        dist.P2POp(dist.isend, whole, members[(place + 1) % count], group),
    ]
    return lambda: [work.wait() for work in dist.batch_isend_irecv(hop)]


def sample_s(launch: Callable[[], object], calls: int, device: torch.device) -> float:
    """The time of one call, after one that brings the ranks into step."""
    if device.type == "cpu":
        launch()
        began_s = time.perf_counter()
        for _ in range(calls):
            launch()
        return (time.perf_counter() - began_s) / calls
    # Python takes longer to launch a small transfer than the GPU to run it, so the GPU is held until all are queued.
    cycles_per_call = 600_000  # 0.3 ms
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep((calls + 1) * cycles_per_call)
    launch()
    start.record()
    for _ in range(calls):
        launch()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / 1e3 / calls


def time_transfer(op: str, group: dist.ProcessGroup, size_bytes: int, device: torch.device, seconds: float) -> float:
    """The median sample on this rank."""
    launch = operation(op, group, size_bytes, device)
    first_s = torch.tensor(sample_s(launch, 1, device), device=device)
    dist.all_reduce(first_s, dist.ReduceOp.MAX, group=group)  # so that all make as many calls
    affordable = int(seconds / max(first_s.item(), 3e-4))
    calls = min(MOST_CALLS, max(1, affordable // LEAST_SAMPLES - 1))
    samples = min(4 * LEAST_SAMPLES, max(3, affordable // (calls + 1)))
    return statistics.median(sample_s(launch, calls, device) for _ in range(samples))
