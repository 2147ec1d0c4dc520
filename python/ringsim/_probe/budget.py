"""The time limit, shared out among the probe's phases."""

import time
from collections.abc import Callable

# Of the whole limit. What a phase leaves goes to the later ones, in proportion.
SHARES = {"survey": 0.08, "links": 0.2, "kernels": 0.42, "ladder": 0.3}


class Budget:
    def __init__(self, limit_s: float, start_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.limit_s = limit_s
        self.start_s = start_s
        self.clock = clock
        self.reserve_s = 0.03 * limit_s  # for the last page, and for the ranks to exit
        self.phase_end_s = 0.0

    def elapsed_s(self) -> float:
        return self.clock() - self.start_s

    def begin(self, phase: str) -> None:
        later = list(SHARES.values())[list(SHARES).index(phase) :]
        now_s = self.elapsed_s()
        self.phase_end_s = now_s + (self.limit_s - self.reserve_s - now_s) * SHARES[phase] / sum(later)

    def left_s(self) -> float:
        """Of the phase."""
        return self.phase_end_s - self.elapsed_s()
