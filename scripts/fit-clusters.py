#!/usr/bin/env python3
"""Fits the cluster presets to public nccl-tests logs, or measures their error on logs left out of the fit.

docs/nccl.md credits the logs. DATA/logs holds them, with an index.csv that has the columns file, collective, nodes,
gpus_per_node and note. DATA/tables/aiconfigurator holds that project's nccl-tests timings as CSV.
"""

import argparse
import csv
import json
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MARK = "  # Written by scripts/fit-clusters.py from here on.\n"
OPS = ["sendrecv", "all_reduce", "all_gather", "reduce_scatter", "all_to_all"]
LARGE_BYTES = 0.95 * 2**20  # nccl-tests rounds a size down to 16 bytes a rank


@dataclass(frozen=True)
class Evidence:
    source: str  # as results give it; they quote one that does not start with "fitted"
    tables: list[str]
    sites: list[str]


def well_fitted(hardware: str, table: str, sites: list[str]) -> Evidence:
    return Evidence(f"fitted to public nccl-tests runs on {hardware} clusters", [table], sites)


# Each preset takes every healthy log of its own NVLink generation and NICs. Few logs have small sizes
# with a process for each GPU, so it also takes a table of those.
# A preset comes after its base, whose fit it starts from.
PRESETS = {
    "dgx-a100": well_fitted("A100", "a100_sxm_2.27.3", ["a100-8gpu-oldformat", "a100-dgx-ib", "a100-sophia"]),
    "dgx-h100": well_fitted(
        "H100", "h100_sxm_2.29.2", ["h100-10node", "h100-4gpu", "h100-dgx-2node", "h100-lambda-2node"]
    ),
    "dgx-b200": well_fitted("B200", "b200_sxm_2.29.2", ["b200-aicr", "b200-ndr", "cloud/gcp_a4"]),
    "gb200-nvl72": well_fitted("GB200 and GB300", "gb200_2.29.2", ["gb200-nvl72", "gb300-nvl72"]),
    "gb300-nvl72": well_fitted("GB300", "gb300_2.29.2", ["gb300-nvl72"]),
    "aws-p5": Evidence(
        "all-reduces between two p5 nodes; no log has sends on EFA, so calibrate yours",
        ["h100_sxm_2.29.2"],
        ["cloud/p5_h100"],
    ),
    "pcie-rtx-pro-6000": Evidence(
        "the logs of one site's servers; PCIe servers differ severalfold, so calibrate yours", [], ["rtxpro6000-pcie"]
    ),
}

ONE_SITE = ["gb300-nvl72", "aws-p5", "pcie-rtx-pro-6000"]  # so that only single logs can be left out

# Machines that no preset describes show what a user's own calibration reaches.
SLINGSHOT = "node: nvlink_mesh\ngpus_per_node: 4\npcie_bandwidth: 63GB/s\nsockets: 1\nnic_bandwidth: 200Gb/s\n"
OTHERS = {
    "a100-polaris": SLINGSHOT + "base: dgx-a100\nnics_per_node: 2\nrail_optimized: false\n",
    "gh200-alps": SLINGSHOT + "base: dgx-h200\nnics_per_node: 4\nrail_optimized: false\nnccl: {nvls_channels: 0}\n",
}

Errors = list[tuple[str, float]]


@dataclass(frozen=True)
class Log:
    path: Path
    flags: tuple[str, ...]  # for what the log may not say itself


def healthy_logs(data: Path, sites: list[str]) -> list[Log]:
    folder = data / "logs"
    logs = []
    with (folder / "index.csv").open() as index:
        for row in csv.DictReader(index):
            if not row["file"].startswith(tuple(sites)) or "do not calibrate" in row["note"]:
                continue
            if row["collective"] in ("broadcast", "reduce"):
                continue
            if row["collective"] in OPS and " FAILED" in (folder / row["file"]).read_text():
                continue  # its only table has wrong values
            # A log of several collectives or GPU counts names them itself, and then the flags are not read.
            op = "sendrecv" if row["collective"] == "all ten" else row["collective"].split(";")[0]
            per_node = int(row["gpus_per_node"].split()[-1])
            gpus = per_node * int(row["nodes"])
            logs.append(Log(folder / row["file"], (f"--op={op}", f"--gpus={gpus}", f"--gpus-per-node={per_node}")))
    return logs


def table_as_log(data: Path, name: str, scratch: Path) -> Log:
    """The table's 16-bit rows, in nccl-tests' own format. Its sizes are in elements and its times in milliseconds."""
    runs: dict[tuple[str, int], str] = {}
    with (data / "tables" / "aiconfigurator" / f"{name}.csv").open() as table:
        for row in csv.DictReader(table):
            if row["nccl_dtype"] != "half":
                continue
            op, gpus, elements = row["op_name"], int(row["num_gpus"]), int(row["message_size"])
            time_us = float(row["latency"]) * 1e3
            algbw = 2 * elements / time_us / 1e3
            busbw = algbw * (2 if op == "all_reduce" else 1) * (gpus - 1) / gpus
            ranks = "".join(f"# Rank {rank} on node\n" for rank in range(gpus))
            runs.setdefault((op, gpus), f"# {op}_perf\n{ranks}# size count type time algbw busbw error\n")
            runs[op, gpus] += f"{2 * elements} {elements} half {time_us:.2f} {algbw:.2f} {busbw:.2f} N/A\n"
    path = scratch / f"{name}.log"
    path.write_text("".join(runs.values()))
    return Log(path, ("--op=sendrecv", "--gpus=2", "--gpus-per-node=2"))  # not read


def calibrate(ringsim: Path, cluster: Path, logs: list[Log], *options: str) -> dict[str, Any]:
    command = [str(ringsim), "calibrate", "nccl", *(str(log.path) for log in logs), "--json", f"--cluster={cluster}"]
    command += [*options, *(flag for log in logs for flag in log.flags)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    result: dict[str, Any] = json.loads(done.stdout)
    for note in result["notes"]:
        if "as fast as the links" in note:
            raise SystemExit(f"a run would be dropped: {note}")
    return result


def unfitted_text(preset: str) -> str:
    return (ROOT / "topologies" / f"{preset}.yaml").read_text().split(MARK)[0]


def start_text(preset: str) -> str:
    """The logs do not say how their nodes lay in racks, and are read as filling each in turn."""
    return unfitted_text(preset) + ("nodes_per_segment: 1\n" if preset.endswith("nvl72") else "")


def refit(ringsim: Path, data: Path, scratch: Path) -> None:
    start = scratch / "start.yaml"
    for preset, evidence in PRESETS.items():
        logs = [*healthy_logs(data, evidence.sites), *(table_as_log(data, table, scratch) for table in evidence.tables)]
        start.write_text(start_text(preset))
        before = calibrate(ringsim, start, logs, "--no-fit")
        after = calibrate(ringsim, start, logs, f"--output={scratch / 'fitted.yaml'}")
        lines = [f"  source: {evidence.source}\n"]
        lines += [f"  fitted_gpus: {max(run['gpus'] for run in after['runs'])}\n"]
        lines += [f"  {key}: {value}\n" for key, value in after["figures"].items() if value != before["figures"][key]]
        (ROOT / "topologies" / f"{preset}.yaml").write_text(unfitted_text(preset) + MARK + "".join(lines))
        print(f"{preset}: median error {before['median_error']:.1%} before the fit, {after['median_error']:.1%} after")


def held_out_errors(ringsim: Path, start: Path, groups: list[list[Log]], tables: list[Log]) -> Errors:
    """Predicts each group of logs from a fit to all the others, and to the tables."""
    fitted = start.with_name("fitted.yaml")
    errors: Errors = []
    for group in groups:
        others = [log for other in groups if other is not group for log in other]
        calibrate(ringsim, start, others + tables, f"--output={fitted}")
        for run in calibrate(ringsim, fitted, group, "--no-fit")["runs"]:
            errors += [(run["op"], abs(row["error"])) for row in run["rows"] if row["size_bytes"] >= LARGE_BYTES]
    return errors


def print_errors(label: str, errors: Errors) -> None:
    every = [error for _, error in errors]
    columns = [every, *([error for name, error in errors if name == op] for op in OPS)]
    medians = [f"{statistics.median(column):.1%}" if column else "" for column in columns]
    print("|", " | ".join([label, str(len(every)), *medians, f"{statistics.quantiles(every, n=10)[-1]:.0%}"]), "|")


def hold_out(ringsim: Path, data: Path, scratch: Path) -> None:
    print("|", " | ".join(["Left out", "Rows", "All", *OPS, "90th percentile"]), "|")
    start = scratch / "start.yaml"
    for kind in ("log", "site"):
        pooled: Errors = []
        for preset, evidence in PRESETS.items():
            if preset in ONE_SITE:
                continue
            start.write_text(start_text(preset))
            groups = [healthy_logs(data, [site]) for site in evidence.sites]
            if kind == "log":
                groups = [[log] for group in groups for log in group]
            errors = held_out_errors(
                ringsim, start, groups, [table_as_log(data, table, scratch) for table in evidence.tables]
            )
            print_errors(f"each {kind}: `{preset}`", errors)
            pooled += errors
        print_errors(f"**each {kind}: these four**", pooled)
    for preset in ONE_SITE:
        start.write_text(start_text(preset))
        groups = [[log] for log in healthy_logs(data, PRESETS[preset].sites)]
        tables = [table_as_log(data, table, scratch) for table in PRESETS[preset].tables]
        print_errors(f"each log: `{preset}`", held_out_errors(ringsim, start, groups, tables))
    for site, text in OTHERS.items():
        start.write_text(text)
        groups = [[log] for log in healthy_logs(data, [site])]
        print_errors(f"each log: {site}", held_out_errors(ringsim, start, groups, []))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--held-out", action="store_true", help="print the errors, and leave the presets as they are")
    parser.add_argument("--ringsim", type=Path, default=ROOT / "build" / "bin" / "ringsim")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (hold_out if arguments.held_out else refit)(arguments.ringsim, arguments.data, Path(scratch))


if __name__ == "__main__":
    main()
