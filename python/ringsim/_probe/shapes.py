"""The kernels that are timed whatever the ladder: those that plans of real models lie among."""

import itertools
from collections.abc import Iterable
from typing import Any

from .machine import Request

K = 1024


def attention(
    kernel: str | None, q_len: int, kv_len: int, heads: int, kv_heads: int, dim: int = 128, mask: str = "none"
) -> list[Request]:
    shape = {"batch": 1, "q_len": q_len, "kv_len": kv_len, "heads": heads, "kv_heads": kv_heads, "dim_qk": dim}
    shape |= {"dim_v": min(dim, 128), "window": 0}
    passes = ["forward", "backward"]
    return [Request("attention", {**shape, "mask": mask, "type": "bf16", "pass": one}, kernel) for one in passes]


def gemm(m: int, n: int, k: int, dtype: str = "bf16") -> Request:
    return Request("gemms", {"batch": 1, "m": m, "n": n, "k": k, "type": dtype})


def merge(tokens: int, heads: int, dim: int = 128) -> Request:
    return Request("merges", {"batch": 1, "tokens": tokens, "heads": heads, "dim": dim})


def flops_of(request: Request) -> float:
    shape = request.shape
    if request.kind == "gemms":
        return float(2 * shape["m"] * shape["n"] * shape["k"])
    if request.kind != "attention":
        return 0
    pairs = shape["batch"] * shape["q_len"] * shape["kv_len"] / (2 if shape["mask"] == "causal" else 1)
    forward = 2 * pairs * shape["heads"] * (shape["dim_qk"] + shape["dim_v"])
    return float(forward if shape["pass"] == "forward" else 2.5 * forward)


def in_turns(*lists: Iterable[Request]) -> list[Request]:
    """Each once, and some of each list among the first few, since time may run out."""
    turns = itertools.chain.from_iterable(itertools.zip_longest(*lists))
    return list({request.key: request for request in turns if request}.values())


def attention_grid(kernel: str, is_cpu: bool) -> list[Request]:
    rows: list[tuple[Any, ...]] = [(256, 256, 2, 2, 128), (512, 512, 8, 2, 32, "causal")]
    if not is_cpu:
        rows = [
            (16 * K, 16 * K, 8, 1, 128, "causal"),  # Llama 70B under tensor 8
            (4 * K, 4 * K, 32, 8),  # Llama 8B
            (8 * K, 16 * K, 8, 1),  # zigzag's two half blocks
            (16 * K, 8 * K, 8, 1),
            (K, K, 32, 8, 128, "causal"),
            (16 * K, 16 * K, 32, 8, 128, "causal"),
            (64 * K, 64 * K, 8, 1),
            (2 * K, 2 * K, 4, 4),  # fewer tiles than SMs
            (8 * K, 8 * K, 64, 8, 64, "causal"),
            (8 * K, 8 * K, 16, 16, 192, "causal"),  # MLA
        ]
    return [request for row in rows for request in attention(kernel, *row)]


def other_grid(is_cpu: bool, has_fp8: bool) -> list[Request]:
    if is_cpu:
        return in_turns([merge(256, 4, 32), merge(4 * K, 4, 64)], [gemm(m, 256, K) for m in (16, 128, K)])
    matrices = [(1280, 8 * K), (8 * K, K), (28 * K, 4 * K)]
    products = [(tokens, *matrix) for tokens in (16 * K, 512, 16) for matrix in matrices]
    products += [(7 * K, 8 * K, 32 * K), (4 * K,) * 3, (2 * K,) * 3]  # the first is a weight's gradient
    return in_turns(
        [merge(16 * K, 32), merge(2 * K, 8), merge(256, 8)],
        [gemm(m, n, k) for m, n, k in products],
        [gemm(m, n, k, "fp8") for m, n, k in products if has_fp8],
    )
