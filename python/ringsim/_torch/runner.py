"""Measures one layer of a job. The library writes the tasks, makes the inputs and checks the results."""

from pathlib import Path
from typing import NamedTuple

from .._errors import InputError
from ..lib import _core
from .attention import attention_kernel
from .executor import Executor
from .world import World


class Measured(NamedTuple):
    json: str  # the measurement file's text, the same on every rank
    summary: str


def measure(
    world: World,
    job: Path,
    *,
    layer: str = "attention",
    kernel: str | None = None,
    check: bool = False,
    iterations: int = 5,
    warm_up_s: float = 1.0,
) -> Measured:
    """Every rank calls it, and reads `job`. `kernel` replaces the job's."""
    world.expect("reading the job")
    chosen = _core.read_layer(job, layer, world.has_gpus)
    if chosen.ranks != world.size:
        raise InputError(
            f"{job} is for {chosen.ranks} ranks, and this launch has {world.size}; start it with "
            f"torchrun --nproc-per-node {chosen.ranks}, or export it again with --gpus {world.size}"
        )
    attention = None
    if chosen.kernel is not None:
        world.expect("loading the attention kernel")
        attention = attention_kernel(kernel or chosen.kernel, world.device)
        chosen.kernel = attention.name
    return Measured(*_core.measure(Executor(world, attention), world.watchdog, chosen, check, warm_up_s, iterations))
