"""python -m ringsim.bench, and the timer under it."""

import csv
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import ringsim
from ringsim import bench
from ringsim._torch.errors import RunError
from ringsim._torch.timer import command, method, time_kernels, transformer_engine

CPU = torch.device("cpu")
HEADS = {"batch": 2, "heads": 4, "kv_heads": 2, "dim_qk": 24, "dim_v": 16}
BLOCK = HEADS | {"pass": "forward", "q_len": 32, "kv_len": 64, "mask": "causal", "window": 0, "type": "bf16"}
GEMM = {"m": 8, "n": 32, "k": 16, "batch": 1, "type": "bf16"}


def write_job(**kernels):
    Path("job.json").write_text(json.dumps({"format_version": 1, "kernels": kernels}))


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def run(monkeypatch, capsys):
    """The command, in this process: its status and what it printed."""
    monkeypatch.setattr(bench.signal, "signal", lambda *_: None)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setitem(command.COPY_BYTES, "cpu", [1 << 10, 1 << 16])

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["bench", "--seconds", "0.001", *words])
        try:
            status = bench.main()
        except SystemExit as stop:
            status = stop.code
        return status, capsys.readouterr().err

    return run


def test_calibration_takes_every_kind_of_row(run):
    write_job(
        attention=[BLOCK, BLOCK | {"pass": "backward", "window": 8, "type": "fp32"}],
        merges=[{"batch": 1, "tokens": 8, "heads": 2, "dim": 16}],
        gemms=[GEMM, GEMM | {"batch": 3, "type": "fp16"}],
        decodes=[HEADS | {"kv_len": 64, "values_in_keys": mla, "cache_type": "bf16"} for mla in (False, True)],
        experts=[{"rows": 7, "experts": 3, "hidden": 32, "width": 16, "gated": True, "type": "bf16"}],
    )
    status, printed = run("job.json", "-o", "timings.csv")
    assert status == 0 and "10 timed, 0 skipped" in printed
    for row in rows_of("timings.csv"):
        assert 0 < float(row["lower_quartile_us"]) <= float(row["time_us"]) <= float(row["upper_quartile_us"])
    calibrate = [sys.executable, "-m", "ringsim", "calibrate", "kernels", "timings.csv", "-o", "cpu.yaml"]
    report = subprocess.run(calibrate, capture_output=True, text=True, check=True).stdout
    assert "Left out" not in report
    for family in ("torch_forward", "cudnn_backward", "gemm", "memory", "decode", "mla_decode", "experts"):
        assert f" {family} " in report


def test_a_jobs_attention_is_predicted_back(run):
    scenario = {
        "model": {"base": "llama-3.1-8b", "hidden": 128, "heads": 8, "kv_heads": 2, "head_dim": 16},
        "cluster": "cpu",
        "gpus": 1,
        "workload": {"kind": "attention", "context": 256},
        "software": {"base": "megatron", "launch_time": "0us"},
    }
    ringsim.export(scenario, output="job.json")
    assert run("job.json", "-o", "timings.csv")[0] == 0
    ringsim.calibrate_kernels("timings.csv", output="core.yaml")
    predicted = ringsim.run(scenario | {"cluster": {"base": "cpu", "gpu": "core.yaml"}})
    timed_us = sum(float(row["time_us"]) for row in rows_of("timings.csv") if row["kind"] == "attention")
    assert predicted.step_time_s * 1e6 == pytest.approx(timed_us, rel=1e-3)


def test_the_grids_are_jobs():
    write_job(**command.cpu_grid())
    assert all(command.kernels_of(Path("job.json"), CPU)[kind] for kind in ("attention", "decodes", "experts"))
    assert max(shape["kv_len"] for shape in command.kernels_of(None, torch.device("cuda"))["attention"]) == 65536


def test_shapes_without_a_kernel_are_skipped_with_the_reason(run):
    huge = BLOCK | {"q_len": 2**31 - 1, "kv_len": 2**31 - 1}
    write_job(attention=[BLOCK | {"type": "fp8"}, BLOCK | {"q_len": 65}, huge], gemms=[GEMM | {"type": "fp8"}])
    status, printed = run("job.json", "-o", "timings.csv")
    assert status == 0 and "2 timed, 4 skipped" in printed
    for reason in ("in fp8", "see no key", "too large for a CPU"):
        assert reason in printed


def test_an_earlier_output_stays_until_there_is_a_row():
    Path("timings.csv").write_text("earlier")
    assert time_kernels({"gemms": [GEMM | {"type": "fp8"}]}, Path("timings.csv"), CPU, 0.001) == 0
    assert Path("timings.csv").read_text() == "earlier"

    def on_progress(done, total, text):
        assert total == 2 and len(rows_of("timings.csv")) == done

    assert time_kernels({"gemms": [GEMM, GEMM]}, Path("timings.csv"), CPU, 0.001, on_progress=on_progress) == 2


def test_files_from_windows_are_read(run):
    job = json.dumps({"format_version": 1, "kernels": {"gemms": [GEMM]}}, indent=1)
    Path("job.json").write_text(job, encoding="utf-8-sig", newline="\r\n")
    native = "kind,dtype,batch,m,n,k,pass,time_us\ngemm,bf16,1,8,32,16,fwd,1e9\n"
    Path("native.csv").write_text(native, encoding="utf-8-sig", newline="\r\n")
    status, printed = run("job.json", "-o", "timings.csv", "--against", "native.csv")
    assert status == 0 and printed.count("ringsim-bench runs at 0% of this speed") == 1


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "is not a job"),
        (b'{"format_version": 1, "kernels": {"gemms": [{"m"', "is not a job"),
        (b'{"format_version": 1, "kernels": \xff}', "is not a job"),
        (b"[" * 100_000, "nested more than"),
        ('{"kernels": {}}'.encode("utf-16"), "UTF-16"),
        (b'{"format_version": 2, "kernels": {}}', "format_version"),
        (b'{"format_version": 1, "kernels": {}}', "lists no kernels"),
        (b'{"format_version": 1, "kernels": {"gemms": [{"m": -1}]}}', "kernels.gemms[0].m"),
    ],
    ids=range(8),
)
def test_a_bad_job_is_refused(run, content, complaint):
    Path("job.json").write_bytes(content)
    Path("timings.csv").write_text("earlier")
    status, printed = run("job.json", "-o", "timings.csv")
    assert status == 2 and printed.startswith("error: job.json") and complaint in printed
    assert Path("timings.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("job.json -o job.json", 2, "is an input"),
        ("job.json -o link.json", 2, "is an input"),
        ("job.json -o cut.csv --against cut.csv", 2, "is an input"),
        ("job.json -o .", 2, "is a folder"),
        ("job.json -o absent/t.csv", 2, "cannot write"),
        ("job.json -o /dev/full", 2, "No space left"),
        ("absent.json -o t.csv", 2, "cannot read"),
        ("huge.json -o t.csv", 2, "larger than the limit"),
        ("job.json -o t.csv --against job.json", 2, "has no columns"),
        ("job.json -o t.csv --against cut.csv", 2, "cut.csv:2"),
        ("job.json -o t.csv --seconds nan", 2, "must be from"),
        ("job.json -o t.csv --device cuda", 3, "no GPU"),
    ],
)
def test_bad_options_are_refused(run, words, status, complaint):
    write_job(gemms=[GEMM])
    os.link("job.json", "link.json")
    Path("cut.csv").write_text("kind,time_us\ngem")
    Path("huge.json").touch()
    os.truncate("huge.json", 1 << 33)
    found, printed = run(*words.split())
    assert found == status and complaint in printed
    assert json.loads(Path("job.json").read_text()) and not Path("t.csv").exists()


def test_each_rank_writes_its_own_file(torchrun):
    write_job(attention=[BLOCK])
    result = torchrun(2, "-m", "ringsim.bench", "job.json", "-o", "timings.csv", "--seconds", "0.001")
    assert result.returncode == 0, result.stderr
    for path in ("timings.csv", "timings.rank1.csv"):
        assert [row["kind"] for row in rows_of(path)] == ["memory"] * 4 + ["attention"]


def test_the_warm_up_and_the_hosts_time_are_left_out(monkeypatch):
    """A GPU whose kernels of 4 us slow to 5 us after half a second, behind a host that needs 20 us for each."""
    now_s = 0.0

    def run_on_gpu(launches, count, head_start_s):
        nonlocal now_s
        kernel_s = 4e-6 if now_s < 0.5 else 5e-6
        busy_s = max(count * kernel_s, count * 20e-6 - head_start_s)
        now_s += head_start_s + busy_s
        return method.Batch(busy_s / count, 20e-6, 1980 if now_s < 0.5 else 1584, 700)

    monkeypatch.setattr(method, "run_on_gpu", run_on_gpu)
    timing = method.time_under_load(itertools.repeat(None), True, 1.5)
    assert timing == pytest.approx((5, 5, 5, 20, 1584, 700))


def test_transformer_engine_gets_the_mask_and_only_its_fused_kernel(monkeypatch):
    with pytest.raises(RunError, match="pip install.*transformer-engine.*--kernel"):
        monkeypatch.setattr(transformer_engine, "version", lambda: None)
        transformer_engine.attention_trial(BLOCK, CPU)
    seen = []

    def module(num_attention_heads, kv_channels, num_gqa_groups, qkv_format, attn_mask_type, window_size, **rest):
        assert (os.environ["NVTE_FLASH_ATTN"], os.environ["NVTE_UNFUSED_ATTN"]) == ("0", "0")
        seen.append((num_attention_heads, kv_channels, num_gqa_groups, qkv_format, attn_mask_type, window_size))
        return lambda q, k, v: q.flatten(2) * (k.sum() + v.sum())

    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(transformer_engine, "version", lambda: "2.12.0")
    monkeypatch.setitem(sys.modules, "transformer_engine.pytorch", SimpleNamespace(DotProductAttention=module))
    trial = transformer_engine.attention_trial(BLOCK | {"pass": "backward", "window": 8}, CPU)
    assert [each.shape for each in trial.prepare()()] == [(32, 2, 4, 24), (64, 2, 2, 24), (64, 2, 2, 16)]
    assert seen == [(4, (24, 16), 2, "sbhd", "causal_bottom_right", (7, 0))]
    assert (trial.cells["implementation"], trial.cells["pass"]) == ("cudnn-te", "fwd+bwd")
