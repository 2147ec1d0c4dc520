"""From the raw timings in the folder to its GPU, its cluster, its scenarios and its page."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from .._inspecting import topology_show
from .._measuring import calibrate_kernels, calibrate_nccl, export, ladder, validate
from .._predicting import run
from .._results import Result
from .bases import Base, keys_of
from .folder import Folder, yaml_text
from .ladder import Rung, scenario_of
from .machine import Nodes
from .survey import Survey

UNSTEADY = 1.2  # as for validate's own note
WRITTEN_BY = "# Written by ringsim.probe, which writes it again each time that it runs on this folder.\n"


class Outputs:
    def __init__(self, folder: Folder, nodes: Nodes, survey: Survey, gpu: Base, cluster: Base) -> None:
        self.folder = folder
        self.nodes = nodes
        self.survey = survey
        self.gpu = gpu
        self.cluster = cluster
        self.name = re.sub(r"[^A-Za-z0-9]+", "-", nodes.device.name)[:80].strip("-").lower()
        self.link_notes: list[str] = []

    def write_gpu(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            profile = Path(scratch, f"{self.name}.yaml")  # it takes its file's name
            calibrate_kernels(self.folder.path / "kernels.csv", output=profile, base=self.gpu.keys, progress=False)
            self.folder.write("gpu.yaml", WRITTEN_BY + profile.read_text(encoding="utf-8"))

    def fitted_keys(self) -> dict[str, Any]:
        """Those that the links' timings change."""
        if not self.folder.has("links.csv"):
            return {}
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "cluster.yaml")
            timings = self.folder.path / "links.csv"
            fit = calibrate_nccl(timings, cluster=self.cluster.keys, output=file, fit_bandwidths=True, progress=False)
            after = keys_of(topology_show(file).cluster)
        after["nccl"] = {key: fit.figures.get(key, value) for key, value in after["nccl"].items()}  # in like units
        self.link_notes = [f"T{note[1:]}." for note in fit.notes if note.startswith("the links")]
        before = keys_of(topology_show(self.cluster.keys).cluster)
        return {key: value for key, value in after.items() if key != "name" and value != before.get(key)}

    def write_cluster(self) -> None:
        fitted = self.fitted_keys()
        own = {"format_version": 1, "name": f"probed-{self.name}", "gpu": "gpu.yaml"}
        keys = own | {key: value for key, value in self.cluster.keys.items() if key not in own | fitted} | fitted
        sources = self.cluster.sources | {"gpu": "fitted to kernels.csv"} | dict.fromkeys(fitted, "fitted to links.csv")
        head = [f"{self.nodes}. Keys that are not here come from the base.", *self.unmeasured()]
        comments = "".join(f"# {' '.join(line.split())}\n" for line in head)
        self.folder.write("cluster.yaml", WRITTEN_BY + comments + yaml_text(keys, sources))

    def unmeasured(self) -> list[str]:
        if not self.folder.has("links.csv"):
            return ["No link was measured, so every figure of the links is the base's."]
        if len(self.nodes.hosts) > 1:
            return ["The network's switches were not measured: its shape and oversubscription are the base's."]
        if self.nodes.is_cpu:
            return []
        return ["The network was not measured, so its figures are the base's. To time it, probe two or more nodes."]

    def software(self, host_s: float) -> dict[str, Any]:
        """A CPU rank's core makes its copies too, so its transfers cannot hide behind its kernels."""
        keys = {"base": "megatron", "attention_kernel": self.survey.kernel, "overlap_ring": not self.nodes.is_cpu}
        keys |= {"fused_merge": False, "keeps_ring_blocks": False}  # so the steps run on one stream, as they are timed
        keys |= {"ring_sends": "batched"}
        return keys | ({"runner_step_time": f"{host_s * 1e6:.0f}us"} if host_s else {})

    def scenario(self, rung: Rung, cluster: str, host_s: float) -> dict[str, Any]:
        faults = [{"gpu": rank, "slowdown": ratio} for rank, ratio in self.survey.slow_ranks]
        whole = {"base": cluster, "faults": faults} if faults else cluster
        return scenario_of(rung, self.nodes, whole, self.software(host_s))

    def scenario_here(self, rung: Rung, host_s: float = 0) -> dict[str, Any]:
        return self.scenario(rung, str((self.folder.path / "cluster.yaml").absolute()), host_s)

    def job(self, rung: Rung) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            export(self.scenario_here(rung), output=Path(scratch, "job.json"))
            return Path(scratch, "job.json").read_text(encoding="utf-8")

    def expected_s(self, rung: Rung) -> float:
        step = run(self.scenario_here(rung), progress=False)
        return step.step_time_s or step.step_time_if_it_fit_s or 0

    def fitted_host_s(self, rung: Rung, measured: Path) -> float:
        """The host's time for a ring step, from a run that is so small that it consists of little else."""
        steps = 2 * rung.ring
        most_s: float = min(1, json.loads(measured.read_text(encoding="utf-8"))["time_s"] / steps)
        result = validate(self.scenario_here(rung, most_s), measured, progress=False)
        return min(most_s, max(0.0, most_s - float(result.predicted_s - result.measured_s) / steps))

    def is_unsteady(self, name: str) -> bool:
        runs_s: list[float] = json.loads(self.folder.read(f"rungs/{name}.json"))["iterations_s"]
        return max(runs_s) > UNSTEADY * min(runs_s)

    def write_report(self, rungs: dict[str, Rung], notes: list[str], tolerance: str | None) -> Result:
        """`rungs` are those that have been measured."""
        folder, host_s = self.folder, 0.0
        notes = [*self.gpu.notes, *self.cluster.notes, *self.link_notes, *self.unmeasured(), *notes]
        for name, rung in rungs.items():
            if rung.role == "host":
                host_s = self.fitted_host_s(rung, folder.path / f"rungs/{name}.json")
                notes.append(f"The runner's Python takes {host_s * 1e6:,.0f} us for a ring step, as fitted to {name}.")
            folder.write(f"rungs/{name}.yaml", WRITTEN_BY + yaml_text(self.scenario(rung, "../cluster.yaml", host_s)))
        if unsteady := [name for name, rung in rungs.items() if rung.is_held_out and self.is_unsteady(name)]:
            notes.append(
                f"The slowest run took over {UNSTEADY} times the fastest in {', '.join(unsteady)}. "
                "If the machine was busy, so that the errors are partly noise, probe it again into a new folder."
            )
        listed = [
            {"scenario": f"rungs/{name}.yaml", "measured": f"rungs/{name}.json", "held_out": rung.is_held_out}
            for name, rung in rungs.items()
        ]
        links = {"link_timings": "links.csv"} if folder.has("links.csv") else {}
        keys = {"format_version": 1, "cluster": "cluster.yaml", **links, "rungs": listed, "notes": notes}
        folder.write("ladder.json", json.dumps(keys, indent=1, ensure_ascii=False) + "\n")
        page = folder.path / "report.html"
        return ladder(folder.path / "ladder.json", html=page, tolerance=tolerance, progress=False)
