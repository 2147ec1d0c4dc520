#!/usr/bin/env python3
"""Times `ringsim explain` on generated profiler traces of 1 GB, and exits 1 if one misses its target."""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_S_PER_GB = 20
MOST_BYTES = 1e9
EPOCH_US = 1_700_000_000_000_000
STEP_KERNELS = 10_000
KERNELS = ["nvjet_tst_256x128_64x4_TNT", "flash_fwd_kernel", "ncclDevKernel_AllGather_RING_LL"] + [
    f"void at::native::vectorized_elementwise_kernel<4, at::native::Functor{i}<c10::BFloat16>, std::array<char*, 2ul> >"
    for i in range(40)
]


def event(category: str, name: str, start_us: int, length_us: int, arguments: str = "") -> str:
    return (
        f'\n  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": 0, "tid": 7,\n'
        f'    "ts": {EPOCH_US + start_us}.125, "dur": {length_us}.500,\n'
        f'    "args": {{\n      {arguments}\n    }}\n  }},'
    )


def launch_as_profiled(index: int) -> str:
    """An operator with its shapes, the launch, the kernel and the arrow between them."""
    now_us = 20 * index
    ids = f'"External id": {index + 1}, "correlation": {2 * index + 7}'
    shapes = '"Input Dims": [[8192, 4096], [4096, 14336]], "Input type": ["c10::BFloat16", "c10::BFloat16"]'
    grid = '"device": 0, "context": 1, "stream": 7, "blocks per SM": 7.757576, "grid": [1024, 1, 1]'
    arrow = f'\n  {{\n    "ph": "f", "id": {index}, "pid": 0, "tid": 7, "ts": {EPOCH_US + now_us}, "cat": "ac2g"\n  }},'
    step = event("user_annotation", f"ProfilerStep#{index // STEP_KERNELS}", now_us, 20 * STEP_KERNELS - 1)
    return (
        (step if index % STEP_KERNELS == 0 else "")
        + event("cpu_op", "aten::mm", now_us, 8, f'"External id": {index + 1}, {shapes}')
        + event("cuda_runtime", "cudaLaunchKernel", now_us + 1, 3, ids)
        + event("kernel", KERNELS[index % len(KERNELS)], now_us + 6, 12, f"{ids}, {grid}")
        + arrow
    )


def bare_kernel(index: int) -> str:
    """About as short as a kernel's event can be, and out of order, which is the worst case for time and memory."""
    start_us = EPOCH_US + 20 * (index ^ 0x5A5A5)
    return (
        f'{{"ph":"X","cat":"kernel","name":"{KERNELS[index % 3]}","pid":0,"tid":7,"ts":{start_us},"dur":12,'
        f'"args":{{"correlation":{index + 1}}}}},'
    )


def write_trace(path: Path, size_bytes: float, only_kernels: bool) -> int:
    """Returns the number of kernels."""
    text_of = bare_kernel if only_kernels else launch_as_profiled
    count = 0
    with path.open("w") as file:
        file.write('{"schemaVersion": 1, "traceEvents": [')
        while file.tell() < size_bytes:
            file.write("".join(map(text_of, range(count, count + 1000))))
            count += 1000
        file.write('{"ph": "i", "name": "Record Window End"}]}')
    return count


def meets_target(name: str, program: str, trace: Path, kernels: int, gigabytes: float) -> bool:
    with subprocess.Popen([program, "explain", trace, "--json"], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or json.loads(output)["kernel_count"] != kernels:
        sys.exit(f"{name}: ringsim did not count {kernels} kernels")
    seconds = usage.ru_utime + usage.ru_stime
    peak_bytes = 1024 * usage.ru_maxrss
    met = seconds < MOST_S_PER_GB * gigabytes and peak_bytes < MOST_BYTES
    print(f"{'ok  ' if met else 'MISS'} {seconds:5.1f} s {peak_bytes / 1e6:5.0f} MB: {name}, {kernels:,} kernels")
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(Path(__file__).parents[1] / "build/bin/ringsim"))
    parser.add_argument("--gigabytes", type=float, default=1)
    options = parser.parse_args()
    size: float = options.gigabytes
    with tempfile.TemporaryDirectory() as folder:
        plain, packed = Path(folder, "trace.json"), Path(folder, "trace.json.gz")
        kernels = write_trace(plain, 1e9 * size, only_kernels=False)
        met = [meets_target("as profiled", options.program, plain, kernels, size)]
        with plain.open("rb") as source, gzip.open(packed, "wb", compresslevel=1) as target:
            shutil.copyfileobj(source, target)
        met.append(meets_target("gzipped", options.program, packed, kernels, size))
        kernels = write_trace(plain, 1e9 * size, only_kernels=True)
        met.append(meets_target("only kernels", options.program, plain, kernels, size))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
