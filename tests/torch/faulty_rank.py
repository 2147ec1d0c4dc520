"""ringsim.ring, with a fault on one rank. Usage: faulty_rank.py RANK FAULT ARGUMENT..."""

import os
import signal
import sys
import time

import torch

from ringsim import ring
from ringsim._torch import attention, kernels, runner, tasks

rank, fault = sys.argv[1:3]
del sys.argv[1:3]


def in_first_backward_kernel(strike):
    def start(task, start=tasks.Task.start):
        if task.name == "attend_backward":
            strike()
        return start(task)

    tasks.Task.start = start


if os.environ["RANK"] != rank:
    pass
elif fault.startswith("SIG"):
    in_first_backward_kernel(lambda: os.kill(os.getpid(), signal.Signals[fault]) or time.sleep(1000))
elif fault == "stuck":
    in_first_backward_kernel(lambda: time.sleep(1000))
elif fault == "memory":
    in_first_backward_kernel(lambda: torch.empty(2**60, dtype=torch.uint8))
elif fault == "package":
    runner.attention_kernel = lambda _, device: attention.GPU_LIBRARIES["fa3"](device)
elif fault == "wrong_sum":
    kernels.Kernels.accumulate = kernels.Kernels.copy
ring.main()
