"""Every rank ends, with a message that names the rank at fault and the cause."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from jobs import exported

from ringsim._torch.troubles import Kind, Trouble, named, trouble_of, verdict

FAULTY_RANK = Path(__file__).parent / "faulty_rank.py"
HOST = socket.gethostname()
OPTIONS = ["-o", "measured.json", "--check", "--warm-up", "0s"]


@pytest.fixture
def launch(start_ranks, port):
    """Starts ranks 0, 1, ... of three, each with its words."""

    def start(*each):
        meeting = {"WORLD_SIZE": 3, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
        return start_ranks(*((meeting | {"RANK": i, "LOCAL_RANK": i}, words) for i, words in enumerate(each)))

    exported("job", 3)
    Path("measured.json").write_text("an earlier measurement")
    yield start
    assert Path("measured.json").read_text() == "an earlier measurement"


def expect_all_to_end(ranks, status, *phrases):
    for rank in ranks:
        errors = [line for line in rank.communicate(timeout=120)[1].splitlines() if line.startswith("error: ")]
        assert (rank.returncode, len(errors)) == (status, 1), errors
        for phrase in phrases:
            assert phrase in errors[0]


@pytest.mark.parametrize(
    ("fault", "status", "phrases"),
    [
        ("package", 3, [f"rank 1 on {HOST}: fa3 needs the package flash-attn-3"]),
        ("memory", 3, [f"rank 1 on {HOST}: too little memory"]),
        ("SIGTERM", 143, [f"rank 1 on {HOST}: stopped by SIGTERM"]),
        ("wrong_sum", 1, ["check failed"]),
    ],
)
def test_one_ranks_fault_ends_all(launch, fault, status, phrases):
    expect_all_to_end(launch(*[[FAULTY_RANK, 1, fault, "job.json", *OPTIONS]] * 3), status, *phrases)


def test_a_killed_peer_is_named(launch):
    ranks = launch(*[[FAULTY_RANK, 1, "SIGKILL", "job.json", *OPTIONS]] * 3)
    expect_all_to_end(ranks[::2], 3, f"rank 1 on {HOST} stopped answering")


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGSTOP"])
def test_the_others_end_when_rank_0_takes_the_store_with_it(launch, fault):
    ranks = launch(*[[FAULTY_RANK, 0, fault, "job.json", *OPTIONS, "--timeout", "10s"]] * 3)
    expect_all_to_end(ranks[1:], 3, "rank 0 or its launcher", "stopped answering")


def test_a_stuck_rank_is_named_with_its_kernel(launch):
    ranks = launch(*[[FAULTY_RANK, 2, "stuck", "job.json", *OPTIONS, "--timeout", "10s"]] * 3)
    expect_all_to_end(ranks, 3, "no progress for 10 s", f"rank 2 on {HOST}: running attend_backward")


def test_a_rank_that_never_starts_is_named(launch):
    ranks = launch(*[["-m", "ringsim.ring", "job.json", *OPTIONS, "--timeout", "5s"]] * 2)
    expect_all_to_end(ranks, 3, "rank 2 never started")


def test_the_rank_with_another_job_is_named(launch):
    exported("other", 3, workload={"context": 384})
    ranks = launch(*(["-m", "ringsim.ring", job, *OPTIONS] for job in ("other.json", "job.json", "job.json")))
    expect_all_to_end(ranks, 2, "rank 0", "another job")


def test_a_job_that_one_rank_cannot_read_ends_all(launch):
    ranks = launch(*(["-m", "ringsim.ring", job, *OPTIONS] for job in ("job.json", "job.json", "absent.json")))
    expect_all_to_end(ranks, 2, f"rank 2 on {HOST}: absent.json")


def test_under_torchrun_the_killed_rank_is_named_and_not_the_signal(torchrun):
    exported("job", 3)
    ran = torchrun(3, FAULTY_RANK, 2, "SIGKILL", "job.json", *OPTIONS)
    assert ran.returncode != 0
    assert ran.stderr.count(f"error: rank 2 on {HOST} stopped answering") == 2


@pytest.mark.parametrize(
    ("words", "status", "phrase"),
    [
        (["two.json"], 2, "is for 2 ranks, and this launch has 1"),
        (["huge.json"], 3, "too little memory"),
        (["job.json", "--layer", "MoE"], 2, "has no moe layer"),
        (["job.json", "-o", "job.json"], 2, "is the job"),
        (["job.json", "-o", "absent/measured.json"], 2, "cannot write there"),
        (["job.json", "--timeout", "0s"], 2, "must be above 0"),
        (["job.json", "--warm-up", "soon"], 2, "--warm-up"),
        (["job.json", "--iterations", "0"], 2, "from 1 to 1000"),
    ],
)
def test_bad_input_is_refused(words, status, phrase):
    exported("job", 1)
    exported("two", 2)
    job = json.loads(Path("job.json").read_text())
    job["attention"]["documents"] = [2**34]
    Path("huge.json").write_text(json.dumps(job))
    ran = subprocess.run([sys.executable, "-m", "ringsim.ring", *words], capture_output=True, text=True)
    assert (ran.returncode, phrase in ran.stderr, "Traceback" in ran.stderr) == (status, True, False), ran.stderr


def test_ranks_are_named_in_runs_and_briefly():
    assert named([5, 0, 1, 2], {0: "a", 1: "a", 2: "b", 5: "b"}) == "ranks 0-2, 5 on a, b"
    assert named(range(0, 2000, 2), {}) == "ranks 0, 2, 4, 6, 8, 10, 12, 14 and 992 more"


def test_a_cause_comes_before_its_effects():
    hosts = dict(enumerate("abc"))
    out_of_memory = trouble_of(RuntimeError("CUDA out of memory.\nTried to allocate 2.00 GiB"))
    effects = {0: trouble_of(RuntimeError("Connection closed by peer")), 1: Trouble(Kind.SIGNAL, 143, "stopped")}
    status, message = verdict(effects | {2: out_of_memory}, hosts, 3, 120)
    assert (status, message.startswith("rank 2 on c: too little memory on the GPU")) == (3, True)
    assert verdict(effects, hosts, 3, 120)[1].startswith("rank 2 on c stopped answering")
