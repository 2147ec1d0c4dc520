"""The probe from start to verdict. Each phase does what the folder still lacks, for as long as its time lasts."""

import functools
import json
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from .._results import Result
from . import links
from .bases import check_cluster, cluster_base, gpu_base
from .budget import Budget
from .folder import Folder, joined_tables
from .ladder import Rung, plan_ladder
from .machine import Machine, Request, nodes_of
from .outputs import Outputs
from .requests import flops_of, in_turns, requests_of, scattered
from .survey import Survey, survey_of, survey_requests

GPU_KERNEL_S = 1.5  # after which a GPU's clock has settled under load
CPU_KERNEL_S = 0.5
CPU_ROUNDS = 3
LEAST_KERNEL_S = 0.02
TRANSFER_S = 0.2
LEAST_CALLS = 8  # of a kernel, a transfer or a ring, with those that are not timed
MOST_ITERATIONS = 30
PROGRESS_S = 5


class Options(NamedTuple):
    output: Path
    kernel: str | None = None
    cluster: str | None = None
    tolerance: str | None = None


class Probe:
    def __init__(self, machine: Machine, options: Options, budget: Budget) -> None:
        self.machine = machine
        self.options = options
        self.budget = budget
        self.nodes = nodes = nodes_of(machine.devices)
        if options.cluster:
            check_cluster(nodes, options.cluster)
        world = {"devices": str(nodes), "hosts": nodes.hosts, "versions": machine.versions}
        self.folder = Folder(options.output, world | {"--kernel": options.kernel or "the fastest"})
        self.kernel_s = CPU_KERNEL_S if nodes.is_cpu else GPU_KERNEL_S
        self.missing: dict[str, int] = {}
        self.said_s = 0.0

    def say(self, text: str) -> None:
        self.said_s = self.budget.elapsed_s()
        print(f"[{self.said_s:4.0f} s] {text}", file=sys.stderr, flush=True)

    def count(self, phase: str, done: int, of: int) -> None:
        if self.budget.elapsed_s() - self.said_s >= PROGRESS_S:
            self.say(f"{phase}: {done} of {of}")

    def run(self) -> Result:
        folder, nodes = self.folder, self.nodes
        verb = "continuing to probe" if "survey" in folder.record else "probing"
        self.say(f"{verb} {nodes}, within {self.budget.limit_s:g} s")
        self.survey = self.take_survey()
        if not nodes.is_cpu and not folder.has("topology.txt") and (dump := self.machine.topology()):
            folder.write("topology.txt", dump)
        self.outputs = Outputs(
            folder,
            nodes,
            self.survey,
            gpu_base(nodes.device, self.survey, self.options.cluster),
            cluster_base(nodes, folder.read("topology.txt"), self.options.cluster),
        )
        self.outputs.write_gpu()
        if not folder.has("cluster.yaml") or not folder.has("report.html"):
            self.outputs.write_cluster()
            self.report()
        self.time_links()
        self.outputs.write_cluster()
        self.plan_rungs()
        self.report()
        self.time_kernels()
        self.outputs.write_gpu()
        self.climb()
        return self.report(is_finished=True)

    def take_survey(self) -> Survey:
        record = self.folder.record
        if "survey" not in record:
            self.say("survey: attention and products on every rank")
            self.budget.begin("survey")
            requests = survey_requests(self.options.kernel, self.nodes.is_cpu)
            calls = len(requests) if self.nodes.is_cpu or self.options.kernel else 3 * len(requests)
            seconds = min(self.kernel_s, max(LEAST_KERNEL_S, self.budget.left_s() / calls))
            ranks = range(self.nodes.ranks)
            tables = [self.machine.time_kernels(dict.fromkeys(ranks, request), seconds) for request in requests]
            survey = survey_of(requests, tables, self.nodes.is_cpu)
            self.folder.write("kernels.csv", joined_tables(*(by_rank[survey.typical_rank] for by_rank in tables)))
            record["survey"] = survey._asdict()
            self.folder.save()
        survey = Survey(**record["survey"])
        self.say(f"survey: attention runs on {survey.kernel} at {survey.attention_flops_per_s / 1e12:.3g} TFLOP/s")
        return survey

    def time_links(self) -> None:
        self.budget.begin("links")
        times = links.read_times(self.folder.read("links.csv"))
        wanted = [transfer for transfer in links.transfers(self.nodes) if transfer not in times]
        if not wanted:
            return
        self.say(f"links: {len(wanted)} transfers to time")
        for done, transfer in enumerate(wanted):
            left_s = self.budget.left_s()
            is_first = not times and self.budget.elapsed_s() < self.budget.limit_s  # no ladder can be sized without it
            if is_first or LEAST_CALLS * links.longest_s(transfer, times) < left_s / 2:
                seconds = min(TRANSFER_S, max(0, left_s) / 2 / (len(wanted) - done))
                times[transfer] = self.machine.time_transfer(*transfer, seconds)
                self.folder.add_rows("links.csv", transfer.row(times[transfer]))
            self.count("links", done + 1, len(wanted))
        self.missing["transfers"] = sum(transfer not in times for transfer in wanted)
        self.say("links: fitting")

    def plan_rungs(self) -> None:
        """Anew until one has run, so that a first try with too little time does not stunt the ladder."""
        times = links.read_times(self.folder.read("links.csv"))
        if not self.rungs(are_measured=True) and (times or self.nodes.ranks == 1):
            rungs = plan_ladder(self.nodes, self.survey, functools.partial(links.send_s, times), self.budget.limit_s)
            self.folder.record["rungs"] = {f"rung-{n}": rung._asdict() for n, rung in enumerate(rungs, 1)}
            self.folder.save()

    def rungs(self, are_measured: bool | None = None) -> dict[str, Rung]:
        rungs = {name: Rung(**keys) for name, keys in self.folder.record.get("rungs", {}).items()}
        return {
            name: rung for name, rung in rungs.items() if are_measured in (None, self.folder.has(f"rungs/{name}.json"))
        }

    def wanted_kernels(self) -> list[Request]:
        """The ladder's and the grid's in turns, and then the grid on the other attention kernels."""
        survey, grid = self.survey, self.machine.grid()
        jobs = [self.outputs.job(timed) for rung in self.rungs().values() for timed in rung.timed_stand_ins()]
        of_rungs = [request for job in jobs for request in requests_of(json.loads(job)["kernels"], survey.kernel)]

        def is_possible(request: Request) -> bool:
            lacks_fp8 = request.shape.get("type") == "fp8" and self.nodes.device.capability < 89
            return not lacks_fp8 and LEAST_CALLS * flops_of(request) <= self.kernel_s * survey.attention_flops_per_s

        first = scattered(filter(is_possible, requests_of(grid, survey.kernel)))
        later = [
            scattered(filter(is_possible, requests_of(grid, name, ["attention"]))) for name in survey.other_kernels
        ]
        # A virtual core can lose half of its speed for seconds on end, and the fit takes the median of a shape's rows.
        again = scattered(in_turns(of_rungs)) * (CPU_ROUNDS - 1) if self.nodes.is_cpu else []
        return in_turns(of_rungs[::2], of_rungs[1::2], first) + in_turns(*later) + again

    def time_kernels(self) -> None:
        """GPUs share the work. CPU ranks all time the same kernel, since in a run they compete for cores too."""
        self.budget.begin("kernels")
        tried = self.folder.record["kernels"] = Counter(self.folder.record.get("kernels", {}))
        wanted, listed = [], Counter[str]()
        for request in self.wanted_kernels():
            listed[request.key] += 1
            if listed[request.key] > tried[request.key]:
                wanted.append(request)
        if not wanted:
            return
        self.say(f"kernels: {len(wanted)} to time")
        slow = dict(self.survey.slow_ranks)
        ranks = [rank for rank in range(self.nodes.ranks) if rank not in slow]
        if self.nodes.is_cpu:
            rounds = [dict.fromkeys(ranks, request) for request in wanted]
        else:
            rounds = [dict(zip(ranks, wanted[at:], strict=False)) for at in range(0, len(wanted), len(ranks))]
        # On a GPU, fewer kernels at a settled clock are worth more than all of them in bursts.
        least_s = max(LEAST_KERNEL_S, 0 if self.nodes.is_cpu else min(self.kernel_s, self.budget.left_s() / 150))
        overhead_s = 0.0  # of all rounds so far: building plans, and the calls that are not timed
        for done, requests in enumerate(rounds):
            left_s, each_s = self.budget.left_s(), overhead_s / max(1, done)
            if left_s < each_s + least_s:
                break
            seconds = min(self.kernel_s, max(least_s, 0.9 * left_s / (len(rounds) - done) - each_s))
            self.folder.add_rows("kernels.csv", *self.machine.time_kernels(requests, seconds).values())
            tried.update({request.key for request in requests.values()})
            self.folder.save()
            overhead_s += max(0, left_s - self.budget.left_s() - seconds)
            self.count("kernels", len(wanted) - (listed - tried).total(), len(wanted))
        self.missing["kernels"] = (listed - tried).total()
        self.say("kernels: fitting")

    def climb(self) -> None:
        self.budget.begin("ladder")
        wanted = self.rungs(are_measured=False)
        overhead_s = 0.0  # of the last rung: its inputs, its plans and the page
        for done, (name, rung) in enumerate(wanted.items()):
            left_s, expected_s = self.budget.left_s(), self.outputs.expected_s(rung)
            if overhead_s + LEAST_CALLS * expected_s > left_s:
                continue
            share_s = max(0, left_s / (len(wanted) - done) - overhead_s)
            warm_up_s = min(0.2 if self.nodes.is_cpu else GPU_KERNEL_S, share_s / 4)
            iterations = min(MOST_ITERATIONS, max(3, int(0.6 * share_s / expected_s) - 2))
            is_first = name == next(iter(self.rungs()))
            self.say(
                f"ladder: {name} of {len(self.rungs())}: a ring of {rung.ring} on {rung.batch} x "
                f"{rung.ring * rung.tokens:,} tokens" + ", checked" * is_first
            )
            job = self.outputs.job(rung)
            self.folder.write(f"rungs/{name}.job.json", job)
            measured = self.machine.measure(job, is_first, iterations, warm_up_s)
            self.folder.write(f"rungs/{name}.json", measured)
            self.report()
            overhead_s = left_s - self.budget.left_s() - warm_up_s - iterations * json.loads(measured)["time_s"]
        self.missing["rungs"] = len(self.rungs(are_measured=False))

    def report(self, is_finished: bool = False) -> Result:
        notes = [
            f"Rank {rank} on {self.machine.devices[rank].host} is slow: its attention takes {ratio:g} times as long. "
            "The rungs are predicted with that fault; the cluster file is without it."
            for rank, ratio in self.survey.slow_ranks
        ]
        missing = ", ".join(f"{count} of the {what}" for what, count in self.missing.items() if count)
        if not is_finished:
            notes.append("The probe has not finished. If it was stopped, run the same command again to continue.")
        elif missing or not self.rungs():
            notes.append(f"The time limit left out {missing or 'the ladder'}. Run the command again to add them.")
        return self.outputs.write_report(self.rungs(are_measured=True), notes, self.options.tolerance)


def probe(machine: Machine, options: Options, budget: Budget) -> int:
    """Prints the verdict, and returns the exit status."""
    run = Probe(machine, options, budget)
    try:
        result = run.run()
    finally:
        run.folder.close()
    run.say("done")
    cluster = shlex.quote(str(options.output / "cluster.yaml"))
    job = "--model gpt2 --gpus 2" if run.nodes.is_cpu else "--model llama-3.1-70b --gpus 64"
    print(f"\n{result}\nThe page is {options.output / 'report.html'}. Next: ringsim plan {job} --cluster {cluster}")
    sys.stdout.flush()
    return 1 if options.tolerance is not None and not result.ok else 0
