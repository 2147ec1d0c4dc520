import os
import signal
import socket
import subprocess
import sys

import pytest

# A shell's background job inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # these tests are of gloo, also on a machine with GPUs
LONGEST_S = 240  # a hang fails its test


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def torchrun():
    def run(ranks, *words):
        launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}"]
        return subprocess.run([*launcher, *map(str, words)], capture_output=True, text=True, timeout=LONGEST_S)

    return run


@pytest.fixture
def port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]


@pytest.fixture
def start_ranks():
    """Starts a process for each (variables, words), with no launcher to end the others when one fails."""
    started = []

    def start(*ranks):
        for variables, words in ranks:
            environment = os.environ | {name: str(value) for name, value in variables.items()}
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            started.append(subprocess.Popen([sys.executable, *map(str, words)], env=environment, **pipes))
        return started[-len(ranks) :]

    yield start
    for process in started:
        process.kill()
        process.wait()
