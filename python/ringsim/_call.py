"""Runs one command of the core on a thread of its own, so that the calling one can show progress and take Ctrl-C."""

import functools
import sys
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from ._errors import InputError, InternalError
from .lib import _core

Progress = bool | Callable[[int, int], object] | None

BAD_INPUT = 2
POLL_S = 0.1
QUIET_S = 1.0  # a shorter call shows no progress


class Answer(NamedTuple):
    status: int
    text: str
    json: str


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


@functools.cache
def workspace() -> _core.Workspace:
    return _core.Workspace()


def call(command: str, options: list[tuple[str, bytes]], scenarios: dict[str, str], progress: Progress) -> Answer:
    running = _core.Call()
    presets = workspace()
    outcomes: list[tuple[int, str, str, str] | BaseException] = []
    has_ended = threading.Event()

    def work() -> None:
        try:
            outcomes.append(running.run(presets, command.split(), options, scenarios))
        except BaseException as error:
            outcomes.append(error)
        has_ended.set()

    line = ProgressLine(command)
    worker = threading.Thread(target=work, name="ringsim")
    try:
        worker.start()
        is_last = False
        while not is_last:
            is_last = has_ended.wait(POLL_S)
            for note in running.take_notes():
                line.show("")
                print(note, file=sys.stderr)
            if callable(progress):
                progress(*running.progress())
            elif not is_last and (is_watched() if progress is None else progress):
                line(*running.progress())
    finally:
        running.stop()
        if worker.is_alive():
            has_ended.wait()
        line.show("")

    if isinstance(outcomes[0], BaseException):
        raise outcomes[0]
    status, text, json, error = outcomes[0]
    if not json:
        raise InputError(error) if status == BAD_INPUT else InternalError(error)
    return Answer(status, text, json)
