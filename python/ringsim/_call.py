"""Runs one command of the core on a thread of its own, so that the calling one can show progress and take Ctrl-C."""

import _thread
import atexit
import functools
import os
import sys
import threading
from typing import NamedTuple

from ._errors import InputError, InternalError
from ._progress import Progress, ProgressLine, is_watched
from .lib import _core

BAD_INPUT = 2
POLL_S = 0.1
MOST_STOPPING_S = 5  # a call stops at once, unless it waits for a pipe or a disk


class Answer(NamedTuple):
    status: int
    text: str
    json: str


def is_main_thread() -> bool:
    """Only that one is sure to live until the interpreter has ended."""
    return threading.current_thread() is threading.main_thread()


class Running:
    """The calls under way. Neither an exit nor a fork may cut through one."""

    def __init__(self) -> None:
        self.ends: dict[_core.Call, threading.Event] = {}
        self.is_exiting = False
        self.is_cut = False

    def stop_all(self) -> None:
        self.is_exiting = True
        for call, has_ended in self.ends.copy().items():
            call.stop()
            has_ended.wait(MOST_STOPPING_S)

    def note_fork(self) -> None:
        self.is_cut |= bool(self.ends)
        self.ends.clear()

    def check(self) -> None:
        if self.is_exiting and not is_main_thread():
            raise SystemExit
        if self.is_cut:
            raise RuntimeError(
                "this process was forked during another thread's call of ringsim, whose locks it inherited; "
                "start it with multiprocessing's 'spawn' or 'forkserver'"
            )


running = Running()
atexit.register(running.stop_all)
os.register_at_fork(after_in_child=running.note_fork)


@functools.cache
def plain_workspace() -> _core.Workspace:
    return _core.Workspace({})


def call(
    workspace: _core.Workspace,
    command: str,
    options: list[tuple[str, bytes]],
    scenarios: dict[str, str],
    progress: Progress,
) -> Answer:
    task = _core.Call()
    outcomes: list[tuple[int, str, str, str] | BaseException] = []
    has_ended = threading.Event()
    is_main = is_main_thread()

    def work() -> None:
        running.ends[task] = has_ended  # before the check, so that an exit finds one or the other
        try:
            if is_main or not running.is_exiting:
                outcomes.append(task.run(workspace, command.split(), options, scenarios))
        except BaseException as error:
            outcomes.append(error)
        del running.ends[task]
        has_ended.set()

    line = ProgressLine(command)
    worker = None
    try:
        running.check()
        worker = _thread.start_new_thread(work, ())  # Thread.start waits for it, which adds a tenth to a short call
        is_last = False
        while not is_last:
            is_last = has_ended.wait(POLL_S)
            for note in task.take_notes():
                line.show("")
                print(note, file=sys.stderr)
            if callable(progress):
                progress(*task.progress())
            elif not is_last and (is_watched() if progress is None else progress):
                line(*task.progress())
    finally:
        task.stop()
        if worker:
            has_ended.wait(MOST_STOPPING_S)
        line.show("")

    running.check()
    if isinstance(outcomes[0], BaseException):
        raise outcomes[0]
    status, text, json, error = outcomes[0]
    if not json:
        raise InputError(error) if status == BAD_INPUT else InternalError(error)
    return Answer(status, text, json)
