"""The four steps of an MoE layer (kernels/moe_operands.hpp) as PyTorch operators.

Each takes views of [row, 1, column], with indices in tensors of fp32, and returns the function that launches it.
"""

from itertools import pairwise

import torch
from torch.nn.functional import silu

from .tasks import Launch


def matrices(*tensors: torch.Tensor) -> list[torch.Tensor]:
    return [tensor.squeeze(1) for tensor in tensors]


def indices(*tensors: torch.Tensor) -> list[torch.Tensor]:
    return [tensor.squeeze(1).view(torch.int32) for tensor in tensors]


def route(x: torch.Tensor, router: torch.Tensor, chosen: torch.Tensor, gates: torch.Tensor) -> Launch:
    (x, router, gates), (chosen,) = matrices(x, router, gates), indices(chosen)

    def launch() -> None:
        # Rounded to bf16, near logits would tie and choose other experts.
        best = (x.float() @ router.float().T).softmax(1).topk(chosen.shape[1])
        gates.copy_(best.values)
        chosen.copy_(best.indices)

    return launch


def permute(
    x: torch.Tensor, chosen: torch.Tensor, offsets: torch.Tensor, row_of_slot: torch.Tensor, rows: torch.Tensor
) -> Launch:
    """Slots that chose no FFN expert get rows too, after the last offset."""
    x, rows = matrices(x, rows)
    top_k = chosen.shape[2]
    chosen, offsets, row_of_slot = (tensor.view(-1) for tensor in indices(chosen, offsets, row_of_slot))
    expert_numbers, row_numbers = (torch.arange(len(t), dtype=torch.int32, device=x.device) for t in (offsets, chosen))

    def launch() -> None:
        expert_of_row, slot_of_row = chosen.sort(stable=True)
        torch.searchsorted(expert_of_row, expert_numbers, out_int32=True, out=offsets)
        row_of_slot.index_copy_(0, slot_of_row, row_numbers)
        torch.index_select(x, 0, slot_of_row // top_k, out=rows)

    return launch


def experts(offsets: list[int], rows: torch.Tensor, up: torch.Tensor, down: torch.Tensor, out: torch.Tensor) -> Launch:
    rows, up, down, out = matrices(rows, up, down, out)
    count = len(offsets) - 1
    busy = [
        (rows[first:end], own_up.T, own_down.T, out[first:end])
        for (first, end), own_up, own_down in zip(pairwise(offsets), up.chunk(count), down.chunk(count), strict=True)
        if end > first
    ]

    def launch() -> None:
        for own_rows, own_up, own_down, own_out in busy:
            gate, value = (own_rows @ own_up).chunk(2, 1)
            torch.mm(silu(gate).mul_(value), own_down, out=own_out)

    return launch


def combine(kinds: tuple[int, int, int, int], *tensors: torch.Tensor) -> Launch:
    """`kinds`: where the numbers of the FFN, zero, copy and constant experts end."""
    first_zero, first_copy, first_constant, count = kinds
    x, chosen, gates, row_of_slot, expert_out, mix, vectors, y = tensors
    x, gates, expert_out, mix, vectors = matrices(x, gates, expert_out, mix, vectors)
    chosen, row_of_slot = indices(chosen, row_of_slot)

    def launch() -> None:
        outputs = expert_out.index_select(0, row_of_slot.view(-1)).unflatten(0, gates.shape)
        if count > first_zero:
            outputs.masked_fill_((chosen >= first_zero).unsqueeze(2), 0)
        torch.bmm(gates.to(y.dtype).unsqueeze(1), outputs, out=y)
        if count > first_copy:
            add_zero_computation_experts()

    def add_zero_computation_experts() -> None:
        weights = gates.new_zeros(len(gates), count).scatter_(1, chosen.long(), gates)
        shares = (x @ mix.T).float().unflatten(1, (count - first_constant, 2)).softmax(2)
        of_x, of_vectors = (shares * weights[:, first_constant:, None]).unbind(2)
        of_x = of_x.sum(1, keepdim=True) + weights[:, first_copy:first_constant].sum(1, keepdim=True)
        y.squeeze(1).addcmul_(x, of_x.to(y.dtype)).addmm_(of_vectors.to(y.dtype), vectors)

    return launch
