"""The runner's results against dense attention, and its bytes against the simulator's."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from jobs import exported

import ringsim

HERE = Path(__file__).parent
MOE = {"base": "mixtral-8x7b", "ffn": 96, "layers": 1, "vocab": 512}
MOE_PLUS_PLUS = MOE | {"zero_computation_experts": {"zero": 1, "copy": 1, "constant": 2}}


def schemes(ranks):
    """The keywords of `exported`."""
    decode = {"kind": "decode", "batch": 5}
    every = {
        "zigzag": {},
        "striped": {"layout": {"tokens": "striped"}, "software": {"ring_gradients": "trailing"}},
        "contiguous": {"layout": {"tokens": "contiguous"}},
        "all_gather": {"layout": {"exchange": "all_gather"}},
        "pass_q": {"layout": {"exchange": "pass_q"}, "workload": {"kind": "prefill", "cached": 128}},
        "ulysses": {"layout": {"ring": ranks // 2, "ulysses": 2}},
        "double_ring": {"layout": {"inner_ring": 2}},
        "decode": {"layout": {"exchange": "pass_q"}, "workload": decode, "software": {"base": "serving"}},
        "moe": {"model": MOE_PLUS_PLUS, "layout": {"ring": 1, "expert": ranks}, "workload": {"kind": "train"}},
    }
    return {name: keywords for name, keywords in every.items() if ranks > 2 or name != "double_ring"}


def expect_the_simulators_bytes(scenario, file, sent_bytes=None):
    measured = json.loads(Path(file).read_text())
    predicted = ringsim.validate(scenario, file).sent.predicted_bytes
    found = [rank["sent_bytes"] for rank in measured["ranks"]]
    assert sent_bytes in (None, found)
    if measured["job"]["moe"]:
        assert max(found) == pytest.approx(predicted, rel=0.3)  # the router picks the rows
    else:
        assert max(found) == predicted


@pytest.mark.parametrize(("ranks", "scheme"), [(ranks, scheme) for ranks in (2, 4) for scheme in schemes(ranks)])
def test_every_scheme_passes_its_check_and_sends_the_simulators_bytes(torchrun, ranks, scheme):
    scenario = exported("job", ranks, **schemes(ranks)[scheme])
    layer = ["--layer", "moe"] if scheme == "moe" else []
    ran = torchrun(ranks, "-m", "ringsim.ring", "job.json", "-o", "measured.json", "--check", "--warm-up", "0s", *layer)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("the median of 5 runs") == 1
    measured = json.loads(Path("measured.json").read_text())
    assert (measured["runner"], measured["backend"], len(measured["ranks"])) == ("pytorch", "cpu", ranks)
    tensors = {"moe": {"y"}, "pass_q": {"out"}, "decode": {"out"}}.get(scheme, {"out", "dq", "dk", "dv"})
    assert set(measured["check_differences"]) == tensors
    assert all(0 < difference < 0.015 for difference in measured["check_differences"].values())
    assert measured["ranks"][0]["sent_bytes"] > 0
    expect_the_simulators_bytes(scenario, "measured.json")


def test_a_ring_sends_what_its_blocks_hold(torchrun):
    exported("job", 2, workload={"backward": False})
    assert torchrun(2, "-m", "ringsim.ring", "job.json", "-o", "measured.json", "--warm-up", "0s").returncode == 0
    tokens, kv_heads, dim, element_bytes = 96, 2, 16, 2
    for rank in json.loads(Path("measured.json").read_text())["ranks"]:
        assert rank["sent_bytes"] == tokens * kv_heads * 2 * dim * element_bytes
        assert [span["name"] for span in rank["spans"]] == ["shift_kv", "attend", "merge", "attend", "merge"]


def random_keywords(ranks, seed):
    pick = random.Random(seed).choice
    ring = pick([size for size in (1, 2, ranks, ranks) if ranks % size == 0])
    exchange = pick(["pass_kv", "pass_kv", "all_gather", "pass_q"])
    workload = pick(
        [
            {"documents": [pick(range(1, 60)) for _ in range(pick(range(2, 6)))], "context": None},
            {"micro_batch": 2, "context": pick(range(20, 200))},
            {"cached": 96, "backward": False},
            {"mask": "none"},
            {"precision": "fp16"},
        ]
    )
    window = None if "mask" in workload else pick([None, None, 7, 40])
    return {
        "model": {"heads": 12, "kv_heads": pick([1, 2, 3, 12]), "window": window},
        "workload": workload | ({"backward": False} if exchange == "pass_q" else {}),
        "layout": {
            "ring": ring,
            "ulysses": pick([1, ranks // ring]),
            "tokens": pick(["zigzag", "striped", "contiguous"]),
            "exchange": exchange,
            "inner_ring": pick([2, None]) if (ring, exchange) == (4, "pass_kv") else None,
        },
        "software": {
            "ring_gradients": pick(["trailing", "reversed"]),
            "fp32_ring_gradients": pick([True, False]),
            "overlap_ring": pick([True, True, False]),
            "splits_documents": pick([True, False]),
            "gathered_kv_heads": pick([0, 1]),
        },
    }


@pytest.mark.parametrize(("ranks", "streams"), [(3, "threads"), (4, "threads"), (4, "cuda")])
def test_random_jobs_pass_and_hand_over_the_bytes_that_they_report(torchrun, ranks, streams):
    jobs = [*schemes(ranks).values()] if ranks == 4 else []
    jobs += [random_keywords(ranks, f"{ranks} {streams} {seed}") for seed in range(30)]
    scenarios = [exported(str(index), ranks, **keywords) for index, keywords in enumerate(jobs)]
    ran = torchrun(ranks, HERE / "run_jobs.py", streams, len(jobs))
    assert ran.returncode == 0, ran.stderr
    for index, scenario in enumerate(scenarios):
        handed_over = json.loads(Path(f"{index}.sent.json").read_text())
        expect_the_simulators_bytes(scenario, f"{index}.measured.json", handed_over)


@pytest.mark.parametrize("gradients", ["trailing", "reversed"])
def test_on_gpus_nothing_is_queued_between_a_hop_and_the_kernel_that_hides_it(torchrun, gradients):
    """With one queue, a timer, a second hop or a wait would hold the kernel until the hop has ended."""
    exported("0", 4, software={"ring_gradients": gradients})
    ran = torchrun(4, HERE / "run_jobs.py", "cuda", 1)
    assert ran.returncode == 0, ran.stderr
    timed, with_spans = json.loads(Path("0.queues.json").read_text())[-2:]
    assert timed.count("timer") == 3  # the start, and the ends of the two passes
    assert with_spans.count("timer") > 30
    kernels = [index for index, entry in enumerate(timed) if entry.startswith("attend")]
    hidden = [timed[index - 1].startswith("shift") for index in kernels]
    # A trailing ring's last kernel still hides the gradients of the step before, as the reversed ring's does.
    assert hidden == [True, True, True, False, True, True, True, True]


def test_it_runs_without_a_launcher():
    exported("job", 1)
    ran = subprocess.run([sys.executable, "-m", "ringsim.ring", "job.json", "--check"], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.count("check passed")) == (0, 4), ran.stderr


def test_it_runs_under_srun(start_ranks, port):
    exported("job", 2)
    step = {"SLURM_STEP_NUM_TASKS": 2, "SLURM_STEP_NODELIST": "localhost", "SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0}
    words = ["-m", "ringsim.ring", "job.json", "-o", "measured.json", "--check", "--warm-up", "0s"]
    ranks = start_ranks(*((step | {"SLURM_PROCID": i, "SLURM_LOCALID": i, "MASTER_PORT": port}, words) for i in (0, 1)))
    assert [rank.communicate(timeout=120)[1] for rank in ranks if rank.wait(120)] == []
    assert len(json.loads(Path("measured.json").read_text())["ranks"]) == 2


@pytest.mark.parametrize(
    ("nodes", "host"),
    [("gpu7", "gpu7"), ("a,b", "a"), ("gpu[007-009,012],login", "gpu007"), ("r[1-2]n[03,05]-ib", "r1n03-ib")],
)
def test_rank_0_is_on_the_first_of_slurms_nodes(nodes, host):
    from ringsim._torch.meeting import first_host

    assert first_host(nodes) == host
