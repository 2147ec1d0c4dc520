"""Attention from its definition, and random blocks to hold a kernel against it."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from ringsim._torch.attention import AttentionKernel, Block


def visible(block: Block) -> Tensor:
    ahead = torch.arange(block.kv_len) - torch.arange(block.q_len)[:, None] - (block.kv_len - block.q_len)
    return ((ahead <= 0) | (not block.causal)) & ((ahead > -block.window) | (block.window == 0))


def dense(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    k, v = (each.repeat_interleave(q.shape[2] // k.shape[2], 2) for each in (k, v))
    scores = torch.einsum("qbhd,kbhd->qbhk", q, k) * q.shape[3] ** -0.5
    scores = scores.masked_fill(~mask[:, None, None], -torch.inf)
    return torch.einsum("qbhk,kbhd->qbhd", scores.softmax(-1), v), scores.logsumexp(-1)


def random_blocks(rng: random.Random) -> list[Block]:
    """With gaps between their queries, and keys that may overlap."""
    blocks, q_end, kv_end = [], 0, 0
    windows = [0, rng.randint(1, 12)]
    for _ in range(rng.choice([1, 1, 2, 5])):
        q_len, kv_len = (rng.choice([1, rng.randint(1, 24), rng.randint(1, 24)]) for _ in range(2))
        causal = rng.random() < 0.6
        if causal:
            kv_len = rng.choice([q_len, max(q_len, kv_len)])
        q_begin, kv_begin = q_end + rng.choice([0, 0, 3]), max(kv_end + rng.choice([0, 0, 2, -4]), 0)
        blocks.append(Block(q_begin, q_len, kv_begin, kv_len, causal, rng.choice(windows)))
        q_end, kv_end = q_begin + q_len, kv_begin + kv_len
    return blocks


def check_kernel(
    kernel: AttentionKernel,
    blocks: Sequence[Block],
    dtype: torch.dtype = torch.float32,
    batch: int = 1,
    heads: tuple[int, int] = (4, 2),
    dims: tuple[int, int] = (8, 8),
    spare: int = 0,
) -> None:
    """Each block's queries also see three keys elsewhere, so backward gets the `out` and `lse` of more than the block.
    Rows of the tensors are `spare` elements apart."""

    def unset(tokens: int, *row: int, dtype: torch.dtype = dtype) -> Tensor:
        width = torch.Size(row).numel()
        return torch.full((tokens, batch, width + spare), torch.nan, dtype=dtype)[..., :width].unflatten(2, row)

    q_len = 2 + max(block.q_begin + block.q_len for block in blocks)
    kv_len = 3 + max(block.kv_begin + block.kv_len for block in blocks)
    gradients = 2 + sum(block.kv_len for block in blocks)
    q, dq = (unset(q_len, heads[0], dims[0]) for _ in range(2))
    out, whole_out, d_out = (unset(q_len, heads[0], dims[1]) for _ in range(3))
    lse, whole_lse = (unset(q_len, heads[0], dtype=torch.float32) for _ in range(2))
    k, v, dk, dv = (unset(tokens, heads[1], dim) for tokens in (kv_len, gradients) for dim in dims)
    forward = kernel.forward(blocks, q, k, v, out, lse)
    backward = kernel.backward(blocks, q, k, v, whole_out, whole_lse, d_out, dq, dk, dv)

    generator = torch.Generator().manual_seed(1)
    for tensor in (q, k, v, d_out):
        tensor.copy_(torch.randn(tensor.shape, generator=generator))
    results = {"out": out, "lse": lse, "dq": dq, "dk": dk, "dv": dv}
    expected = {name: torch.full(tensor.shape, torch.nan, dtype=torch.float64) for name, tensor in results.items()}
    first_gradient = 0
    for block in blocks:
        rows, keys = slice(block.q_begin, block.q_begin + block.q_len), slice(block.kv_begin, None)
        own = [each.double().requires_grad_() for each in (q[rows], k[keys][: block.kv_len], v[keys][: block.kv_len])]
        here = dense(*own, visible(block))
        expected["out"][rows], expected["lse"][rows] = (each.detach() for each in here)
        elsewhere = dense(q[rows].double(), k[-3:].double(), v[-3:].double(), torch.ones(1, 3, dtype=torch.bool))
        total = torch.logaddexp(here[1], elsewhere[1])
        whole = sum(part * (part_lse - total).exp()[..., None] for part, part_lse in (here, elsewhere)), total
        whole_out[rows], whole_lse[rows] = (each.detach() for each in whole)
        keys = slice(first_gradient, first_gradient := first_gradient + block.kv_len)
        expected["dq"][rows], expected["dk"][keys], expected["dv"][keys] = torch.autograd.grad(
            whole[0], own, d_out[rows].double()
        )

    tolerance = 2e-5 if dtype == torch.float32 else 6e-2
    for _ in range(2):  # a second run must not add to the first
        forward()
        backward()
    for name, result in results.items():
        torch.testing.assert_close(
            result.double(),
            expected[name],
            rtol=tolerance,
            atol=tolerance,
            equal_nan=True,
            msg=lambda text, name=name: f"{name} of {blocks}: {text}",
        )


def check_random_blocks(kernel: AttentionKernel, dtype: torch.dtype, cases: int) -> None:
    rng = random.Random(1)
    for _ in range(cases):
        check_kernel(
            kernel,
            random_blocks(rng),
            dtype,
            batch=rng.choice([1, 1, 3]),
            heads=rng.choice([(2, 2), (4, 2), (3, 1)]),
            dims=rng.choice([(8, 8), (8, 8), (24, 16), (8, 16), (12, 12)]),
            spare=rng.choice([0, 16]),
        )
