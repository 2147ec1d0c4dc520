"""Passes the settings of a seeded sample of plans through each framework's own checks, on a CPU."""

import argparse
import itertools
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from .job import Job, predict
from .planted import sound_and_spoilt
from .sample import MODELS, README_PLAN, fixed_questions, questions
from .verdict import Launch, launcher, problems


def jobs_of(ringsim: Path, asked: Iterator[list[str]]) -> Iterator[tuple[list[str], Job]]:
    return ((question, job) for question in asked for job in predict(ringsim, question))


def passes(launch: Launch, job: Job, label: str) -> bool:
    found = problems(launch, job)
    print(f"{'FAIL' if found else 'ok  '} {label}", flush=True)
    for line in [*found, *(f"not set: {gap}" for gap in job.unmatched)]:
        print(f"       {line}", flush=True)
    return not found


def catches_faults(launch: Launch, ringsim: Path, framework: str) -> bool:
    sound, spoilt = sound_and_spoilt(ringsim, framework)
    outcomes = [passes(launch, sound, f"{framework} before any fault is planted")]
    for fault, job in spoilt.items():
        found = problems(launch, job)
        print(f"ok   caught {fault}: {found[0][:80]}" if found else f"FAIL missed {fault}", flush=True)
        outcomes.append(bool(found))
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validation.launch_check", description=__doc__)
    parser.add_argument("framework", nargs="?", choices=list(MODELS), help="default: all")
    parser.add_argument("--plans", type=int, default=2, help="for each framework; default: %(default)s")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ringsim", type=Path, default=Path("build/bin/ringsim"), help="default: %(default)s")
    options = parser.parse_args()
    if not options.ringsim.is_file():
        parser.error(f"{options.ringsim} does not exist; build it, or give --ringsim")
    if options.plans < 0:
        parser.error("--plans must be 0 or more")

    ringsim, is_sound = options.ringsim.resolve(), True
    for framework in [options.framework] if options.framework else MODELS:
        launch = launcher(framework)
        is_sound &= catches_faults(launch, ringsim, framework)
        jobs = list(itertools.islice(jobs_of(ringsim, questions(framework, options.seed)), options.plans))
        jobs += jobs_of(ringsim, iter(fixed_questions(framework)))
        if framework == "megatron":
            jobs += jobs_of(ringsim, iter([README_PLAN]))
        passed = [passes(launch, job, f"{job.gpus} GPUs of: ringsim {shlex.join(question)}") for question, job in jobs]
        print(f"{framework}: {sum(passed)} of {len(passed)} plans pass\n", flush=True)
        is_sound &= all(passed)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
