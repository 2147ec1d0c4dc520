"""The ladder's rungs, from rings that wait for their links to rings that hide them.

A rank of a held-out rung has three times a power of two of tokens. Every kernel that is timed has a power of two, so
no fit has seen a held-out rung's shapes.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from .machine import Group, Nodes
from .survey import Survey

MOST_RING_RANKS = 128
MERGE_BYTES = 38  # moved for each element of an output, by plain operators
GQA = 4  # query heads for each KV head, as in Llama 8B


class Scale(NamedTuple):
    """What suits a kind of device."""

    heads: int
    dim: int
    least_tokens: int  # of a rank, in one sequence
    most_tokens: int  # of a rank, in all its sequences
    step_s: float  # a ring step that outlasts the host's time to launch it
    most_run_s: float


GPU_SCALE = Scale(heads=8, dim=128, least_tokens=256, most_tokens=96 * 1024, step_s=0.75e-3, most_run_s=1.5)
CPU_SCALE = Scale(heads=4, dim=64, least_tokens=16, most_tokens=2 * 1024, step_s=5e-3, most_run_s=0.3)


class Rung(NamedTuple):
    role: str  # host, calibration or held out
    ring: int
    tokens: int  # of a rank, in one sequence
    batch: int
    kv_heads: int

    @property
    def is_held_out(self) -> bool:
        return self.role == "held out"

    def timed_stand_ins(self) -> list["Rung"]:
        """The rungs whose kernels are timed for this one: itself, or one on either side."""
        if not self.is_held_out:
            return [self]
        return [self._replace(tokens=self.tokens * thirds // 3) for thirds in (2, 4)]


def scale_of(nodes: Nodes) -> Scale:
    return CPU_SCALE if nodes.is_cpu else GPU_SCALE


def scenario_of(rung: Rung, nodes: Nodes, cluster: Any, software: Any) -> dict[str, Any]:
    scale = scale_of(nodes)
    return {
        "model": {"base": "llama-3.1-8b", "heads": scale.heads, "kv_heads": rung.kv_heads, "head_dim": scale.dim},
        "cluster": cluster,
        "gpus": nodes.ranks,
        "workload": {"kind": "attention", "context": rung.ring * rung.tokens, "micro_batch": rung.batch},
        "layout": {"ring": rung.ring, "data": nodes.ranks // rung.ring},
        "software": software,
    }


def ring_sizes(nodes: Nodes) -> list[int]:
    """The largest, the smallest, and a node's or else one in between. Each fills whole nodes or divides one."""
    sizes = [
        ring
        for ring in range(2, nodes.ranks + 1)
        if nodes.ranks % ring == 0 and (nodes.per_node % ring == 0 or ring % nodes.per_node == 0)
    ] or [1]
    sizes = [ring for ring in sizes if ring <= MOST_RING_RANKS] or sizes[:1]
    between = nodes.per_node if nodes.per_node in sizes[1:-1] else sizes[len(sizes) // 2]
    return list(dict.fromkeys([sizes[-1], sizes[0], between]))


class Sizer(NamedTuple):
    """Sizes the rungs of one ring from first principles, since nothing is fitted yet."""

    scale: Scale
    ring: int
    survey: Survey
    hop_s: Callable[[float], float]  # by its bytes

    def step_s(self, tokens: int, batch: int, kv_heads: int) -> float:
        """The forward kernel on half a block, the merge of its output, and the hop of K and V."""
        outputs = batch * tokens * self.scale.heads * self.scale.dim
        kernel_s = 2 * tokens * outputs / self.survey.attention_flops_per_s
        merge_s = MERGE_BYTES * outputs / self.survey.memory_bytes_per_s
        return kernel_s + merge_s + self.hop_s(4 * batch * tokens * kv_heads * self.scale.dim)

    def run_s(self, tokens: int, batch: int, kv_heads: int) -> float:
        return 3.5 * self.ring * self.step_s(tokens, batch, kv_heads)  # backward is 2.5 times the work

    def balanced_tokens(self, kv_heads: int) -> float:
        """With which the kernel takes as long as a large hop."""
        seconds_per_byte = self.hop_s(2**26) / 2**26
        return 2 * kv_heads / self.scale.heads * self.survey.attention_flops_per_s * seconds_per_byte

    def rung(self, role: str, kv_heads: int, wanted_tokens: float) -> Rung:
        scale = self.scale
        tokens = scale.least_tokens * 3 // 2 if role == "held out" else scale.least_tokens
        most_s = self.run_s(tokens, 1, kv_heads) + scale.most_run_s  # latency is paid whatever the size

        def is_affordable(tokens: int, batch: int) -> bool:
            return tokens * batch <= scale.most_tokens and self.run_s(tokens, batch, kv_heads) <= most_s

        while math.sqrt(2) * tokens < wanted_tokens and is_affordable(2 * tokens, 1):
            tokens *= 2
        batch = 1
        least_step_s = max(scale.step_s, 5 * self.hop_s(0))  # or it would show latency, and not bandwidth
        while role != "host" and self.step_s(tokens, batch, kv_heads) < least_step_s:
            if not is_affordable(tokens, 2 * batch):
                break
            batch *= 2
        return Rung(role, self.ring, tokens, batch, kv_heads)


def plan_ladder(nodes: Nodes, survey: Survey, send_s: Callable[[Group, float], float], limit_s: float) -> list[Rung]:
    """The first rung is the smallest, and the most telling come next, since time may run out."""
    scale = scale_of(nodes)
    scale = scale._replace(most_run_s=min(scale.most_run_s, limit_s / 200))
    if not nodes.is_cpu:
        token_bytes = 96 * scale.heads * scale.dim  # ample for every tensor, its gradient and their copies in flight
        scale = scale._replace(most_tokens=min(scale.most_tokens, nodes.device.free_bytes // 2 // token_bytes))
    shared = scale.heads // GQA

    if nodes.ranks == 1:
        alone = Sizer(scale, 1, survey, lambda size_bytes: 0)
        longest = alone.rung("held out", shared, math.inf)
        rungs = [alone.rung("calibration", shared, 0), longest]
        rungs += [alone.rung("held out", shared, longest.tokens / share) for share in (4, 16)]
        return distinct([*rungs, alone.rung("calibration", shared, longest.tokens * 2 / 3)])

    def sizer(ring: int) -> Sizer:
        group = Group(min(ring, nodes.per_node), max(1, ring // nodes.per_node))
        return Sizer(scale, ring, survey, functools.partial(send_s, group))

    def link_bound(ring: Sizer, role: str) -> Rung:
        return ring.rung(role, scale.heads, ring.balanced_tokens(scale.heads) / 4)

    def compute_bound(ring: Sizer, role: str) -> Rung:
        return ring.rung(role, shared, math.inf)

    largest, *others = (sizer(ring) for ring in ring_sizes(nodes))
    rungs = [largest.rung("host", shared, 0)]
    for role in ("held out", "calibration"):
        rungs += [compute_bound(largest, role), link_bound(largest, role)]
    rungs.append(largest.rung("held out", shared, 2 * largest.balanced_tokens(shared)))
    for ring in others:
        rungs += [link_bound(ring, "held out"), compute_bound(ring, "held out")]
    return distinct(rungs)


def distinct(rungs: list[Rung]) -> list[Rung]:
    return list(dict.fromkeys(rungs))
