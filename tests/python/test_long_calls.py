import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ringsim
from ringsim import _call, _progress

POINTS = {"model": "llama-3.1-70b", "gpus": 256, "vary": {"context": range(100_000, 150_000)}}
RING = {
    "model": "llama-3.1-8b",
    "gpus": 1024,
    "context": "1M",
    "set": {"workload.kind": "attention", "layout.ring": 1024},
}
SMALL = {"model": "llama-3.1-8b", "gpus": 16, "context": "32K", "set": {"layout.ring": 16, "model.layers": 2}}


def interrupt(done, total):
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (ringsim.sweep, POINTS),
        (ringsim.run, RING | {"exact": True}),
        (ringsim.plan, {"model": "qwen3-235b-a22b", "gpus": range(256, 2048, 64), "context": "8K"}),
        (ringsim.validate, {"published": True}),
    ],
    ids=["sweep", "exact", "plan", "validate"],
)
def test_ctrl_c_stops_a_call_and_leaves_nothing_behind(function, keywords):
    before = ringsim.run(**SMALL, exact=True)
    with pytest.raises(KeyboardInterrupt):
        function(**keywords, html="page.html", progress=interrupt)
    assert not Path("page.html").exists()
    assert ringsim.run(**SMALL, exact=True) == before


def test_a_stopped_sweep_resumes(capsys):
    sweep = {"model": "llama-3.1-70b", "gpus": 64, "vary": {"context": range(100_000, 100_020)}, "jobs": 1}

    def stop_once_begun(done, total):
        if done > 0:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        ringsim.sweep(**sweep, csv="table.csv", progress=stop_once_begun)
    counts = []
    resumed = ringsim.sweep(**sweep, csv="table.csv", progress=lambda *count: counts.append(count))
    assert "Resuming with" in capsys.readouterr().err
    assert counts == sorted(counts) and counts[-1] == (20, 20)
    assert resumed == ringsim.sweep(**sweep | {"jobs": 3})
    assert os.listdir() == ["table.csv"]


def test_progress_shows_unless_turned_off_and_wipes_itself(capsys, monkeypatch):
    monkeypatch.setattr(_progress, "QUIET_S", 0)
    monkeypatch.setattr(_call, "POLL_S", 0.001)
    monkeypatch.setattr(_call, "is_watched", lambda: True)
    sweep = {"model": "llama-3.1-70b", "gpus": 64, "vary": {"context": ["32K", "64K", "128K"]}, "jobs": 1}
    ringsim.sweep(**sweep)
    lines = [line for line in capsys.readouterr().err.split("\r") if line]
    assert any(line.startswith("ringsim sweep: 1 of 3 done") for line in lines) and lines[-1].isspace()
    ringsim.sweep(**sweep, progress=False)
    assert capsys.readouterr() == ("", "")


def test_threads_get_the_answers_of_one():
    jobs = [SMALL | {"context": 1024 * size, "exact": size % 2 == 0} for size in range(16, 28)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: ringsim.run(**job), jobs))
    assert together == [ringsim.run(**job) for job in jobs]


def test_an_interpreter_imports_nothing_optional_and_ends_quietly():
    program = f"""
import signal, sys, ringsim
ringsim.run(**{SMALL}, exact=True)
assert not {{"pandas", "numpy", "huggingface_hub", "transformers"}} & set(sys.modules)
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("still Python's")
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "still Python's\n", "")


@pytest.mark.parametrize(
    "call", ["ringsim.model('gpt2')", f"ringsim.run(**{RING}, exact=True)"], ids=["short", "exact"]
)
def test_an_interpreter_may_end_during_a_daemons_call(call):
    program = f"""
import threading, time, ringsim
def work():
    while True: {call}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
"""
    for _ in range(5):
        ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert (ended.returncode, ended.stderr) == (0, "")


def test_ctrl_c_may_end_an_interpreter_that_waits_for_a_pool():
    program = """
import concurrent.futures, signal, ringsim
pool = concurrent.futures.ThreadPoolExecutor(2)
for _ in range(5000): pool.submit(ringsim.run, model="llama-3.1-8b", gpus=8, context="8K")
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
"""
    for _ in range(5):
        ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert ended.returncode == 0 and "KeyboardInterrupt" in ended.stderr


def test_a_forked_process_works_or_says_why_not():
    program = f"""
import os, ringsim
def fork(*progress):
    if os.fork() == 0:
        try: print(ringsim.run(**{SMALL}, exact=True).fits, flush=True)
        except RuntimeError as error: print(error, flush=True)
        os._exit(0)
    os.wait()
    if progress: os._exit(0)
ringsim.run(**{SMALL}, exact=True)
fork()
ringsim.run(**{RING}, exact=True, progress=fork)
"""
    between, during = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    ).stdout.splitlines()
    assert between == "True" and "'spawn'" in during
