"""The library calls that the runner makes for attention and decode."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..attention import AttentionKernel, Block
from ..attention.launch import side_by_side
from .trial import Cells, Launch, Shape, Trial, Unsupported, random_tensor, timed_type


def head_cells(shape: Shape) -> Cells:
    same = {key: shape[key] for key in ("batch", "kv_len", "dim_qk", "dim_v")}
    return same | {"heads_q": shape["heads"], "heads_kv": shape["kv_heads"]}


def attention_cells(shape: Shape) -> Cells:
    same = {key: shape[key] for key in ("q_len", "mask", "window")}
    which = "fwd" if shape["pass"] == "forward" else "bwd"
    return head_cells(shape) | same | {"kind": "attention", "dtype": timed_type(shape["type"]), "pass": which}


def kernel_cells(kernel: AttentionKernel) -> Cells:
    return {"implementation": kernel.name, "version": kernel.version}


def trial_of(cells: Cells, q_len: int, prepare: Callable[[], Launch]) -> Trial:
    keys = cells["kv_len"]
    if cells.get("mask") == "causal":
        keys = min(keys, cells["window"] or keys - min(q_len, keys) / 2)
    dims = cells["dim_qk"] + cells["dim_v"]
    passes = 1 if cells["pass"] == "fwd" else 2
    description = (
        "{implementation} {kind} {pass} {batch}x{0}x{kv_len}, heads {heads_q}/{heads_kv} of {dim_qk}/{dim_v}"
    ).format(q_len, **cells)
    description += ", causal" if cells.get("mask") == "causal" else ""
    description += f", window {cells['window']}" if cells.get("window") else ""
    flops = 2 * passes * cells["batch"] * cells["heads_q"] * q_len * keys * dims
    elements = passes * cells["batch"] * (q_len * cells["heads_q"] + cells["kv_len"] * cells["heads_kv"]) * dims
    return Trial(description, cells, prepare, flops, elements)


def random_qkv(cells: Cells, q_len: int, device: torch.device) -> list[Tensor]:
    """Laid out as the runner has them: token after token, or in decode sequence after sequence."""
    decodes = cells["kind"] != "attention"

    def tensor(tokens: int, heads: str, dim: str) -> Tensor:
        outer = (cells["batch"], tokens) if decodes else (tokens, cells["batch"])
        return random_tensor(device, cells["dtype"], *outer, cells[heads], cells[dim])

    k, v = side_by_side(tensor(cells["kv_len"], "heads_kv", "dim_qk"), tensor(cells["kv_len"], "heads_kv", "dim_v"))
    return [each.transpose(0, 1) if decodes else each for each in (tensor(q_len, "heads_q", "dim_qk"), k, v)]


def library_calls(kernel: AttentionKernel, block: Block, *inputs: Tensor) -> Launch:
    calls = kernel.library_calls([block], *inputs)
    return lambda: [call() for call in calls]


def attention_trial(shape: Shape, kernel: AttentionKernel, device: torch.device) -> Trial:
    cells = attention_cells(shape) | kernel_cells(kernel)
    block = Block(0, shape["q_len"], 0, shape["kv_len"], shape["mask"] == "causal", shape["window"])

    def prepare() -> Launch:
        if block.causal and block.q_len > block.kv_len:
            raise Unsupported("its first queries see no key")
        q, k, v = random_qkv(cells, block.q_len, device)
        if shape["pass"] == "forward":
            return library_calls(kernel, block, q, k, v)
        out = q.new_empty(*q.shape[:3], shape["dim_v"])
        lse = q.new_empty(q.shape[:3], dtype=torch.float32)
        kernel.forward([block], q, k, v, out, lse)()
        return library_calls(kernel, block, q, k, v, out, lse, torch.randn_like(out))

    return trial_of(cells, block.q_len, prepare)


def decode_trial(shape: Shape, kernel: AttentionKernel, device: torch.device) -> Trial:
    kind = "mla_decode" if shape["values_in_keys"] else "decode"
    cells = head_cells(shape) | kernel_cells(kernel)
    cells |= {"kind": kind, "dtype": timed_type(shape["cache_type"]), "pass": "fwd"}

    def prepare() -> Launch:
        if shape["values_in_keys"] and device.type != "cpu":
            raise Unsupported("absorbed MLA needs a serving engine's kernel")
        return library_calls(kernel, Block(0, 1, 0, shape["kv_len"], False, 0), *random_qkv(cells, 1, device))

    return trial_of(cells, 1, prepare)
