"""What the fits start from: a GPU and a cluster, as near to the real ones as the presets and the driver tell."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import InputError
from .._inspecting import topology_show
from .._measuring import topology_import
from .machine import Device, Nodes
from .survey import Survey

# What a long product and a stream of weights reach of a datasheet's rates, on the GPUs that have presets.
PRODUCT_EFFICIENCY = 0.7
BANDWIDTH_EFFICIENCY = 0.88

# Between the hosts of CPU ranks. Only a start, since the link is timed.
CPU_NETWORK = {"network": "fat_tree", "nics_per_node": 1, "nic_bandwidth": "10Gb/s", "nic_latency": "10us"}


class Base(NamedTuple):
    keys: dict[str, Any]
    sources: dict[str, str]  # of some keys
    notes: list[str]


def preset_of(device: Device) -> tuple[str, str] | None:
    """The GPU's preset, and the cluster that is built of it."""
    if device.maker == "cpu":
        return "cpu", "cpu"
    try:
        cluster = topology_show(device.name)
    except InputError:
        return None
    return cluster.gpu, keys_of(cluster.cluster)["base"]


def keys_of(cluster: Any) -> dict[str, Any]:
    return {"base": cluster} if isinstance(cluster, str) else dict(cluster)


def stand_in_for(device: Device) -> tuple[str, str]:
    """The presets whose kernels are most like those of a GPU that has none."""
    if device.maker == "amd":
        return "mi300x", "mi300x"
    if device.capability // 10 == 12:
        return "rtx-pro-6000", "pcie-rtx-pro-6000"
    if device.capability // 10 == 9:
        return "h100", "pcie-l40s" if "pcie" in device.name.lower() else "dgx-h100"
    if device.capability // 10 == 10:
        return "b200", "dgx-b200"
    return "a100" if device.capability < 89 else "l40s", "pcie-l40s"


def gpu_base(device: Device, survey: Survey, cluster: str | None) -> Base:
    given = keys_of(topology_show(cluster).cluster).get("gpu") if cluster else None
    if isinstance(given, dict):
        return Base(given, {}, [])
    best_flops_per_s = max(survey.product_flops_per_s, survey.attention_flops_per_s)
    if device.maker == "cpu":
        # Only ceilings, which matrix units or many threads would otherwise pass.
        rates = {"peak_flops": f"{8 * best_flops_per_s / 1e9:.0f}GFLOP/s"} if best_flops_per_s > 40e9 else {}
        return Base({"base": "cpu", **rates}, {}, [])
    own = {"memory": f"{device.memory_bytes}B", "sms": device.sms}
    if preset := preset_of(device):
        return Base({"base": preset[0], **own}, {}, [])
    stand_in = stand_in_for(device)[0]
    peak = f"{best_flops_per_s / PRODUCT_EFFICIENCY / 1e12:.4g}TFLOP/s"
    bandwidth = f"{survey.memory_bytes_per_s / BANDWIDTH_EFFICIENCY / 1e9:.0f}GB/s"
    note = (
        f"{device.name} has no preset. Its memory and SMs are the driver's. Its peak of {peak}, which MFU is against, "
        f"and its {bandwidth} are estimated from measured rates. Kernels that were not timed are scaled from the "
        f"{stand_in}'s."
    )
    return Base({"base": stand_in, **own, "peak_flops": peak, "memory_bandwidth": bandwidth, "power_w": 0}, {}, [note])


def imported(dump: str, cluster: str | None) -> Base:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "topology.txt")
        file.write_text(dump, encoding="utf-8")
        result = topology_import(file, output=Path(scratch, "cluster.yaml"), cluster=cluster).to_dict()
    values = [value for value in result["values"] if value["key"] != "nccl"]
    keys = keys_of(result["cluster"])
    keys |= {value["key"]: value["value"] for value in values}
    return Base(keys, {value["key"]: "ASSUMED: " * value["assumed"] + value["source"] for value in values}, [])


def described_node(nodes: Nodes, dump: str | None, cluster: str | None) -> Base:
    preset = preset_of(nodes.device)
    named = cluster or (preset and preset[1])
    reason = "there is no nvidia-smi or rocm-smi to ask"
    if dump:
        try:
            base = imported(dump, named)
            if topology_show(base.keys).gpus_per_node > 1 or len(nodes.hosts) > 1:
                return base
            reason = "the driver shows only one GPU"
        except InputError as error:
            reason = (
                f"the driver's account of it cannot be read ({str(error).rpartition('topology.txt')[2].strip(': ')})"
            )
    name = named or stand_in_for(nodes.device)[1]
    notes = [] if nodes.is_cpu or cluster else [f"A node is assumed to be wired as in {name}, since {reason}."]
    return Base(keys_of(topology_show(name).cluster), {}, notes)


def check_cluster(nodes: Nodes, cluster: str) -> None:
    node = topology_show(cluster).node
    if node == "one_gpu" or (node == "shared_link") != nodes.is_cpu:
        raise InputError(f"--cluster {cluster}: does not describe {nodes}; leave it out, or name one that does")


def cluster_base(nodes: Nodes, dump: str | None, cluster: str | None) -> Base:
    """With nodes that hold the ranks as they were started."""
    keys, sources, notes = described_node(nodes, dump, cluster)
    shown = topology_show(keys)
    is_spread = len(nodes.hosts) > 1
    if nodes.is_cpu and is_spread and shown.network == "none":
        keys |= {**CPU_NETWORK, "gpus_per_node": nodes.per_node}
    elif nodes.per_node > shown.gpus_per_node or (is_spread and nodes.per_node < shown.gpus_per_node):
        nics = max(1, shown.nics_per_node * nodes.per_node // shown.gpus_per_node)
        nics -= nics % nodes.per_node if nics > nodes.per_node else 0
        for wiring in ("nvlinks", "gpu_places", "nic_places"):
            keys.pop(wiring, None)
        keys |= {"gpus_per_node": nodes.per_node, "nics_per_node": nics}
        sources |= {"gpus_per_node": "the ranks on each node", "nics_per_node": "ASSUMED: their share of the NICs"}
        notes.append(
            f"The cluster's gpus_per_node is {nodes.per_node}, as the ranks were started, and not "
            f"{shown.gpus_per_node}. To describe whole nodes, start a rank for each GPU."
        )
    elif "gpus_per_node" in sources and 1 < nodes.per_node < shown.gpus_per_node:
        notes.append(f"Only {nodes.per_node} of a node's {shown.gpus_per_node} GPUs ran; they count as its first.")
    keys.pop("assumed_gpu", None)
    return Base(keys, sources, notes)
