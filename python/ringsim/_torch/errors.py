from enum import IntEnum


class Status(IntEnum):
    DONE = 0
    CHECK_FAILED = 1
    BAD_INPUT = 2
    FAULT = 3


class RunError(RuntimeError):
    """The machine is at fault: it lacks a kernel's package, or memory."""


class CheckFailure(RuntimeError):
    """A result differs from that of one rank by more than rounding can."""
