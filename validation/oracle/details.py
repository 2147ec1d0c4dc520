"""The text that shows what a case's figures are made of."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from .allocator import MIB
from .events import Allocation, Event, left_alive, peak_position, running_totals

LEAST_LISTED_BYTES = 2**14  # scalars would be most of the lines


def describe(allocation: Allocation) -> str:
    a = allocation
    return f"{a.phase} | {a.origin} | {a.operator} {a.dtype}{list(a.shape)} | stream {a.stream}"


def peak_lines(events: Sequence[Event]) -> Iterator[str]:
    sizes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for allocation in left_alive(events):
        group = allocation.label or re.sub(r"\.\d+\b", ".N", describe(allocation))
        sizes[group] += allocation.size_bytes
        counts[group] += 1
    for group, size_bytes in sizes.most_common():
        if size_bytes >= LEAST_LISTED_BYTES:
            yield f"{size_bytes / MIB:10.2f} {counts[group]:5} x {group}"


def detail_lines(events: Sequence[Event], step_start: int) -> Iterator[str]:
    totals = running_totals(events)
    peak = peak_position(events, step_start)
    yield f"# Alive at the peak of {totals[peak] / MIB:.2f} MiB, which is reached by {describe(events[peak][0])}"
    yield from peak_lines(events[: peak + 1])
    yield "\n# The step: running total, change (MiB), and the phase, origin, operator and stream that made the tensor"
    for position in range(step_start, len(events)):
        allocation, is_free = events[position]
        if allocation.size_bytes >= LEAST_LISTED_BYTES or position == peak:
            change = allocation.size_bytes / MIB * (-1 if is_free else 1)
            mark = " <- PEAK" if position == peak else ""
            yield f"{totals[position] / MIB:10.2f} {change:+10.2f} {describe(allocation)}{mark}"
