"""Recognises collectives among the operators that reach the dispatcher."""

from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch.distributed.distributed_c10d import _resolve_process_group
from torch.utils._pytree import tree_leaves

NAMESPACES = ("c10d", "_c10d_functional", "_c10d_functional_autograd", "_dtensor")

# A part of an operator's name without its underscores, and the collective that it marks.
KINDS = {
    "allgather": "all_gather",
    "reducescatter": "reduce_scatter",
    "allreduce": "all_reduce",
    "alltoall": "all_to_all",
    "send": "send",
}
INPUT_NAMES = ("input", "inputs", "input_tensor", "input_tensors", "input_list", "tensor", "tensors")


class Collective(NamedTuple):
    collective: str
    ranks: int
    bytes: int  # of the whole buffer for a gather or a reduction, and of this rank's input otherwise


def tensors_in(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def group_size(arguments: dict[str, Any]) -> int:
    group: Any = arguments.get("process_group", arguments.get("group_name"))
    if isinstance(group, str):
        group = _resolve_process_group(group)
    elif isinstance(group, torch.ScriptObject):
        group = dist.ProcessGroup.unbox(group)
    return group.size()


def as_collective(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Collective | None:
    """None for other operators, and for a group of one rank."""
    if operator.namespace not in NAMESPACES:
        return None
    name = operator.__name__.replace("_", "")
    kind = next((kind for part, kind in KINDS.items() if part in name), None)
    if kind is None:
        return None
    arguments = dict(zip((argument.name for argument in operator._schema.arguments), args, strict=False)) | kwargs
    ranks = group_size(arguments)
    input_bytes = sum(t.numel() * t.element_size() for t in tensors_in([arguments.get(n) for n in INPUT_NAMES]))
    # PyTorch's ring passes a block as an all-to-all with one receiver.
    if kind == "all_to_all" and sum(size > 0 for size in arguments.get("input_split_sizes") or ()) == 1:
        kind = "send"
    return Collective(kind, ranks, input_bytes * (ranks if kind == "all_gather" else 1)) if ranks > 1 else None
