"""Tries each kind of launch on a few tokens before the run.

The libraries' entry points are private, and what they support varies with the release and the GPU. A trial finds a
refusal early, and an argument or layout that has changed its meaning at all.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ..errors import RunError
from .launch import Launch, side_by_side
from .library import WAY_OUT, Library, reason_of
from .pieces import Piece, Treatment

TOKENS = 144  # more than one tile
WINDOW = 5  # so narrow that a key more or less shows
TOLERANCE = 0.03  # of a tensor's norm; bf16 rounds by 0.4%


def dense_attention(q: Tensor, k: Tensor, v: Tensor, treatment: Treatment) -> tuple[Tensor, Tensor]:
    k, v = (each.repeat_interleave(q.shape[2] // k.shape[2], 2) for each in (k, v))
    scores = torch.einsum("qbhd,kbhd->qbhk", q, k) * q.shape[3] ** -0.5
    seen = torch.ones(len(q), len(k), dtype=torch.bool)
    seen = seen.tril(len(k) - len(q)) if treatment.causal else seen
    seen = seen.triu(len(k) - len(q) - treatment.window + 1) if treatment.window else seen
    scores = scores.masked_fill(~seen[:, None, None], -torch.inf)
    return torch.einsum("qbhk,kbhd->qbhd", scores.softmax(-1), v), scores.logsumexp(-1)


class Trial(NamedTuple):
    library: Library
    treatment: Treatment
    shapes: tuple[tuple[int, int], ...]  # queries and keys of each piece
    batch: int
    group: int  # query heads for each KV head
    dim_qk: int
    dim_v: int
    dtype: torch.dtype
    device: torch.device
    backward: bool

    def run(self) -> None:
        try:
            errors = self.errors()
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # the libraries refuse with every type of exception
            reason = reason_of(error)
            raise RunError(f"{self.library.name} cannot run {self.description()} ({reason}); {WAY_OUT}") from error
        for name, size in errors.items():
            if not size <= TOLERANCE:
                raise RunError(
                    f"{self.library.name} {self.library.version} gives a wrong {name} in {self.description()}, off by "
                    f"{size:.0%}; {WAY_OUT}"
                )

    def description(self) -> str:
        traits = {
            "a causal mask": self.treatment.causal,
            "a window": self.treatment.window,
            "variable lengths": len(self.shapes) > 1,
            "one query": self.shapes[0][0] == 1,
            "GQA": self.group > 1,
        }
        return (
            f"the {'backward' if self.backward else 'forward'} pass in {str(self.dtype).removeprefix('torch.')} with "
            + "".join(f"{trait}, " for trait, applies in traits.items() if applies)
            + f"heads of {self.dim_qk} and {self.dim_v}"
        )

    def errors(self) -> dict[str, float]:
        pieces, queries, keys = [], range(0), range(0)
        for q_len, kv_len in self.shapes:
            queries, keys = range(queries.stop, queries.stop + q_len), range(keys.stop, keys.stop + kv_len)
            pieces.append(Piece(queries, keys, keys))
        generator = torch.Generator().manual_seed(0)
        kv_heads = 2
        q, d_out, k, v = (
            torch.randn(rows.stop, self.batch, heads, dim, generator=generator).to(self.dtype)
            for rows, heads in ((queries, kv_heads * self.group), (keys, kv_heads))
            for dim in (self.dim_qk, self.dim_v)
        )
        expected = self.expected(pieces, q, k, v, d_out)

        q, k, v, d_out = (each.to(self.device) for each in (q, k, v, d_out))
        (k, v), (dk, dv) = side_by_side(k, v), side_by_side(k, v)
        out, dq = map(torch.empty_like, (d_out, q))
        lse = torch.empty(q.shape[:3], dtype=torch.float32, device=self.device)
        launch = Launch(self.library, self.treatment, pieces, q, v)
        launch.forward(q, k, v, out, lse)
        found = {"output": out, "log-sum-exp": lse}
        if self.backward:
            launch.backward((q, k, v, out, lse, d_out), dq, dk, dv, add_to_keys=False)
            found |= {"dQ": dq, "dK": dk, "dV": dv}
        return {
            name: float((tensor.cpu().float() - right).norm() / right.norm())
            for (name, tensor), right in zip(found.items(), expected, strict=False)
        }

    def expected(self, pieces: list[Piece], q: Tensor, k: Tensor, v: Tensor, d_out: Tensor) -> list[Tensor]:
        with torch.inference_mode(False), torch.enable_grad():
            q, k, v = (each.to(torch.float32, copy=True).requires_grad_() for each in (q, k, v))
            parts = [dense_attention(q[rows], k[keys], v[keys], self.treatment) for rows, keys, _ in pieces]
            out, lse = map(torch.cat, zip(*parts, strict=True))
            return [out.detach(), lse.detach(), *torch.autograd.grad(out, (q, k, v), d_out.float())]


def trial_of(launch: Launch, q: Tensor, v: Tensor, backward: bool) -> Trial:
    causal = launch.call.causal
    extra_keys = 0 if causal and not launch.library.has_all_masks else 32
    shapes = [(TOKENS, TOKENS + extra_keys)]
    if launch.call.lengths:
        shapes.append((23, 23 + extra_keys))
    elif len(launch.pieces[0].queries) == 1 and extra_keys:
        shapes = [(1, TOKENS)]
    treatment = Treatment(causal=causal, window=WINDOW if launch.call.window else 0)
    heads = q.shape[2] // v.shape[2], q.shape[3], v.shape[3]
    return Trial(launch.library, treatment, tuple(shapes), min(q.shape[1], 2), *heads, q.dtype, q.device, backward)
