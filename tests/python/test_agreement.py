"""Each function against the command that it stands for."""

import datetime
import inspect
import json
import random
import re
import shlex
from pathlib import Path

import numpy
import pytest

import ringsim

FIXTURES = Path(__file__).resolve().parents[1]
JOB = {"model": "llama-3.1-8b", "gpus": 16, "context": "32K"}
TYPED = "--model llama-3.1-8b --gpus 16 --context 32K"
RING = {"layout": {"tensor": 4, "ring": 4}}
TYPED_RING = "--set layout.tensor=4 --set layout.ring=4"
MATRIX = FIXTURES / "import/fixtures/topo-h100-four-nics.txt"
SCRIPT = FIXTURES / "import/fixtures/jobs/train.sh"
OLD_SWEEP = FIXTURES / "cli/fixtures/sweep-0.1.0.json"
OLD_CALIBRATION = FIXTURES / "api/fixtures/calibration-0.1.0.yaml"


@pytest.fixture(autouse=True)
def inputs():
    Path("job.yaml").write_text("{model: llama-3.1-8b, gpus: 16, workload: {context: 32K}}")
    sizes = [512 << doubling for doubling in range(6)]
    rows = [f"bf16,{m},{n},4096,{5 + 2 * m * n * 4096 / 500e6}" for m in sizes for n in sizes]
    Path("gemm.csv").write_text("\n".join(["dtype,m,n,k,time_us", *rows]))
    sizes = [1 << doubling for doubling in range(10, 31)]
    rates = [(size, 30 + size / 200e3) for size in sizes]
    rows = [
        f"{size} {size // 4} float {us:.2f} {size / us / 1e3:.2f} {1.75 * size / us / 1e3:.2f} 0" for size, us in rates
    ]
    Path("nccl.log").write_text("\n".join(["# size count type time algbw busbw error", *rows, ""]))


CALLS = [
    (f"run {TYPED}", lambda: ringsim.run(**JOB)),
    (f"run {TYPED} {TYPED_RING} --exact", lambda: ringsim.run(**JOB, set=RING, exact=True)),
    ("run job.yaml --gpus 1", lambda: ringsim.run(Path("job.yaml"), gpus=numpy.int64(1))),
    ("run job.yaml", lambda: ringsim.run({"model": "llama-3.1-8b", "gpus": 16, "workload": {"context": 32768.0}})),
    (
        f"run {TYPED} --tokens 300B --fewer-steps 25% --gpu-hour-price 2.5 --gpu-power 1.3kW --kwh-price 0.1 "
        "--gpu-mtbf 50000h --checkpoint-time 30s --restart-time 10min --checkpoint-interval 2h",
        lambda: ringsim.run(
            **JOB,
            tokens=300e9,
            fewer_steps=0.25,
            gpu_hour_price=2.5,
            gpu_power="1300W",
            kwh_price=0.1,
            gpu_mtbf="50000h",
            checkpoint_time=30,
            restart_time=datetime.timedelta(minutes=10),
            checkpoint_interval=7200.0,
        ),
    ),
    (
        "plan --model llama-3.1-8b --gpus 1,8,16 --max-step-time 5s",
        lambda: ringsim.plan(model="llama-3.1-8b", gpus=numpy.array([1, 8, 16]), max_step_time=5),
    ),
    (
        "plan job.yaml --cluster dgx-h100 --cluster dgx-b200 --tokens 1B --gpu-hour-price 2 --gpu-hour-price 5",
        lambda: ringsim.plan("job.yaml", cluster=["dgx-h100", "dgx-b200"], tokens="1B", gpu_hour_price=(2, 5)),
    ),
    (
        "calibrate runs job.yaml --set layout.tensor=4 --set measured.step_time=3s -o out",
        lambda: ringsim.calibrate_runs(
            ["job.yaml"], set={"layout.tensor": 4, "measured.step_time": "3s"}, output="out"
        ),
    ),
    (
        f"run job.yaml --calibration {OLD_CALIBRATION}",
        lambda: ringsim.run("job.yaml", calibration=OLD_CALIBRATION),
    ),
    (
        "compare job.yaml --vary cluster=dgx-h100,dgx-b200",
        lambda: ringsim.compare("job.yaml", vary={"cluster": ["dgx-h100", "dgx-b200"]}),
    ),
    (
        "sweep job.yaml --vary layout.ring=1,2,3,4 --vary cluster.nic_bandwidth=400Gb/s,800Gb/s",
        lambda: ringsim.sweep(
            "job.yaml", vary={"layout.ring": range(1, 5), "cluster.nic_bandwidth": "400Gb/s,800Gb/s"}
        ),
    ),
    (
        "serving --model llama-3.1-8b --prompt-tokens 4K --output-tokens 128 --rate 20/s --max-ttft 1s "
        "--max-tpot 0.04s --percentile 99 --gpu-hour-price 2.5 -o out",
        lambda: ringsim.serving(
            model="llama-3.1-8b",
            prompt_tokens="4K",
            output_tokens=128,
            rate=20,
            max_ttft=datetime.timedelta(seconds=1),
            max_tpot=0.04,
            percentile=99,
            gpu_hour_price=2.5,
            output="out",
        ),
    ),
    (f"merge {OLD_SWEEP}", lambda: ringsim.merge(OLD_SWEEP)),
    ("model deepseek-v3 --context 1M", lambda: ringsim.model("deepseek-v3", context="1M")),
    ("list", ringsim.list),
    ("schema", ringsim.schema),
    (
        "collective --op all_reduce --gpus 16 --bytes 1MiB",
        lambda: ringsim.collective("all_reduce", gpus=16, bytes=2**20),
    ),
    ("topology show dgx-h100 --gpus 64", lambda: ringsim.topology_show("dgx-h100", gpus=64)),
    (f"topology import {MATRIX} -o out", lambda: ringsim.topology_import(MATRIX, output="out")),
    (f"import {SCRIPT} --context 64K -o out", lambda: ringsim.import_job(SCRIPT, context="64K", output="out")),
    (f"export {TYPED} {TYPED_RING} -o out", lambda: ringsim.export(**JOB, set=RING, output="out")),
    (
        "validate job.yaml --step-time 2s --peak-memory 40GiB --tolerance 5%",
        lambda: ringsim.validate("job.yaml", step_time=2, peak_memory=40 * 2**30, tolerance=0.05),
    ),
    ("explain job.yaml --step-time 2s", lambda: ringsim.explain("job.yaml", step_time=2)),
    ("validate --published --source llama3_paper", lambda: ringsim.validate(published=True, source="llama3_paper")),
    (
        "calibrate kernels gemm.csv --base h100 -o out",
        lambda: ringsim.calibrate_kernels("gemm.csv", base="h100", output="out"),
    ),
    (
        "calibrate nccl nccl.log --cluster dgx-h100 --op all_reduce --gpus 8 --gpus-per-node 8 -o out",
        lambda: ringsim.calibrate_nccl(
            ["nccl.log"], cluster="dgx-h100", op="all_reduce", gpus=8, gpus_per_node=8, output="out"
        ),
    ),
]


def written():
    return Path("out").read_bytes() if Path("out").exists() else None


@pytest.mark.parametrize(("typed", "function"), CALLS, ids=[typed.split(" -")[0][:20] for typed, _ in CALLS])
def test_a_function_answers_as_its_command(command, typed, function):
    result = function()
    file = written()
    as_json = command(*shlex.split(typed), "--json")
    assert result.to_json() == as_json.stdout
    assert result.to_dict() == json.loads(as_json.stdout)
    assert result.ok == (as_json.returncode == 0)
    assert written() == file
    assert f"{result}\n" == command(*shlex.split(typed)).stdout


def test_random_jobs_get_the_commands_answer_or_its_error(command):
    draw = random.Random(1)
    answered = 0
    for _ in range(25):
        settings = {
            "model": draw.choice(["llama-3.1-8b", "mixtral-8x7b", "mamba2-370m"]),
            "gpus": draw.choice([8, 16, 24]),
            "workload.kind": draw.choice(["train", "prefill", "decode"]),
            "workload.context": draw.randrange(1024, 100_000),
            "layout.tensor": draw.choice([1, 2, 8]),
            "layout.ring": draw.choice([1, 2, 3]),
        }
        ended = command("run", "--json", *(f"--set={key}={value}" for key, value in settings.items()))
        try:
            assert ringsim.run(set=settings).to_json() == ended.stdout
            answered += 1
        except ringsim.InputError as error:
            assert f"error: {error}\n" == ended.stderr
    assert 0 < answered < 25


def test_a_page_is_the_commands_and_says_how_to_make_it_again(command):
    ringsim.run(**JOB, html="out", trace="trace.json")
    page, trace = written(), Path("trace.json").read_bytes()
    command("run", *TYPED.split(), "--html", "out", "--trace", "trace.json")
    assert (page, trace) == (written(), Path("trace.json").read_bytes())


def test_every_command_is_a_function_with_all_its_options(command):
    offers = re.findall(r"'([a-z ]+) '\*\) .* offers='(.*)'", command("completion").stdout)
    assert len(offers) >= 16
    for words, options in offers:
        if words != "completion":
            function = getattr(ringsim, "import_job" if words == "import" else words.replace(" ", "_"))
            keywords = {option[2:].replace("-", "_") for option in options.split() if option.startswith("--")}
            assert keywords - {"help", "json"} <= set(inspect.signature(function).parameters), words
            assert function.__doc__


def test_trace_names_the_file_that_is_no_measurement(command):
    with pytest.raises(ringsim.InputError) as caught:
        ringsim.trace("gemm.csv", "job.yaml", output="out")
    assert f"error: {caught.value}\n" == command("trace", "gemm.csv", "job.yaml", "-o", "out").stderr


def test_the_version_is_the_commands(command):
    assert command("--version").stdout == f"ringsim {ringsim.__version__}\n"
