"""What `python -m ringsim.bench` does once its options are read."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path

import torch

from ..._errors import InputError
from ...lib import _core
from ..errors import RunError
from . import time_kernels
from .cpu_grid import cpu_grid
from .method import SUSTAINED_SECONDS
from .table import read_times_us
from .trial import Shape

CPU_SECONDS = 0.3  # a CPU's clock needs no second to settle
# The rank and the local rank, under torchrun, Open MPI, MPICH and Slurm.
LAUNCHERS = [
    ("RANK", "LOCAL_RANK"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("PMI_RANK", "MPI_LOCALRANKID"),
    ("SLURM_PROCID", "SLURM_LOCALID"),
]


def rank_and_local_rank() -> tuple[int, int]:
    for names in LAUNCHERS:
        rank, local_rank = (os.environ.get(name, "") for name in names)
        if rank.isdecimal() and local_rank.isdecimal():
            return int(rank), int(local_rank)
    return 0, 0


def open_device(kind: str | None, local_rank: int) -> torch.device:
    if kind == "cpu" or (kind is None and not torch.cuda.is_available()):
        torch.set_num_threads(1)  # a profile is of one core
        return torch.device("cpu")
    gpus = torch.cuda.device_count()
    if gpus == 0:
        raise RunError("no GPU can be used: PyTorch finds none")
    if gpus > 1 and local_rank >= gpus:
        raise RunError(f"this node has more ranks than its {gpus} GPUs; start one rank for each")
    device = torch.device("cuda", local_rank if gpus > 1 else 0)
    torch.cuda.set_device(device)
    return device


def kernels_of(job: Path | None, device: torch.device) -> dict[str, list[Shape]]:
    if job is None and device.type == "cpu":
        return cpu_grid()
    text, error = _core.kernel_requests(None if job is None else os.fsencode(job))
    if error:
        raise InputError(error.decode(errors="replace"))
    kernels: dict[str, list[Shape]] = json.loads(text)["kernels"]
    if not any(kernels.values()):
        raise InputError(f"{job}: lists no kernels; write the job with `ringsim export`")
    return kernels


def run(options: Namespace) -> int:
    rank, local_rank = rank_and_local_rank()
    output: Path = options.output
    if rank > 0:
        output = output.parent / f"{output.stem}.rank{rank}{output.suffix}"
    for path in filter(None, (options.job, options.against)):
        if os.path.exists(path) and os.path.exists(output) and os.path.samefile(path, output):
            raise InputError(f"{output}: is an input; write the timings to another file")
    device = open_device(options.device, local_rank)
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

    name = "one CPU core" if device.type == "cpu" else torch.cuda.get_device_name(device)
    show(f"Timing kernels on {name} with PyTorch {torch.__version__}")
    timed = time_kernels(kernels, output, device, seconds, options.kernel, on_progress, native_times_us)
    show(f"{timed} timed, {trials - timed} skipped")
    if timed > 0:
        show(f"Next: ringsim calibrate kernels {output} -o profile.yaml")
    return 0 if timed > 0 else 1
