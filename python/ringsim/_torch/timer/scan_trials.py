"""Mamba's scans without their convolution, from the package mamba_ssm."""

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .trial import Cells, Launch, Shape, Trial, Unsupported, random_tensor

MAMBA2_HEAD_DIM = 64

Scan = tuple[Callable[..., Any], list[Tensor]]


def mamba1_scan(shape: Shape, device: torch.device) -> Scan:
    batch, length, inner, state = shape["batch"], shape["length"], shape["inner"], shape["state"]
    module = importlib.import_module("mamba_ssm.ops.selective_scan_interface")
    x, step, gate = (random_tensor(device, "bf16", batch, inner, length) for _ in range(3))
    b, c = (random_tensor(device, "bf16", batch, state, length) for _ in range(2))
    inputs = [x, step, -torch.rand(inner, state, device=device), b, c, torch.ones(inner, device=device), gate]
    return partial(module.selective_scan_fn, delta_softplus=True), inputs


def mamba2_scan(shape: Shape, device: torch.device) -> Scan:
    heads = shape["inner"] // MAMBA2_HEAD_DIM
    module = importlib.import_module("mamba_ssm.ops.triton.ssd_combined")
    random = partial(random_tensor, device, "bf16", shape["batch"], shape["length"])
    b, c = (random(shape["groups"], shape["state"]) for _ in range(2))
    inputs = [random(heads, MAMBA2_HEAD_DIM), random(heads), -torch.rand(heads, device=device), b, c]
    return partial(module.mamba_chunk_scan_combined, chunk_size=shape["chunk"], dt_softplus=True), inputs


def scan_trials(shape: Shape, device: torch.device) -> list[Trial]:
    def prepare(which: str) -> Launch:
        if device.type == "cpu" or importlib.util.find_spec("mamba_ssm") is None:
            raise Unsupported("it needs a GPU and the package mamba-ssm")
        if shape["length"] == 1:
            raise Unsupported("a decode step runs other kernels")
        scan, inputs = (mamba1_scan if shape["version"] == 1 else mamba2_scan)(shape, device)
        for tensor in inputs:
            tensor.requires_grad_()  # so that forward stores what backward needs, as in training
        if which == "fwd":
            return partial(scan, *inputs)
        out = scan(*inputs)
        return partial(torch.autograd.grad, out, inputs, torch.randn_like(out), retain_graph=True)

    op = f"mamba{shape['version']}_scan"
    cells: Cells = {"implementation": "mamba_ssm", "kind": "scan", "op": op, "dtype": "bf16"}
    cells |= {"seq_len": shape["length"], "heads": shape["inner"], "head_dim": 1, "d_state": shape["state"]}
    cells |= {key: shape[key] for key in ("batch", "groups", "chunk")}
    size = "{batch}x{length}, {inner} channels, state {state}".format(**shape)
    elements = 4 * shape["batch"] * shape["length"] * shape["inner"]
    return [
        Trial(f"mamba_ssm {op} {which} {size}", cells | {"pass": which}, partial(prepare, which), 0, elements)
        for which in ("fwd", "bwd")
    ]
