"""Matrix products, experts and memory-bound kernels, in plain PyTorch."""

from functools import partial
from itertools import pairwise

import torch
from torch.nn import functional

from .trial import Launch, Shape, Trial, Unsupported, random_tensor, timed_type

# Read plus written: from where the launch counts most to far beyond the caches.
GPU_COPY_BYTES = [1 << 16, 1 << 22, 1 << 26, 1 << 30]
CPU_COPY_BYTES = [1 << 14, 1 << 18, 1 << 22, 1 << 26]


def memory_cells(op: str, size_bytes: int) -> dict[str, object]:
    return {"implementation": "torch", "kind": "memory", "op": op, "bytes": size_bytes, "pass": "fwd"}


def copy_trials(device: torch.device) -> list[Trial]:
    def prepare(size_bytes: int) -> Launch:
        to, source = (random_tensor(device, "bf16", size_bytes // 4) for _ in range(2))
        return partial(to.copy_, source)

    return [
        Trial(f"torch copy of {size:,} bytes", memory_cells("copy", size), partial(prepare, size), 0, size / 2)
        for size in (CPU_COPY_BYTES if device.type == "cpu" else GPU_COPY_BYTES)
    ]


def merge_trial(shape: Shape, device: torch.device) -> Trial:
    """One pass over the outputs. The simulator counts how many a merge takes."""
    rows = shape["tokens"], shape["batch"], shape["heads"]
    elements = shape["tokens"] * shape["batch"] * shape["heads"] * shape["dim"]

    def prepare() -> Launch:
        out, block = (random_tensor(device, "fp32", *rows, shape["dim"]) for _ in range(2))
        return partial(out.lerp_, block, torch.rand(*rows, 1, device=device))

    size_bytes = 12 * elements  # two fp32 tensors are read, and one is written
    return Trial(f"torch merge of {size_bytes:,} bytes", memory_cells("merge", size_bytes), prepare, 0, size_bytes / 2)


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
    """Two products for each expert, with the rows shared evenly."""
    rows, experts, hidden, width = shape["rows"], shape["experts"], shape["hidden"], shape["width"]
    dtype, up_width = timed_type(shape["type"]), 2 * width if shape["gated"] else width
    cells = {"implementation": "torch", "kind": "experts", "dtype": dtype, "tokens": rows, "experts": experts}
    cells |= {"hidden": hidden, "inter": width, "gated": "yes" if shape["gated"] else "no", "pass": "fwd"}

    def prepare() -> Launch:
        x, out, wide = (random_tensor(device, dtype, rows, size) for size in (hidden, hidden, up_width))
        up = random_tensor(device, dtype, experts, up_width, hidden).mul_(hidden**-0.5).mT
        down = random_tensor(device, dtype, experts, hidden, width).mT
        shares = [slice(*ends) for ends in pairwise(rows * i // experts for i in range(experts + 1))]

        def run() -> None:
            for share, weights in zip(shares, up, strict=True):
                torch.mm(x[share], weights, out=wide[share])
            inner = functional.silu(wide[:, :width]).mul_(wide[:, width:]) if shape["gated"] else functional.gelu(wide)
            for share, weights in zip(shares, down, strict=True):
                torch.mm(inner[share], weights, out=out[share])

        return run

    weights = hidden * (up_width + width)
    description = f"torch experts {dtype} {experts} of {hidden}x{width}, {rows} rows"
    return Trial(description, cells, prepare, 2 * rows * weights, experts * weights + rows * (2 * hidden + 3 * width))
