"""Launches one job in a process of its own, since frameworks keep their state in globals."""

import contextlib
import importlib
import io
import logging
import multiprocessing
import os
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch.distributed
from torch.testing._internal.distributed.fake_pg import FakeStore

from .job import Facts, Job, differences

Launch = Callable[[Job], Facts]


def launcher(framework: str) -> Launch:
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", DS_ACCELERATOR="cpu")
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):  # about the GPU libraries that are absent
        return importlib.import_module(f"{__package__}.frameworks.{framework}").launch


def problems_here(launch: Launch, job: Job) -> list[str]:
    os.environ.update(job.environment, RANK="0", LOCAL_RANK="0", WORLD_SIZE=str(job.gpus))
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=job.gpus)
    warnings.simplefilter("ignore")
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            launched = launch(job)
    except Exception as error:  # frameworks refuse with every kind of exception
        message = " ".join(str(error).split())
        place = traceback.extract_tb(error.__traceback__)[-1]
        return [f"{Path(place.filename).name}:{place.lineno}: {type(error).__name__}: {message}"]
    return differences(job, launched)


def problems(launch: Launch, job: Job) -> list[str]:
    """The framework's refusal, or how the job that it would run differs from the predicted one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(problems_here, launch, job).result()
