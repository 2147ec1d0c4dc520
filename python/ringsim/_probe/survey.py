"""A few kernels on every rank: how fast the device is, which attention is fastest, and which GPUs lag."""

import csv
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._torch.errors import RunError
from .machine import Request
from .requests import flops_of

K = 1024
PASSES = ["forward", "backward"]
SLOW = 1.1  # healthy GPUs of one kind differ by up to about 5%, by their chips and their cooling


class Survey(NamedTuple):
    kernel: str  # of the ladder
    other_kernels: list[str]
    attention_flops_per_s: float
    product_flops_per_s: float
    memory_bytes_per_s: float
    typical_rank: int
    slow_ranks: list[tuple[int, float]]  # with their time over the typical rank's


def survey_requests(kernel: str | None, is_cpu: bool) -> list[Request]:
    """Attention's two passes, a large product, and one that only reads weights that no cache holds."""
    tokens, heads, kv_heads, dim = (512, 4, 4, 64) if is_cpu else (8 * K, 32, 8, 128)
    block = {"q_len": tokens, "kv_len": tokens, "heads": heads, "kv_heads": kv_heads, "dim_qk": dim, "dim_v": dim}
    alike = {"batch": 1, "type": "bf16"}
    products = [(512, 512, 512), (1, 4 * K, 4 * K)] if is_cpu else [(8 * K, 8 * K, 8 * K), (16, 28 * K, 16 * K)]
    return [
        *(Request("attention", {**alike, **block, "mask": "none", "window": 0, "pass": one}, kernel) for one in PASSES),
        *(Request("gemms", {**alike, "m": m, "n": n, "k": k}) for m, n, k in products),
    ]


def seconds_by_implementation(table: str) -> dict[str, float]:
    return {row["implementation"]: float(row["time_us"]) * 1e-6 for row in csv.DictReader(table.splitlines())}


def survey_of(requests: Sequence[Request], tables: Sequence[Mapping[int, str]], is_cpu: bool) -> Survey:
    """`tables` has each request's CSV from each rank."""
    forward, backward, product, reading = (
        [seconds_by_implementation(by_rank[rank]) for rank in sorted(by_rank)] for by_rank in tables
    )
    everywhere = set.intersection(*(set(seconds) for seconds in forward + backward))
    for what, timed in [("attention", forward), ("attention's backward pass", backward), ("a product", product)]:
        if {} in timed:
            raise RunError(f"rank {timed.index({})} could not run {what} in bf16")
    if not everywhere or {} in reading:
        raise RunError("the ranks have no kernels in common; install the same packages on every node")

    passes = {name: [f[name] + b[name] for f, b in zip(forward, backward, strict=True)] for name in sorted(everywhere)}
    kernel, *others = sorted(passes, key=lambda name: statistics.median_low(passes[name]))
    typical_s = statistics.median_low(passes[kernel])
    typical = passes[kernel].index(typical_s)
    slow = [(rank, round(time_s / typical_s, 2)) for rank, time_s in enumerate(passes[kernel])]
    return Survey(
        kernel=kernel,
        other_kernels=others,
        attention_flops_per_s=(flops_of(requests[0]) + flops_of(requests[1])) / typical_s,
        product_flops_per_s=flops_of(requests[2]) / min(product[typical].values()),
        memory_bytes_per_s=2 * requests[3].shape["n"] * requests[3].shape["k"] / min(reading[typical].values()),
        typical_rank=typical,
        slow_ranks=[] if is_cpu else [(rank, ratio) for rank, ratio in slow if ratio > SLOW],  # processes move about
    )
