"""Runs a job's schedule on PyTorch, and times it: over NCCL on GPUs, and otherwise over gloo."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ._torch.errors import Status
from ._torch.options import ATTENTION_KERNELS, add_timeout, require_torch, seconds
from .lib import _core

if TYPE_CHECKING:
    from ._torch.world import World

MOST_ITERATIONS = 1000


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="torchrun -m ringsim.ring",
        description=__doc__,
        epilog="Example: torchrun --nproc-per-node 8 -m ringsim.ring job.json -o measured.json --check",
    )
    add = parser.add_argument
    add("job", type=Path, metavar="JOB", help="a job from `ringsim export`")
    add("-o", "--output", type=Path, metavar="FILE", help="the measurement, for `ringsim validate`")
    add("--check", action="store_true", help="first compare the results with those of one rank")
    add("--layer", type=str.lower, choices=["attention", "moe"], default="attention", help="which of the job's to run")
    add("--kernel", type=str.lower, choices=ATTENTION_KERNELS, help="for attention on GPUs, in place of the scenario's")
    add("--iterations", type=int, default=5, metavar="N", help="timed runs; the median counts (default 5)")
    add("--warm-up", type=seconds, default="1s", metavar="TIME", help="how long to run before timing (default 1s)")
    add_timeout(parser)
    options = parser.parse_args()
    if not 1 <= options.iterations <= MOST_ITERATIONS:
        parser.error(f"argument --iterations: must be from 1 to {MOST_ITERATIONS}")
    return options


def main() -> NoReturn:
    options = parse_options()
    require_torch()
    from ._torch.ranks import run_ranks
    from ._torch.runner import measure

    def run_job(world: "World") -> int:
        writes = world.rank == 0 and options.output is not None
        if writes:
            _core.require_writable(options.output, options.job)
        measured = measure(
            world,
            options.job,
            layer=options.layer,
            kernel=options.kernel,
            check=options.check,
            iterations=options.iterations,
            warm_up_s=options.warm_up,
        )
        if writes:
            _core.write_file(options.output, measured.json)
        if world.rank == 0:
            print(measured.summary, end="")
        return Status.DONE

    run_ranks(run_job, options.timeout)


if __name__ == "__main__":
    main()
