#!/usr/bin/env python3
"""Times `ringsim serving` as whole processes against its speed targets, and exits 1 if it misses one."""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

from speed import Case, check, name_slowest

RUN_S = 1
SEARCH_S = 5


def serving(model: str, cluster: str, traffic: str, *settings: str) -> list[str]:
    arguments = ["serving", "--model", model, "--cluster", cluster, "--set", f"traffic={{{traffic}}}"]
    return arguments + [word for setting in settings for word in ("--set", setting)]


def search(model: str, cluster: str, traffic: str, max_ttft: str, *settings: str) -> list[str]:
    return [*serving(model, cluster, traffic, *settings), "--max-ttft", max_ttft, "--max-tpot", "50ms"]


CHAT = "prompt: 8K, output: 1K, shortest: 0.8"
LONG = "prompt: 512K, output: 1K, shortest: 0.8"
LLAMA = ("llama-3.1-70b", "dgx-h200")
DEEPSEEK = ("deepseek-v3", "dgx-h200")
QWEN = ("qwen3-235b-a22b", "dgx-h200")
TP8 = "layout={tensor: 8}"
PIPELINE = "layout={tensor: 8, pipeline: 4}"
POOL = "prefill_pool={gpus: 16, layout: {tensor: 4}}"

# Each is a model and a cluster, the traffic, and the settings.
RUNS = {
    "64 clients at 8K": (LLAMA, f"{CHAT}, concurrency: 64", ["gpus=8", TP8]),
    "a rate on eight workers": (LLAMA, f"{CHAT}, rate: 10/s", ["gpus=64", TP8]),
    "SGLang with a full cache": (LLAMA, f"{CHAT}, concurrency: 256", ["gpus=4", "layout.tensor=4", "software=sglang"]),
    "data-parallel attention": (DEEPSEEK, f"{CHAT}, concurrency: 512", ["gpus=16", "layout.expert=16"]),
    "separate pools": (LLAMA, f"{CHAT}, concurrency: 128", ["gpus=24", TP8, POOL]),
    "a pipeline at 512K": (LLAMA, f"{LONG}, concurrency: 8", ["gpus=32", PIPELINE]),
}

SEARCHES = {
    "fewest GPUs, dense, 8K": search(*LLAMA, f"{CHAT}, rate: 20/s", "2s"),
    "fewest GPUs, dense, 512K": search(*LLAMA, f"{LONG}, rate: 0.1/s", "60s"),
    "fewest GPUs, experts, 8K": search(*DEEPSEEK, f"{CHAT}, concurrency: 512", "5s"),
    "fewest GPUs, experts, 512K": search(*QWEN, f"{LONG}, concurrency: 32", "60s"),
    "most load on 64 GPUs, dense, 8K": search(*LLAMA, CHAT, "2s", "gpus=64"),
    "most load on 128 GPUs, experts, 512K": search(*DEEPSEEK, LONG, "60s", "gpus=128"),
    "GPUs and a load, experts, 8K": search(*DEEPSEEK, f"{CHAT}, concurrency: 256", "5s", "gpus=64"),
    "fewest GPUs for 10,000 clients": search(*LLAMA, f"{CHAT}, concurrency: 10000", "2s"),
    "most load on 2,048 GPUs, experts, 8K": search(*QWEN, CHAT, "2s", "gpus=2048"),
}

SURVEY_PROMPTS = {"1K": "1s", "8K": "3s", "128K": "30s", "1M": "300s"}  # and the target for each
SURVEY_QUESTIONS = [
    (", concurrency: 64", []),
    (", concurrency: 2048", []),
    (", rate: 1/s", []),
    ("", ["gpus=64"]),
    ("", ["gpus=1024"]),
    (", concurrency: 128", ["gpus=32"]),
]


def survey(program: Path, sample: int | None, seed: int) -> bool:
    """Searches once for each model, with the cluster, the engine, the prompt and the question drawn."""
    models = [model["name"] for model in json.loads(subprocess.check_output([program, "list", "--json"]))["models"]]
    draws = random.Random(seed)
    draws.shuffle(models)
    commands = []
    for model in models[:sample]:
        cluster = draws.choice(["dgx-h100", "dgx-h200", "dgx-b200", "gb200-nvl72"])
        prompt, max_ttft = draws.choice(list(SURVEY_PROMPTS.items()))
        load, settings = draws.choice(SURVEY_QUESTIONS)
        engine = f"software={draws.choice(['vllm', 'sglang'])}"
        commands.append(search(model, cluster, f"prompt: {prompt}, output: 1K{load}", max_ttft, engine, *settings))
    return name_slowest(program, commands, "searches", SEARCH_S)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path(__file__).parent.parent / "build/bin/ringsim")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each case, of which the median counts")
    parser.add_argument("--all-presets", action="store_true", help="instead, name the slowest searches of all models")
    parser.add_argument("--sample", type=int, help="with --all-presets, only this many models")
    parser.add_argument("--seed", type=int, default=1, help="of their order and their questions")
    options = parser.parse_args()
    if options.all_presets:
        return 0 if survey(options.program, options.sample, options.seed) else 1

    met = []
    for name, (target, traffic, settings) in RUNS.items():
        few = Case(f"10,000 requests: {name}", serving(*target, f"{traffic}, requests: 10000", *settings), RUN_S)
        usage, is_met = check(options.program, few, options.repeats)
        many = Case("ten times as many", serving(*target, f"{traffic}, requests: 100000", *settings), 10 * usage.cpu_s)
        met += [is_met, check(options.program, many, options.repeats)[1]]
    met += [check(options.program, Case(name, case, SEARCH_S), options.repeats)[1] for name, case in SEARCHES.items()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
