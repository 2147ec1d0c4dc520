"""Under torchrun: checks the jobs 0.json, 1.json and so on, and counts the bytes that PyTorch is given to send.

With "cuda", the GPUs' streams and collectives run on gloo, with stand-ins for events that list what is queued.
Usage: run_jobs.py threads|cuda COUNT
"""

import contextlib
import json
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

from ringsim._torch import executor, streams, tasks
from ringsim._torch.ranks import run_ranks
from ringsim._torch.runner import measure

sent_bytes = []  # of each run
queues = [[]]  # what each run has queued


class Event:
    def __init__(self, enable_timing=False):
        self.is_timer = enable_timing

    def record(self):
        self.time_s = time.perf_counter()
        queues[-1].extend(["timer"] * self.is_timer)

    def elapsed_time(self, later):
        return 1e3 * (later.time_s - self.time_s)

    def wait(self):
        pass

    synchronize = wait


class Transfer:
    """NCCL's may be awaited twice, but gloo's not. In one queue, the second wait holds up nothing."""

    def __init__(self, work):
        self.works = [work]

    def wait(self):
        if self.works:
            queues[-1].append("wait")
            self.works.pop().wait()


def bytes_of(task):
    if task.collective:
        smaller = min(tensor.nbytes for tensor in task.collective.args)
        return smaller * (task.collective.keywords["group"].size() - 1)
    return sum(message.tensor.nbytes for message in task.messages if message.op is dist.isend)


class CountedStreams:
    def __init__(self, real):
        self.real = real

    def restart_clock(self):
        sent_bytes.append(0)
        queues.append([])
        self.real.restart_clock()

    def run(self, listed, takes_spans):
        if listed[0].name != "the exchange of results":
            sent_bytes[-1] += sum(map(bytes_of, listed))
            return self.real.run(listed, takes_spans)
        queued = len(queues[-1])
        times = self.real.run(listed, takes_spans)
        del queues[-1][queued:]
        return times


def listing_start(task, start=tasks.Task.start):
    queues[-1].append(task.name)
    return [Transfer(work) for work in start(task)]


def counting_init(self, world, attention, init=executor.Executor.__init__):
    init(self, world, attention)
    self.has_collectives = sys.argv[1] == "cuda"
    self.streams = CountedStreams(streams.CudaStreams(world) if self.has_collectives else self.streams)


def run_jobs(world):
    for index in range(int(sys.argv[2])):
        job = Path(f"{index}.json")
        layer = "moe" if json.loads(job.read_text())["moe"] else "attention"
        measured = measure(world, job, layer=layer, check=True, iterations=1, warm_up_s=0)
        results = {"measured": measured.json, "sent": json.dumps(world.gather(sent_bytes[-1]))}
        for name, text in (results | {"queues": json.dumps(queues)}).items() if world.rank == 0 else []:
            Path(f"{index}.{name}.json").write_text(text)
    return 0


executor.Executor.__init__ = counting_init
if sys.argv[1] == "cuda":
    tasks.Task.start = listing_start
    torch.cuda.Event = Event
    torch.cuda.Stream = torch.cuda.current_stream = lambda **_: None
    torch.cuda.stream = contextlib.nullcontext
run_ranks(run_jobs, 120)
