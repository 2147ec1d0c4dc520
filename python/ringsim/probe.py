"""Times a cluster's kernels and links, calibrates on them, and tests the predictions on rings that no fit has seen."""

import argparse
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from ._probe.budget import Budget
from ._probe.phases import Options, probe
from ._torch.errors import Status
from ._torch.options import ATTENTION_KERNELS, add_timeout, positive_seconds, require_torch

if TYPE_CHECKING:
    from ._torch.world import World

GPU_LIMIT_S = 540
CPU_LIMIT_S = 120


def tolerance(text: str) -> str:
    share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= share < math.inf:
        raise argparse.ArgumentTypeError("must be a share, such as 10% or 0.1")
    return f"{100 * share:g}%"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="torchrun -m ringsim.probe",
        description=__doc__,
        epilog="Example: torchrun --nproc-per-node 8 -m ringsim.probe -o probe. Run it again to continue.",
    )
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="for cluster.yaml, gpu.yaml and report.html")
    add("--time-limit", type=positive_seconds, metavar="TIME", help="such as 3min (default 9min, or 2min on CPUs)")
    add("--kernel", type=str.lower, choices=ATTENTION_KERNELS, help="for attention (default: the fastest installed)")
    add("--cluster", metavar="BASE", help="the preset or file that gives what is not measured (default: by the GPU)")
    add("--tolerance", type=tolerance, metavar="SHARE", help="exit with 1 if a held-out run is further off, as in 10%%")
    add_timeout(parser)
    return parser.parse_args()


def main() -> NoReturn:
    start_s = time.monotonic()
    options = parse_options()
    require_torch()
    from ._probe.ranks import Ranks, Worker
    from ._torch.ranks import run_ranks

    def run_probe(world: "World") -> int:
        if world.rank > 0:
            Worker(world).serve()
            return Status.DONE
        ranks = Ranks(world)
        limit_s = options.time_limit or (GPU_LIMIT_S if world.has_gpus else CPU_LIMIT_S)
        chosen = Options(options.output, options.kernel, options.cluster, options.tolerance)
        status = probe(ranks, chosen, Budget(limit_s, start_s))
        ranks.dismiss()
        return status

    run_ranks(run_probe, options.timeout)


if __name__ == "__main__":
    main()
