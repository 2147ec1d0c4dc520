"""The allocations and frees of one rank, in the order in which the host makes them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(eq=False)
class Allocation:
    size_bytes: int
    stream: int = 0  # 0 is the compute stream
    phase: str = ""
    origin: str = ""
    operator: str = ""
    dtype: str = ""
    shape: tuple[int, ...] = ()
    label: str = ""  # weights, gradients and so on, where the driver has said


class Event(NamedTuple):
    allocation: Allocation
    is_free: bool


def running_totals(events: Sequence[Event]) -> list[int]:
    """The bytes in use after each event."""
    return list(itertools.accumulate(-a.size_bytes if is_free else a.size_bytes for a, is_free in events))


def peak_position(events: Sequence[Event], start: int) -> int:
    """The first event from `start` on that leaves the most bytes in use."""
    return max(range(start, len(events)), key=running_totals(events).__getitem__)


def left_alive(events: Sequence[Event]) -> list[Allocation]:
    freed = {allocation for allocation, is_free in events if is_free}
    return [allocation for allocation, _ in events if allocation not in freed]


def with_step_repeated(events: Sequence[Event], start: int) -> list[Event]:
    """Appends the step that begins at `start` once more, after freeing what it left, such as its gradients."""
    step = events[start:]
    made = {allocation for allocation, is_free in step if not is_free}
    frees = [Event(allocation, is_free=True) for allocation in left_alive(step)]
    return [*events, *frees, *(event for event in step if event.allocation in made)]
