"""Matrix products, experts and memory-bound kernels, in plain PyTorch."""

from functools import partial

import torch

from ..kernels import Kernels
from .trial import Launch, Shape, Trial, Unsupported, random_tensor, timed_type

UNFUSED_MERGE_BYTES = 38  # that the operators of a merge move for each element, as KernelTimer::merge counts them


def memory_cells(op: str, size_bytes: int) -> dict[str, object]:
    return {"implementation": "torch", "kind": "memory", "op": op, "bytes": size_bytes, "pass": "fwd"}


def copy_trial(shape: Shape, device: torch.device) -> Trial:
    size_bytes = shape["bytes"]  # read plus written

    def prepare() -> Launch:
        to, source = (random_tensor(device, "bf16", size_bytes // 4) for _ in range(2))
        return partial(to.copy_, source)

    return Trial(f"torch copy of {size_bytes:,} bytes", memory_cells("copy", size_bytes), prepare, 0, size_bytes / 2)


def merge_trial(shape: Shape, device: torch.device) -> Trial:
    """The runner's own, of a bf16 block into the fp32 sum."""
    tokens, batch, heads, width = shape["tokens"], shape["batch"], shape["heads"], shape["heads"] * shape["dim"]

    def prepare() -> Launch:
        sizes = ("fp32", width), ("fp32", heads), ("bf16", width), ("fp32", heads)
        return Kernels(None).merge(*(random_tensor(device, dtype, tokens, batch, size) for dtype, size in sizes))

    elements = tokens * batch * width
    description = "torch merge {batch}x{tokens}, heads {heads} of {dim}".format(**shape)
    return Trial(description, memory_cells("merge", UNFUSED_MERGE_BYTES * elements), prepare, 0, 5 * elements)


def gemm_trial(shape: Shape, device: torch.device) -> Trial:
    batch, m, n, k, dtype = shape["batch"], shape["m"], shape["n"], shape["k"], timed_type(shape["type"])
    name = "torch+quant" if dtype == "fp8" else "torch"
    cells = {"implementation": name, "kind": "gemm", "dtype": dtype, "batch": batch, "m": m, "n": n, "k": k}

    def prepare_fp8() -> Launch:
        if batch > 1 or device.type == "cpu":
            raise Unsupported("in fp8, only single matrix products on a GPU are timed")
        fp8 = torch.float8_e4m3fn
        x, weights = random_tensor(device, "bf16", m, k), random_tensor(device, "bf16", n, k).to(fp8).T
        one = torch.ones((), device=device)
        # Transformer Engine accumulates fast in its forward products.
        return lambda: torch._scaled_mm(x.to(fp8), weights, one, one, out_dtype=torch.bfloat16, use_fast_accum=True)

    def prepare() -> Launch:
        x, weights = random_tensor(device, dtype, batch, m, k), random_tensor(device, dtype, batch, n, k).mT
        return partial(torch.mm, x[0], weights[0]) if batch == 1 else partial(torch.bmm, x, weights)

    return Trial(
        f"{name} gemm {dtype} {m}x{n}x{k}, batch {batch}",
        cells | {"pass": "fwd"},
        prepare_fp8 if dtype == "fp8" else prepare,
        2 * batch * m * n * k,
        batch * (m * k + n * k + m * n),
    )


def experts_trial(shape: Shape, device: torch.device) -> Trial:
    """The runner's own, with the rows shared evenly."""
    rows, experts, hidden, width = shape["rows"], shape["experts"], shape["hidden"], shape["width"]
    dtype = timed_type(shape["type"])
    cells = {"implementation": "torch", "kind": "experts", "dtype": dtype, "tokens": rows, "experts": experts}
    cells |= {"hidden": hidden, "inter": width, "gated": "yes", "pass": "fwd"}

    def prepare() -> Launch:
        if not shape["gated"]:
            raise Unsupported("the runner has only gated experts")
        x, out = (random_tensor(device, dtype, rows, 1, hidden) for _ in range(2))
        up = random_tensor(device, dtype, experts * 2 * width, 1, hidden).mul_(hidden**-0.5)
        down = random_tensor(device, dtype, experts * hidden, 1, width)
        return Kernels.experts([rows * i // experts for i in range(experts + 1)], x, up, down, out)

    weights = 3 * hidden * width
    description = f"torch experts {dtype} {experts} of {hidden}x{width}, {rows} rows"
    return Trial(description, cells, prepare, 2 * rows * weights, experts * weights + rows * (2 * hidden + 3 * width))
