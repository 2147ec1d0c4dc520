"""Times the kernels that a PyTorch stack runs, and writes the CSV that `ringsim calibrate kernels` reads."""

import argparse
import signal
import sys
from pathlib import Path

from ._errors import InputError
from ._torch.errors import RunError, Status
from ._torch.options import ATTENTION_KERNELS, require_torch


def seconds(text: str) -> float:
    value = float(text)
    if not 0.001 <= value <= 3600:
        raise argparse.ArgumentTypeError("must be from 0.001 to 3600")
    return value


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m ringsim.bench",
        description=__doc__,
        epilog="Under torchrun each rank times its own device, and rank 1 writes timings.rank1.csv beside timings.csv.",
    )
    parser.add_argument("job", nargs="?", type=Path, help="from `ringsim export`; without one, a grid of shapes")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the CSV, which grows a row at a time")
    parser.add_argument(
        "--kernel",
        action="append",
        type=str.lower,
        choices=[*ATTENTION_KERNELS, "te"],
        help="time only this attention kernel; repeatable (default: all that are installed). te is Transformer Engine",
    )
    parser.add_argument("--seconds", type=seconds, help="of load for each kernel (default: 1.5, or 0.3 on a CPU)")
    parser.add_argument("--device", type=str.lower, choices=["cuda", "cpu"], help="default: a GPU if there is one")
    parser.add_argument("--against", type=Path, help="ringsim-bench's CSV: also show its speed over PyTorch's")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    # Each row is written whole, so there is nothing to clean up, and a kernel of minutes need not be waited for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    require_torch()
    from ._torch.timer.command import run

    try:
        return run(options)
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        return Status.BAD_INPUT if isinstance(error, InputError) else Status.FAULT


if __name__ == "__main__":
    sys.exit(main())
