"""A GPU cluster for the probe that exists only as formulas, with a clock of its own."""

import json

import ringsim
from ringsim._probe.machine import Device
from ringsim.lib import _core

H100 = Device("", "NVIDIA H100 80GB HBM3", "nvidia", 81079 * 2**20, 78 * 2**30, 132, 90)
COLUMNS = "device,implementation,kind,dtype,batch,q_len,kv_len,heads_q,heads_kv,dim_qk,dim_v,mask,window,m,n,k"
COLUMNS += ",bytes,pass"
LAUNCH_S = 8e-6
HOST_S = 450e-6  # for each ring step


class SyntheticCluster:
    """Kernels take a launch and their work at a fixed rate. Transfers take what they would on the cluster `links`."""

    versions = "synthetic"

    def __init__(self, nodes, per_node, links, device=H100, speed=1.0, slow=None, dump=None):
        self.devices = [device._replace(host=f"<b>node{rank // per_node}") for rank in range(nodes * per_node)]
        self.per_node = per_node
        self.links = links
        self.flops_per_s = {"fa3": 560e12 * speed, "cudnn": 480e12 * speed, "gemm": 640e12 * speed}
        self.bytes_per_s = 2.7e12 * speed
        self.slow = slow or {}
        self.dump = dump
        self.now_s = 0.0
        self.timed = []  # each rank and request
        self.orders = 0
        self.killed_at_order = None

    def spend(self, seconds):
        self.orders += 1
        if self.orders == self.killed_at_order:
            raise KeyboardInterrupt
        self.now_s += seconds

    def grid(self):
        return json.loads(_core.gpu_grid())["kernels"]

    def topology(self):
        return self.dump

    def attention_s(self, kernel, pairs, heads, dims, is_backward):
        return LAUNCH_S + 2 * pairs * heads * dims * (2.5 if is_backward else 1) / self.flops_per_s[kernel]

    def rows(self, request):
        shape = request.shape
        if request.kind == "attention":
            pairs = shape["batch"] * shape["q_len"] * shape["kv_len"] / (2 if shape["mask"] == "causal" else 1)
            pairs = min(pairs, shape["batch"] * shape["q_len"] * (shape["window"] or pairs))
            is_backward = shape["pass"] == "backward"
            cells = {"kind": "attention", "heads_q": shape["heads"], "heads_kv": shape["kv_heads"]}
            cells["pass"] = "bwd" if is_backward else "fwd"
            for kernel in [request.attention] if request.attention else ["cudnn", "fa3"]:
                time_s = self.attention_s(kernel, pairs, shape["heads"], shape["dim_qk"] + shape["dim_v"], is_backward)
                yield shape | cells | {"implementation": kernel}, time_s
        elif request.kind == "gemms":
            rate = self.flops_per_s["gemm"] * (1.6 if shape["type"] == "fp8" else 1)
            time_s = 2 * shape["n"] * shape["k"] * max(shape["m"] / rate, 1 / self.bytes_per_s)
            yield shape | {"kind": "gemm"}, LAUNCH_S + time_s
        else:
            moved = 38 * shape["batch"] * shape["tokens"] * shape["heads"] * shape["dim"]
            yield {"kind": "memory", "bytes": moved}, LAUNCH_S + moved / self.bytes_per_s

    def time_kernels(self, requests, seconds):
        tables = {}
        for rank, request in requests.items():
            self.timed.append((rank, request))
            tables[rank] = f"{COLUMNS},time_us,sustained\n"
            for cells, time_s in self.rows(request):
                cells = {"device": self.devices[rank].name, "dtype": cells.get("type", "bf16"), **cells}
                row = [*(cells.get(name, "") for name in COLUMNS.split(",")), 1e6 * time_s * self.slow.get(rank, 1)]
                tables[rank] += ",".join(map(str, row)) + ",yes\n"
        self.spend((seconds + 0.8) * max(table.count("\n") - 1 for table in tables.values()))  # 0.8 s builds a plan
        return tables

    def transfer(self, op, ranks, per_node, size_bytes):
        return ringsim.collective(op, gpus=ranks, gpus_per_node=per_node, bytes=size_bytes, cluster=self.links)

    def time_transfer(self, op, group, size_bytes, seconds):
        time_s = self.transfer(op, group.ranks, group.per_node, size_bytes).time_s
        self.spend(max(seconds, 8 * time_s))
        return time_s

    def ring_s(self, job):
        """A zigzag ring: each step's kernels cover half a block, and run beside the hop for the next step."""
        ring, dim = job["ring"], job["dim_qk"]
        tokens = job["documents"][0] // ring
        rows = job["batch"] * tokens
        slowdown = max(self.slow.values(), default=1)
        forward_s, backward_s = (
            slowdown * self.attention_s(job["kernel"], rows * tokens / 2, job["heads"], 2 * dim, is_backward)
            for is_backward in (False, True)
        )
        out, gradients = job["heads"], job["heads"] + 2 * job["kv_heads"]  # heads that each kernel writes

        def moving_s(element_bytes):
            return slowdown * (LAUNCH_S + element_bytes * rows * dim / self.bytes_per_s)

        forward_s += moving_s(4 * out)  # the runner's copies
        backward_s += moving_s(4 * gradients)
        if ring == 1:
            return forward_s + backward_s
        hop = self.transfer("sendrecv", ring, min(ring, self.per_node), 4 * rows * job["kv_heads"] * dim)
        lent = hop.channels / self.devices[0].sms  # to NCCL, while a hop lasts
        total_s = 0
        for kernel_s, hops, moved in [(forward_s, 1, 38 * out), (backward_s, 2, 6 * gradients)]:
            step_s = kernel_s + moving_s(moved)
            hops_s = hops * hop.time_s
            total_s += max(step_s + (ring - 1) * max(step_s + lent * hops_s, hops_s), ring * HOST_S)
        return total_s

    def measure(self, job, check, iterations, warm_up_s):
        attention = json.loads(job)["attention"]
        time_s = self.ring_s(attention)
        self.spend(3 + warm_up_s + (iterations + 2) * time_s)
        each = {"time_s": time_s, "compute_s": time_s, "sent_bytes": 0, "spans": []}
        return json.dumps(
            {
                "format_version": 1,
                "runner": "pytorch",
                "backend": "nccl",
                "versions": self.versions,
                "environment": {},
                "time_s": time_s,
                "iterations_s": [time_s],
                "check_differences": {"out": 0.003} if check else {},
                "job": {"attention": attention, "moe": None},
                "ranks": [{"host": device.host, "device": device.name, **each} for device in self.devices],
            }
        )
