"""Runs a case through its framework's driver."""

import functools
import gc
import importlib
import multiprocessing
import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

from .allocator import least_bytes, peak_reserved_bytes
from .details import detail_lines
from .events import peak_position, running_totals, with_step_repeated
from .job import Job, read_job
from .tracker import Tracker


def in_fork(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
        return fork.submit(function, *args).result()


@functools.cache
def load_driver(framework: str) -> ModuleType:
    os.environ["HF_HUB_OFFLINE"] = "1"  # importing bitsandbytes would ask the Hub for a kernel
    sys.path.append(str(Path(sys.prefix, framework)))  # packages that the other frameworks must not find
    return importlib.import_module(f".frameworks.{framework}", __package__)


def measure_stage(framework: str, job: Job, stage: int) -> tuple[dict[str, Any], str]:
    """Returns the figures and the details."""
    gc.disable()  # a collection would free tensors at a point that differs from run to run
    tracker = Tracker()
    try:
        load_driver(framework).trace(job, stage, tracker)
    except Exception:  # PyTorch's errors may hold objects that cannot leave the fork
        raise RuntimeError(traceback.format_exc()) from None
    step = tracker.steps[-1]
    events = tracker.events[: step.stop]
    peak = peak_position(events, step.start)
    # The allocator's cache settles in the second step.
    replayed = events if len(tracker.steps) > 1 else with_step_repeated(events, step.start)
    figures = {
        "allocated_bytes": running_totals(events)[peak],
        "reserved_bytes": peak_reserved_bytes(replayed),
        "least_bytes": least_bytes(replayed),
        "stage": stage,
        "peak_phase": events[peak].allocation.phase,
        "collectives": [call._asdict() | {"calls": calls} for call, calls in sorted(tracker.collectives.items())],
    }
    return figures, "\n".join(detail_lines(events, step.start)) + "\n"


def measure(framework: str, case: dict[str, Any], details_folder: Path | None) -> dict[str, Any]:
    """The case with the figures of its fullest stage.

    The first holds the most micro-batches, the last the loss, and one between them may have the most layers.
    """
    job = read_job(case["scenario"])
    stages = {}
    layers = [sum((job.stage_layers or [])[stage :: job.pipeline]) for stage in range(job.pipeline)]
    for stage in sorted({0, layers.index(max(layers)), job.pipeline - 1}):
        # A process can join one world only, and drivers patch their frameworks.
        stages[stage], details = in_fork(measure_stage, framework, job, stage)
        if details_folder:
            name = f"{case['id']}.stage{stage}" if job.pipeline > 1 else case["id"]
            (details_folder / f"{name}.txt").write_text(details)
    return case | max(stages.values(), key=lambda figures: figures["allocated_bytes"])
