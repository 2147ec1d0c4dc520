"""What `python -m ringsim.bench` does once its options are read."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path

import torch

from ..._errors import InputError
from ...lib import _core
from ..errors import RunError, Status
from ..world import open_device
from . import installed_kernels, time_kernels, transformer_engine
from .cpu_grid import cpu_grid
from .method import SUSTAINED_SECONDS
from .table import read_times_us
from .trial import Shape

CPU_SECONDS = 0.3  # a CPU's clock needs no second to settle
# Read plus written: from where the launch counts most to far beyond the caches.
COPY_BYTES = {"cuda": [1 << 16, 1 << 22, 1 << 26, 1 << 30], "cpu": [1 << 14, 1 << 18, 1 << 22, 1 << 26]}


def chosen_device(kind: str | None, local_rank: int) -> torch.device:
    if kind == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # ROCm heeds it too
    device = open_device(local_rank)
    if kind not in (None, device.type):
        raise RunError("no GPU can be used: PyTorch finds none")
    return device


def kernels_of(job: Path | None, device: torch.device) -> dict[str, list[Shape]]:
    if job is None:
        kernels = cpu_grid() if device.type == "cpu" else json.loads(_core.gpu_grid())["kernels"]
    else:
        kernels = json.loads(_core.read_kernels(job))["kernels"]
    if not any(kernels.values()):
        raise InputError(f"{job}: lists no kernels; write the job with `ringsim export`")
    return {"copies": [{"bytes": size} for size in COPY_BYTES[device.type]], **kernels}


def default_attention(device: torch.device) -> list[str]:
    return installed_kernels(device) + (["te"] if device.type != "cpu" and transformer_engine.is_installed() else [])


def run(options: Namespace) -> int:
    rank, _, local_rank = _core.read_launch()
    output: Path = options.output
    if rank > 0:
        output = output.parent / f"{output.stem}.rank{rank}{output.suffix}"
    for path in filter(None, (options.job, options.against)):
        if os.path.exists(path) and os.path.exists(output) and os.path.samefile(path, output):
            raise InputError(f"{output}: is an input; write the timings to another file")
    device = chosen_device(options.device, local_rank)
    kernels = kernels_of(options.job, device)
    native_times_us = read_times_us(options.against) if options.against else None
    seconds = options.seconds or (CPU_SECONDS if device.type == "cpu" else SUSTAINED_SECONDS)

    def show(text: str) -> None:
        if rank == 0:
            print(text, file=sys.stderr, flush=True)

    trials = 0

    def on_progress(done: int, total: int, text: str) -> None:
        nonlocal trials
        trials = total
        show(f"[{done}/{total}] {text}")

    attention = options.kernel or default_attention(device)
    name = "one CPU core" if device.type == "cpu" else torch.cuda.get_device_name(device)
    show(f"Timing kernels on {name} with PyTorch {torch.__version__}; attention by {', '.join(attention)}")
    timed = time_kernels(kernels, output, device, seconds, attention, on_progress, native_times_us)
    show(f"{timed} timed, {trials - timed} skipped")
    if timed > 0:
        show(f"Next: ringsim calibrate kernels {output} -o profile.yaml")
    return Status.DONE if timed > 0 else Status.CHECK_FAILED
