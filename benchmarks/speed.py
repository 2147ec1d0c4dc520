#!/usr/bin/env python3
"""Times ringsim as whole processes against its speed and memory targets, and exits 1 if it misses one."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

RING = ["run", "--model", "llama-3.1-8b", "--set", "workload.kind=attention"]
RING_512 = [*RING, "--gpus", "512", "--context", "512K", "--set", "layout.ring=512"]
RING_1024 = [*RING, "--gpus", "1024", "--context", "1M", "--set", "layout.ring=1024", "--set", "workload.mask=none"]
LLAMA = ["run", "--model", "llama-3.1-405b", "--gpus", "16384", "--context", "128K"]
LLAMA += ["--set", "layout={tensor: 8, ring: 16, pipeline: 8}"]
FAULTY = ["--set", "cluster.oversubscription=4", "--set", "cluster.faults=[{node: 2, nic: 0, bandwidth: 50Gb/s}]"]
DEEPSEEK = ["run", "--model", "deepseek-v3", "--gpus", "2048", "--context", "128K"]
DEEPSEEK += ["--set", "layout={tensor: 8, ring: 8, pipeline: 8, expert: 64}"]
PLAN = ["plan", "--model", "llama-3.1-70b", "--gpus"]
FORWARD_RING = [*RING_1024, "--set", "workload.backward=false"]
HUGE_LLAMA = ["run", "--model", "llama-3.1-405b", "--gpus", "102400", "--context", "128K"]
HUGE_LLAMA += ["--set", "layout={tensor: 8, ring: 16, pipeline: 8}", "--set", "software.recompute=full"]
LONG_BATCH = ["--context", "256K", "--set", "workload.batch=64"]
QWEN = ["plan", "--model", "qwen3-235b-a22b", "--gpus", "256,512,1024,2048", *LONG_BATCH]
THREE_CLUSTERS = ["plan", "--model", "llama-3.1-70b", "--max-step-time", "60s", *LONG_BATCH]
THREE_CLUSTERS += ["--cluster", "dgx-h100", "--cluster", "dgx-h200", "--cluster", "dgx-b200"]
MAMBA = ["plan", "--model", "mamba2-370m", "--cluster", "pcie-l40s", "--gpus", "64", "--max-step-time", "20s"]
SHORT_QWEN = ["plan", "--model", "qwen3-235b-a22b", "--gpus", "256", "--context", "8K"]
ONE_COUNT_S = 3
NINE_COUNTS = ",".join(str(64 << doubling) for doubling in range(9))


@dataclass
class Usage:
    cpu_s: float
    megabytes: float
    result: dict[str, float]


@dataclass
class Case:
    name: str
    arguments: list[str]
    most_cpu_s: float
    most_megabytes: float = 1000


def sweep(contexts: int) -> list[str]:
    """100 points for each context."""
    return [
        *["sweep", "--model", "llama-3.1-70b", "--set", "layout.tensor=8", "--set", "software.recompute=full"],
        *["--vary", "gpus=64,128,256,512,1024", "--vary", "layout.ring=1,2,4,8"],
        *["--vary", "cluster.nic_bandwidth=50Gb/s,100Gb/s,200Gb/s,400Gb/s,800Gb/s"],
        *["--vary", "workload.context=" + ",".join(f"{32 + index}K" for index in range(contexts))],
    ]


CASES = [
    Case("1,024-rank unmasked ring", RING_1024, 0.1),
    Case("the same, forward only", FORWARD_RING, 0.02),
    Case("Llama-3.1-405B step on 16,384 GPUs", LLAMA, 1, 300),
    Case("the same on a 4:1 fabric with a slow NIC", LLAMA + FAULTY, 2, 500),
    Case("the same on 102,400 sound GPUs", HUGE_LLAMA, 0.5),
    Case("DeepSeek-V3 step on 2,048 GPUs", DEEPSEEK, 2, 500),
    Case("plan for 1,024 GPUs", [*PLAN, "1024"], 3),
    Case("the same within a 60 s step", [*PLAN, "1024", "--max-step-time", "60s"], 3),
    Case("the same at 128K tokens", [*PLAN, "1024", "--context", "128K"], 3),
    Case("plan for nine counts, 64 to 16,384", [*PLAN, NINE_COUNTS], 10),
    Case("the same within a 60 s step", [*PLAN, NINE_COUNTS, "--max-step-time", "60s"], 10),
    Case("plan for Qwen3-235B on four counts", QWEN, 1),
    Case("fewest GPUs of three clusters", THREE_CLUSTERS, 2),
    Case("plan for Mamba-2 370M on 64 L40S", MAMBA, ONE_COUNT_S),
    Case("plan for Qwen3-235B on 256 GPUs at 8K", SHORT_QWEN, ONE_COUNT_S),
]

SURVEY_COUNTS = ["8", "32", "64", "96", "256", "1024", "4096"]
SURVEY_QUESTIONS = [
    [],
    ["--max-step-time", "20s"],
    ["--context", "8K"],
    ["--context", "128K"],
    ["--context", "32K", "--set", "workload.batch=512"],
    ["--context", "128K", "--set", "workload.kind=prefill"],
    ["--context", "32K", "--set", "workload.kind=decode", "--set", "workload.batch=256"],
]


def measure(program: Path, arguments: list[str], may_refuse: bool = False) -> Usage:
    """CPU time is that of the process and its workers, and memory that of the largest of them."""
    errors = subprocess.DEVNULL if may_refuse else None
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([program, *arguments, "--json"], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in ((0, 1, 2) if may_refuse else (0, 1)):
            sys.exit(f"error: ringsim {' '.join(arguments)} failed")
        output.seek(0)
        result = json.load(output) if arguments[0] == "run" else {}
        return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, result)


def median_of(program: Path, arguments: list[str], repeats: int) -> Usage:
    return sorted((measure(program, arguments) for _ in range(repeats)), key=lambda usage: usage.cpu_s)[repeats // 2]


def report(name: str, usage: Usage, target: str, is_met: bool) -> bool:
    verdict = "met" if is_met else "MISSED"
    print(f"{name:44} {usage.cpu_s:8.3f} s {usage.megabytes:6.0f} MB   {verdict}: {target}", flush=True)
    return is_met


def check(program: Path, case: Case, repeats: int) -> tuple[Usage, bool]:
    usage = median_of(program, case.arguments, repeats)
    is_met = usage.cpu_s < case.most_cpu_s and usage.megabytes < case.most_megabytes
    return usage, report(case.name, usage, f"under {case.most_cpu_s:g} s and {case.most_megabytes:g} MB", is_met)


def name_slowest(program: Path, commands: list[list[str]], kind: str, most_cpu_s: float) -> bool:
    """Whether each command takes less than that."""
    times = [(measure(program, arguments, may_refuse=True).cpu_s, " ".join(arguments)) for arguments in commands]
    times.sort(reverse=True)
    for cpu_s, command in times[:10]:
        print(f"{cpu_s:8.3f} s   ringsim {command}")
    slow = sum(cpu_s >= most_cpu_s for cpu_s, _ in times)
    print(f"{slow} of {len(times)} {kind} take {most_cpu_s} s or more; the median is {times[len(times) // 2][0]:.3f} s")
    return slow == 0


def survey(program: Path, sample: int | None, seed: int) -> bool:
    """Plans one count for each pair of a model and a cluster, with the count and the question drawn."""
    presets = json.loads(subprocess.check_output([program, "list", "--json"]))
    pairs = [(model["name"], cluster["name"]) for model in presets["models"] for cluster in presets["clusters"]]
    draws = random.Random(seed)
    draws.shuffle(pairs)
    commands = []
    for model, cluster in pairs[:sample]:
        arguments = ["plan", "--model", model, "--cluster", cluster, "--gpus", draws.choice(SURVEY_COUNTS)]
        commands.append([*arguments, *draws.choice(SURVEY_QUESTIONS)])
    return name_slowest(program, commands, "plans", ONE_COUNT_S)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path(__file__).parent.parent / "build/bin/ringsim")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each quick case, of which the median counts")
    parser.add_argument("--all-presets", action="store_true", help="instead, name the slowest plans of all presets")
    parser.add_argument("--sample", type=int, help="with --all-presets, only this many pairs of model and cluster")
    parser.add_argument("--seed", type=int, default=1, help="of their order, counts and questions")
    options = parser.parse_args()
    if options.all_presets:
        return 0 if survey(options.program, options.sample, options.seed) else 1

    exact = measure(options.program, [*RING_512, "--exact"])
    fast = median_of(options.program, RING_512, options.repeats)
    gap = abs(fast.result["step_time_s"] / exact.result["step_time_s"] - 1)
    ratio = exact.cpu_s / fast.cpu_s
    met = [
        report("512-rank ring with --exact", exact, f"the fast path within 1e-6 (it is {gap:.0e})", gap < 1e-6),
        report("512-rank ring", fast, f"30 times as fast (it is {ratio:.0f})", ratio >= 30),
    ]
    met += [check(options.program, case, options.repeats)[1] for case in CASES]
    small, is_met = check(options.program, Case("sweep of 1,000 points", sweep(10), 30), 1)
    met += [is_met, check(options.program, Case("sweep of 10,000 points", sweep(100), 12 * small.cpu_s), 1)[1]]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
