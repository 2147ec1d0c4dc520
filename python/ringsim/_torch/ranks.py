"""Starts a rank's work, and ends all ranks together.

A call into NCCL or gloo cannot be cancelled, so the work has a thread of its own and the main one watches it. A rank
with any trouble calls the roll: every rank that still lives says how it is, and all come to the same verdict.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from datetime import timedelta
from queue import Empty, SimpleQueue
from typing import NoReturn

from .._errors import InputError
from ..lib import _core
from .errors import Status
from .meeting import POLL_S, Meeting
from .troubles import Kind, Trouble, named, trouble_of, verdict
from .world import World

ROLL_CALL = timedelta(seconds=5)  # torchrun kills its ranks 30 s after it has told them to stop
LEAVING = timedelta(seconds=2)
LAST_WORDS_S = (ROLL_CALL + LEAVING).total_seconds() + 3


def run_ranks(work: Callable[[World], int], timeout_s: float) -> NoReturn:
    """Exits with the status that `work` returns, once it has returned on every rank."""
    try:
        rank = Rank(timeout_s)
    except InputError as error:
        leave(Status.BAD_INPUT, str(error))
    leave(*rank.watch(work))


def leave(status: int, message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    with contextlib.suppress(OSError):
        # In one piece, since the ranks share the terminal.
        sys.stderr.write(f"error: {message}\n" if message else "")
        sys.stderr.flush()
    os._exit(status)


class Rank:
    def __init__(self, timeout_s: float) -> None:
        self.rank, self.size, self.local_rank = _core.read_launch()
        self.timeout_s = timeout_s
        self.watchdog = _core.Watchdog(timeout_s + 2 * LAST_WORDS_S, self.rank)
        self.host = socket.gethostname()
        self.meeting: Meeting | None = None
        self.outcomes: SimpleQueue[int | Trouble] = SimpleQueue()
        self.error: BaseException | None = None

    def watch(self, work: Callable[[World], int]) -> tuple[int, str]:
        def on_signal(number: int, _frame: object) -> None:
            self.outcomes.put(Trouble(Kind.SIGNAL, 128 + number, f"stopped by {signal.Signals(number).name}"))

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, on_signal)
        threading.Thread(target=self.run, args=[work], daemon=True).start()
        outcome = self.first_outcome()

        # The store may be gone or frozen, and then this rank speaks for itself.
        endings = [(outcome, "") if isinstance(outcome, int) else self.own_verdict(outcome)]
        ending = threading.Thread(target=self.end_together, args=[outcome, endings], daemon=True)
        ending.start()
        ending.join(LAST_WORDS_S)
        return endings[-1]

    def run(self, work: Callable[[World], int]) -> None:
        try:
            meeting = Meeting(self.rank, self.size, self.watchdog.expect)
            meeting.add("hosts", self.host)
            self.meeting = meeting
            threading.Thread(target=self.listen, args=[meeting], daemon=True).start()
            self.watchdog.expect("waiting for the other ranks to start")
            hosts = [host for _, host in sorted(meeting.read("hosts", self.size).items())]
            world = World(self.rank, self.local_rank, hosts, meeting.groups_store, self.watchdog)
            status = work(world)
            world.expect("waiting for the other ranks to finish")
            self.outcomes.put(max(world.gather(int(status))))
        except BaseException as error:
            self.error = error
            self.outcomes.put(trouble_of(error))

    def listen(self, meeting: Meeting) -> None:
        try:
            while meeting.count("troubles") == 0:
                time.sleep(2 * POLL_S)
        except RuntimeError:
            pass  # the store is gone, as the roll call will find
        self.outcomes.put(Trouble(Kind.NONE, Status.FAULT, self.watchdog.activity()[0]))

    def first_outcome(self) -> int | Trouble:
        while True:
            with contextlib.suppress(Empty):
                return self.outcomes.get(timeout=POLL_S)
            activity, seconds = self.watchdog.activity()
            if seconds > self.timeout_s:
                return Trouble(Kind.STALL, Status.FAULT, activity)

    def own_verdict(self, trouble: Trouble) -> tuple[int, str]:
        own = named([self.rank], {self.rank: self.host})
        if self.meeting and self.size > 1 and trouble.kind > Kind.SIGNAL:
            lost = f"rank 0 or its launcher, at {self.meeting.address}, stopped answering"
            return Status.FAULT, f"{own}: {lost}: killed, crashed or frozen, or the host is down"
        if trouble.kind == Kind.STALL:
            return Status.FAULT, f"{own}: no progress for {self.timeout_s:g} s while {trouble.text}"
        return trouble.status, f"{own}: {trouble.text}"

    def end_together(self, outcome: int | Trouble, endings: list[tuple[int, str]]) -> None:
        if self.meeting is None:
            return
        with contextlib.suppress(RuntimeError):
            alive = self.size
            if isinstance(outcome, Trouble):
                self.meeting.add("troubles", outcome)
                answers = self.meeting.read("troubles", self.size, ROLL_CALL)
                troubles = {rank: Trouble(*answer) for rank, answer in answers.items()}
                hosts, alive = self.meeting.read("hosts", 1), len(troubles)
                endings.append(verdict(troubles, hosts, self.size, self.timeout_s))
                if outcome.kind == Kind.SURPRISE and outcome.text in endings[-1][1]:
                    traceback.print_exception(self.error)
            # Rank 0 may hold the store, and a peer may still be reading what this rank sent.
            self.meeting.add("leaving", None)
            self.meeting.read("leaving", alive, LEAVING)
