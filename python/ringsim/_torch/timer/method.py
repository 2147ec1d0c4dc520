"""Times a kernel under load, by the method of ringsim-bench (kernels/bench/timing.cpp)."""

import itertools
import math
import statistics
import time
from collections.abc import Iterator
from typing import NamedTuple

import torch

from .trial import Launch, Trial, Unsupported

SUSTAINED_SECONDS = 1.5  # a GPU's clock has settled by then
BATCH_DEVICE_S = 0.01
BATCH_HOST_S = 0.001  # the driver queues about 1,000 kernels before it makes the host wait
MOST_HEAD_START_S = 0.05
CYCLES_PER_S = 2e9  # about the highest clock of a GPU
LEAST_SAMPLES = 5
MOST_COPIES = 128
# On one core: some ten seconds a launch, and 2 GB in bf16.
MOST_CPU_FLOPS = 1e12
MOST_CPU_ELEMENTS = 1e9


class Batch(NamedTuple):
    device_s: float  # of one launch
    host_s: float
    clock_mhz: float | None = None
    power_w: float | None = None


class Timing(NamedTuple):
    time_us: float
    lower_quartile_us: float
    upper_quartile_us: float
    host_us: float | None
    clock_mhz: float | None
    power_w: float | None


def clock_and_power() -> tuple[float | None, float | None]:
    try:
        return torch.cuda.clock_rate(), torch.cuda.power_draw() / 1e3
    except Exception:  # they need nvidia-ml-py or amdsmi, whose own errors say that a sensor is hidden
        return None, None


def run_on_cpu(launches: Iterator[Launch], count: int) -> Batch:
    began = time.perf_counter()
    for launch in itertools.islice(launches, count):
        launch()
    return Batch((time.perf_counter() - began) / count, 0)


def run_on_gpu(launches: Iterator[Launch], count: int, head_start_s: float) -> Batch:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(int(head_start_s * CYCLES_PER_S))  # so that the host's time to launch is left out
    start.record()
    host_s = run_on_cpu(launches, count).device_s
    stop.record()
    sensors = clock_and_power()  # while the GPU is still at work
    stop.synchronize()
    return Batch(start.elapsed_time(stop) / 1e3 / count, host_s, *sensors)


def time_under_load(launches: Iterator[Launch], on_gpu: bool, seconds: float) -> Timing:
    """The first two thirds of the time are a warm-up."""
    samples: list[Batch] = []
    count, head_start_s, elapsed_s = 1, 0.0, 0.0
    while elapsed_s < seconds or len(samples) < LEAST_SAMPLES:
        batch = run_on_gpu(launches, count, head_start_s) if on_gpu else run_on_cpu(launches, count)
        if elapsed_s >= seconds * 2 / 3:
            samples.append(batch)
        elapsed_s += head_start_s + count * batch.device_s
        count = math.ceil(1 / max(batch.device_s / BATCH_DEVICE_S, batch.host_s / BATCH_HOST_S))
        # Twice the host's last time allows for its jitter.
        lag_s = 2 * batch.host_s + (count - 1) * max(0, 2 * batch.host_s - batch.device_s)
        head_start_s = min(lag_s, MOST_HEAD_START_S)

    def median(values: Iterator[float | None]) -> float | None:
        known = [value for value in values if value]
        return statistics.median(known) if known else None

    lower, middle, upper = statistics.quantiles((1e6 * each.device_s for each in samples), method="inclusive")
    return Timing(
        middle,
        lower,
        upper,
        median(1e6 * each.host_s for each in samples),
        median(each.clock_mhz for each in samples),
        median(each.power_w for each in samples),
    )


def time_trial(trial: Trial, device: torch.device, seconds: float) -> Timing:
    on_gpu = device.type == "cuda"
    if not on_gpu and (trial.flops > MOST_CPU_FLOPS or trial.elements > MOST_CPU_ELEMENTS):
        raise Unsupported("too large for a CPU")
    # In a job, a kernel does not find its operands in the cache.
    cache_bytes = torch.cuda.get_device_properties(device).L2_cache_size if on_gpu else 1
    copies = min(math.ceil(2 * cache_bytes / (torch.bfloat16.itemsize * trial.elements)), MOST_COPIES)
    launches = [trial.prepare() for _ in range(copies)]
    launches[0]()  # builds plans and compiles
    if on_gpu:
        torch.cuda.synchronize(device)
    return time_under_load(itertools.cycle(launches), on_gpu, seconds)
