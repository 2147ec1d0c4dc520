"""What the programs that need PyTorch share before they load it."""

import argparse
import importlib.util
import sys

from .._errors import InputError
from ..lib import _core
from .errors import Status

ATTENTION_KERNELS = ("cudnn", "fa2", "fa3", "fa4", "torch")


def seconds(text: str) -> float:
    """The type of an option such as `--warm-up 1s`."""
    try:
        return _core.parse_seconds(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive_seconds(text: str) -> float:
    if (value := seconds(text)) > 0:
        return value
    raise argparse.ArgumentTypeError("must be above 0")


def add_timeout(parser: argparse.ArgumentParser) -> None:
    help = "give up when start-up, one kernel or one transfer takes longer (default 120s)"
    parser.add_argument("--timeout", type=positive_seconds, default="120s", metavar="TIME", help=help)


def require_torch() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "numpy"))):
        print("error: this needs PyTorch and NumPy; install them with: pip install 'ringsim[torch]'", file=sys.stderr)
        sys.exit(Status.BAD_INPUT)
