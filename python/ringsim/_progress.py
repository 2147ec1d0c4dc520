"""The line that a long call shows."""

import sys
import time
from collections.abc import Callable

Progress = bool | Callable[[int, int], object] | None

QUIET_S = 1.0  # a shorter call shows no progress


class ProgressLine:
    """On standard error, where it rewrites and finally wipes itself."""

    def __init__(self, command: str) -> None:
        self.command = command
        self.start_s = time.monotonic()
        self.shown = ""

    def __call__(self, done: int, total: int) -> None:
        spent_s = time.monotonic() - self.start_s
        if spent_s >= QUIET_S:
            count = f"{done:,} of {total:,} done, " if total > 1 else ""
            self.show(f"ringsim {self.command}: {count}{spent_s:.0f} s")

    def show(self, line: str) -> None:
        if line != self.shown:
            print(f"\r{line:{len(self.shown)}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self.shown = line


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
