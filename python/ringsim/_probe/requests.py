"""Which kernels are timed, and in what order."""

import itertools
import zlib
from collections.abc import Iterable

from .machine import Kernels, Request

# Serving engines' decode and fused experts are not those of plain PyTorch, so the base's fits of them stay.
TIMED_KINDS = ["attention", "gemms", "merges", "copies"]


def requests_of(kernels: Kernels, attention: str, kinds: Iterable[str] = TIMED_KINDS) -> list[Request]:
    return [
        Request(kind, shape, attention if kind == "attention" else None)
        for kind in kinds
        for shape in kernels.get(kind, [])
    ]


def flops_of(request: Request) -> float:
    shape = request.shape
    if request.kind == "gemms":
        return float(2 * shape["m"] * shape["n"] * shape["k"])
    if request.kind != "attention":
        return 0
    pairs = shape["batch"] * shape["q_len"] * shape["kv_len"] / (2 if shape["mask"] == "causal" else 1)
    forward = 2 * pairs * shape["heads"] * (shape["dim_qk"] + shape["dim_v"])
    return float(forward if shape["pass"] == "forward" else 2.5 * forward)


def scattered(requests: Iterable[Request]) -> list[Request]:
    """In a fixed order whose first few are a fair sample, since time may run out."""
    return sorted(requests, key=lambda request: zlib.crc32(request.key.encode()))


def in_turns(*lists: Iterable[Request]) -> list[Request]:
    """One from each list in turn, and each only once."""
    turns = itertools.chain.from_iterable(itertools.zip_longest(*lists))
    return list({request.key: request for request in turns if request}.values())
