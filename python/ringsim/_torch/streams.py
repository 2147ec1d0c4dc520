"""Runs a task list on the schedule's streams, and times it."""

import functools
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol

import torch
import torch.distributed as dist

from .tasks import Task
from .world import World

# Compute, transfer, outer transfer and second compute. Transfers come first, or they would queue behind a long kernel.
PRIORITIES = (0, -1, -1, 0)

Span = tuple[float, float]


class Streams(Protocol):
    overlaps_kernels: bool

    def restart_clock(self) -> None: ...

    def run(self, tasks: list[Task], takes_spans: bool, /) -> tuple[float, list[Span]]:
        """When the last task ended and, unless they are left out, each task's span."""


class ThreadStreams:
    """On a CPU a kernel takes its thread, and so does waiting for gloo."""

    overlaps_kernels = False

    def __init__(self, world: World) -> None:
        self.world = world
        self.threads = [ThreadPoolExecutor(1) for _ in PRIORITIES]
        self.activities = ["" for _ in PRIORITIES]
        self.telling = threading.Lock()
        self.restart_clock()

    def restart_clock(self) -> None:
        self.origin_s = time.perf_counter()

    def run(self, tasks: list[Task], _takes_spans: bool) -> tuple[float, list[Span]]:
        futures: list[Future[Span]] = []
        for task in tasks:
            futures.append(self.threads[task.stream].submit(self.run_task, task, [futures[i] for i in task.after]))
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()
        spans = [future.result() for future in futures]
        return max(end_s for _, end_s in spans), spans

    def run_task(self, task: Task, earlier: list[Future[Span]]) -> Span:
        for future in earlier:
            future.result()
        start_s = time.perf_counter() - self.origin_s
        self.tell(task.stream, f"waiting for its peers in {task.name}" if task.messages else f"running {task.name}")
        for transfer in task.start():
            transfer.wait()
        self.tell(task.stream, "")
        return start_s, time.perf_counter() - self.origin_s

    def tell(self, stream: int, activity: str) -> None:
        """Of all streams, or a transfer that starts later would hide a kernel that is stuck."""
        with self.telling:
            self.activities[stream] = activity
            self.world.expect(" and ".join(filter(None, self.activities)) or "going on to its next task")


class Queued(NamedTuple):
    """A task in a GPU's queues. NCCL's part of it is on a stream of PyTorch's own."""

    stream: int
    launched: torch.cuda.Event
    transfers: list[dist.Work]


def launches_of(tasks: list[Task]) -> list[tuple[Task, int]]:
    """With neighbouring transfers joined, and how many tasks each stands for."""
    launches: list[tuple[Task, int]] = []
    for task in tasks:
        if task.joins_previous:
            first, count = launches[-1]
            both = first._replace(kernels=[*first.kernels, *task.kernels], messages=[*first.messages, *task.messages])
            launches[-1] = both, count + 1
        else:
            launches.append((task, 1))
    return launches


@functools.cache
def side_stream(index: int) -> torch.cuda.Stream:
    """One for the whole process, since the allocator keeps its cache by stream."""
    return torch.cuda.Stream(priority=PRIORITIES[index])


class CudaStreams:
    """Under CUDA_DEVICE_MAX_CONNECTIONS=1 all streams share one queue, where a timer or an early wait holds up whatever
    comes behind it. So events are untimed, and a transfer is awaited only just before the task that needs it."""

    overlaps_kernels = True

    def __init__(self, world: World) -> None:
        self.world = world
        self.streams = [torch.cuda.current_stream(), *(side_stream(index) for index in range(1, len(PRIORITIES)))]
        self.restart_clock()

    def restart_clock(self) -> None:
        self.origin = self.timer()
        self.origin.synchronize()

    def run(self, tasks: list[Task], takes_spans: bool) -> tuple[float, list[Span]]:
        queued: list[Queued] = []
        latest: dict[int, Queued] = {}  # on each stream
        timers: list[tuple[torch.cuda.Event, torch.cuda.Event]] = []
        for task, count in launches_of(tasks):
            self.world.expect(f"launching {task.name}")
            with torch.cuda.stream(self.streams[task.stream]):
                before = [latest[task.stream]] if task.stream in latest else []
                self.wait_on(task.stream, before + [queued[index] for index in task.after])
                start = self.timer() if takes_spans else None
                transfers = task.start()
                latest[task.stream] = Queued(task.stream, torch.cuda.Event(), transfers)
                latest[task.stream].launched.record()
                queued += [latest[task.stream]] * count
                if start is not None:
                    self.wait_on(task.stream, queued[-1:])
                    timers += [(start, self.timer())] * count
        self.wait_on(0, list(latest.values()))
        end = self.timer()
        for task, entry in zip(tasks, queued, strict=True):
            self.world.expect(f"waiting for the GPU to reach {task.name}")
            entry.launched.synchronize()
        self.world.expect("waiting for its peers in the last transfers")
        end.synchronize()
        return self.seconds_at(end), [(self.seconds_at(start), self.seconds_at(stop)) for start, stop in timers]

    @staticmethod
    def wait_on(stream: int, earlier: list[Queued]) -> None:
        """Holds the current stream, which is `stream`, but not the host."""
        for entry in earlier:
            if entry.stream != stream:
                entry.launched.wait()
            for transfer in entry.transfers:
                transfer.wait()

    @staticmethod
    def timer() -> torch.cuda.Event:
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def seconds_at(self, timer: torch.cuda.Event) -> float:
        return float(self.origin.elapsed_time(timer)) / 1e3
