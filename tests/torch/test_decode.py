"""Decode's schemes on PyTorch, against dense attention and the simulator's bytes."""

import itertools
import json
from pathlib import Path

from jobs import exported

import ringsim

SHARDED = {"software": {"shard_kv_cache": True}, "model": {"kv_heads": 1}}
VARIANTS = [
    {"batch": 1},
    {"batch": 5, "software": {"kv_cache": "fp8"}},
    {"batch": 8, "model": {"window": 30}},
    {"batch": 3, "layout": {"ring": 2, "ulysses": 2}},
    {"batch": 3, "layout": {"ring": 2, "tensor": 2}} | SHARDED,
]


def decode_job(name, exchange, batch, layout=None, software=None, model=None):
    layout = {"exchange": exchange} | (layout or {})
    return exported(name, 4, layout, {"kind": "decode", "batch": batch}, {"base": "serving"} | (software or {}), model)


def test_decode_passes_its_check_and_hands_over_the_simulators_bytes(torchrun):
    cases = itertools.product(["pass_q", "pass_kv", "all_gather"], VARIANTS)
    scenarios = [decode_job(str(index), exchange, **variant) for index, (exchange, variant) in enumerate(cases)]
    ran = torchrun(4, Path(__file__).parent / "run_jobs.py", "threads", len(scenarios))
    assert ran.returncode == 0, ran.stderr
    for index, scenario in enumerate(scenarios):
        measured = f"{index}.measured.json"
        assert 0 < json.loads(Path(measured).read_text())["check_differences"]["out"] < 0.015
        predicted = ringsim.validate(scenario, measured).sent.predicted_bytes
        assert json.loads(Path(f"{index}.sent.json").read_text()) == [predicted] * 4
