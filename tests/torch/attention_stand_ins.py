"""The GPU attention libraries on a CPU: their parameters, layouts and limits around the arithmetic's definition."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

launches: Counter[str] = Counter()


class Problem:
    """[batch, token, head, dim], or with offsets [token, head, dim]. A side of the window is None where it is open."""

    def __init__(self, q: Tensor, k: Tensor, v: Tensor, lengths: tuple, scale: float, causal: bool, window: tuple):
        self.q, self.k, self.v, self.scale, self.causal, self.window = q, k, v, scale, causal, window
        self.offsets = lengths[:2]
        self.ragged = lengths[0] is not None
        for tensor in (q, k, v):
            assert tensor.dtype == torch.bfloat16 and tensor.dim() == (3 if self.ragged else 4)
            assert tensor.stride(-1) == 1 and tensor.shape[-1] % 8 == 0
            assert tensor.storage_offset() % 8 == 0 and all(stride % 8 == 0 for stride in tensor.stride()[:-1])
        assert q.shape[-2] % k.shape[-2] == 0 and q.shape[-1] == k.shape[-1] and k.shape[:-1] == v.shape[:-1]
        self.most_keys = lengths[3] if self.ragged else k.shape[1]
        for offsets, bound, tensor in zip(lengths[:2], lengths[2:], (q, k), strict=True) if self.ragged else ():
            assert offsets.dtype == torch.int32 and offsets[0] == 0 and offsets[-1] == len(tensor)
            assert type(bound) is int and bound >= offsets.diff().max() and bound > 128
        launches["ragged" if self.ragged else "dense"] += 1

    def sequences(self) -> Iterator[tuple[Any, Any, Tensor, Tensor, Tensor]]:
        """The indices of the queries and keys, the scores [head, query, key], and K and V for each query head."""
        if self.ragged:
            ranges = [[slice(*ends) for ends in pairwise(each.tolist())] for each in self.offsets]
        else:
            ranges = [range(len(self.q))] * 2
        for rows, keys in zip(*ranges, strict=True):
            k, v = (x[keys].float().repeat_interleave(self.q.shape[-2] // x.shape[-2], 1) for x in (self.k, self.v))
            scores = self.scale * torch.einsum("qhd,khd->hqk", self.q[rows].float(), k)
            q_len, kv_len = scores.shape[1:]
            ahead = torch.arange(kv_len) - torch.arange(q_len)[:, None] - (kv_len - q_len)
            left, right = self.window[0], 0 if self.causal else self.window[1]
            if left is not None:
                scores.masked_fill_(ahead < -left, -torch.inf)
                right = self.most_keys if right is None else right  # as FlashAttention-2 has it
            if right is not None:
                scores.masked_fill_(ahead > right, -torch.inf)
            yield rows, keys, scores, k, v

    def forward(self) -> tuple[Tensor, Tensor]:
        out, lse = self.q.new_empty(*self.q.shape[:-1], self.v.shape[-1]), torch.empty(self.q.shape[:-1])
        for rows, _, scores, _, v in self.sequences():
            out[rows], lse[rows] = torch.einsum("hqk,khd->qhd", scores.softmax(-1), v), scores.logsumexp(-1).T
        return out, lse.mT.contiguous()

    def backward(self, d_out: Tensor, out: Tensor, lse: Tensor, *into: Tensor) -> tuple[Tensor, ...]:
        assert lse.dtype == torch.float32 and lse.is_contiguous() and lse.mT.shape == self.q.shape[:-1]
        assert out.dtype == d_out.dtype == self.q.dtype and out.shape == d_out.shape
        dq, dk, dv = into or map(torch.empty_like, (self.q, self.k, self.v))
        for rows, keys, scores, k, v in self.sequences():
            gradient = d_out[rows].float()
            weights = (scores - lse.mT[rows].T[..., None]).exp()
            mean = (gradient * out[rows]).sum(-1).T[..., None]
            d_scores = self.scale * weights * (torch.einsum("qhd,khd->hqk", gradient, v) - mean)
            dq[rows] = torch.einsum("hqk,khd->qhd", d_scores, k)
            for to, factors in ((dk, (d_scores, self.q[rows].float())), (dv, (weights, gradient))):
                to[keys] = torch.einsum("hqk,qhd->khd", *factors).unflatten(1, (to.shape[-2], -1)).sum(2)
        return dq, dk, dv


def minus_one_is_open(sides: tuple[int, int]) -> tuple[int | None, ...]:
    assert all(type(side) is int for side in sides)
    return tuple(None if side < 0 else side for side in sides)


def function(parameters: str, body: Any, custom_operator: bool = False) -> Any:
    """One with these parameters, which hands them to `body` as attributes. An operator hides its signature."""
    plain = eval(f"lambda {parameters}: body(SimpleNamespace(**locals()))", globals() | {"body": body})
    if not custom_operator:
        return plain
    return type("CustomOpDef", (), {"_init_fn": staticmethod(plain), "__call__": lambda _, **named: plain(**named)})()


def problem_of(call: SimpleNamespace, generation: int) -> Problem:
    given = vars(call)
    window = given.get("window_size") or (call.window_size_left, call.window_size_right)
    dims = call.q.shape[-1], call.v.shape[-1]
    assert dims[0] == dims[1] <= 256 or (generation > 2 and dims == (192, 128)), "head sizes"
    assert given.get("dropout_p", 0.0) == 0.0 and type(given.get("deterministic", False)) is bool
    assert generation == 4 or call.softcap == 0.0
    lengths = tuple(given.get(name) for name in ("cu_seqlens_q", "cu_seqlens_k", "max_seqlen_q", "max_seqlen_k"))
    causal = given["causal" if "causal" in given else "is_causal"]
    window = window if generation == 4 else minus_one_is_open(window)
    return Problem(call.q, call.k, call.v, lengths, call.softmax_scale, causal, window)


def backward_of(generation: int) -> Any:
    def body(call: SimpleNamespace) -> None:
        lse = call.lse if generation == 4 else call.softmax_lse
        problem_of(call, generation).backward(call.dout, call.out, lse, call.dq, call.dk, call.dv)

    return body


def flash_attention_2(release: str) -> dict[str, Any]:
    early = release == "2.6.3"
    window = "window_size" if early else "window_size_left, window_size_right"
    options = f"dropout_p, softmax_scale, causal, {window}, softcap, alibi_slopes"

    def forward(call: SimpleNamespace) -> tuple:
        assert call.return_softmax is False
        out, lse = problem_of(call, 2).forward()
        return (out, call.q, call.k, call.v, out, lse, None, None) if early else (out, lse, None, None)

    functions = {}
    for kind, lengths in (("", ""), ("_varlen", "cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k,")):
        functions[f"_flash_attn{kind}_forward"] = function(
            f"q, k, v, {lengths} {options}, return_softmax", forward, not early
        )
        functions[f"_flash_attn{kind}_backward"] = function(
            f"dout, q, k, v, out, softmax_lse, dq, dk, dv, {lengths} {options}, deterministic, rng_state=None",
            backward_of(2),
            not early,
        )
    return functions


def flash_attention_3(release: str) -> dict[str, Any]:
    early = release == "3.0.0b1"
    optional = (
        f"k_new v_new qv {'out' if early else 'out_'} cu_seqlens_q cu_seqlens_k cu_seqlens_k_new seqused_q seqused_k "
        "max_seqlen_q max_seqlen_k page_table kv_batch_idx leftpad_k rotary_cos rotary_sin seqlens_rotary q_descale "
        "k_descale v_descale softmax_scale",
        "cu_seqlens_q cu_seqlens_k sequed_q sequed_k max_seqlen_q max_seqlen_k dq dk dv softmax_scale",
    )
    first, second = (", ".join(name + ("" if early else "=None") for name in each.split()) for each in optional)
    window = "window_size=(-1, -1)" if early else "window_size_left=-1, window_size_right=-1"
    causal = ("causal", "causal") if early else ("causal=False", "is_causal=False")
    return {
        "_flash_attn_forward": function(
            f"q, k, v, {first}, {causal[0]}, {window}, attention_chunk=0, softcap=0.0, num_splits=1, pack_gqa=None",
            lambda call: (*problem_of(call, 3).forward(), None, None),
            not early,
        ),
        "_flash_attn_backward": function(
            f"dout, q, k, v, out, softmax_lse, {second}, {causal[1]}, {window}, softcap=0.0, deterministic=False",
            backward_of(3),
            not early,
        ),
    }


def flash_attention_4(release: str) -> dict[str, Any]:
    shared = (
        "cu_seqlens_q=None, cu_seqlens_k=None, max_seqlen_q=None, max_seqlen_k=None, softmax_scale=None, "
        "causal=False, window_size_left=None, window_size_right=None"
    )

    def forward(call: SimpleNamespace) -> tuple:
        assert call.num_splits == 1, "sm_90 cannot split"
        out, lse = problem_of(call, 4).forward()
        return (out, lse if call.return_lse else None, None, None)[: 2 if release == "4.0.0b1" else 4]

    return {
        "_flash_attn_fwd": function(f"q, k, v, {shared}, num_splits=1, return_lse=False, out=None, lse=None", forward),
        "_flash_attn_bwd": function(f"q, k, v, out, dout, lse, {shared}, dq=None, dk=None, dv=None", backward_of(4)),
    }


class Operators(TorchDispatchMode):
    """PyTorch's CUDA operators. The dispatcher has checked the arguments against their schemas by now."""

    def __init__(self, lse_has_last_axis: bool = True) -> None:
        super().__init__()
        self.lse_tail = (1,) if lse_has_last_axis else ()
        self.random_state = torch.zeros(()), torch.zeros(())

    def __torch_dispatch__(self, operator: Any, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        name = operator.__name__
        if "attention" not in name:
            return operator(*args, **(kwargs or {}))
        parameters = operator._schema.arguments
        given = {each.name: each.default_value for each in parameters}
        given |= dict(zip(given, args, strict=False)) | (kwargs or {})
        assert given["dropout_p"] == 0 and given.get("attn_bias") is None and not given.get("return_debug_mask")
        cudnn, heads_first = "cudnn" in name, name.startswith("_scaled")

        def swapped(tensor: Tensor) -> Tensor:
            return tensor.transpose(1, 2) if heads_first else tensor

        q, k, v = (swapped(given[each]) for each in ("query", "key", "value"))
        lengths = tuple(given.get(each) for each in ("cum_seq_q", "cum_seq_k", "max_q", "max_k"))
        window = given.get("window_size_left"), given.get("window_size_right")
        problem = Problem(q, k, v, lengths, given["scale"], given["is_causal"], window)
        if not problem.ragged and "max_q" in given:
            assert lengths[2:] == (q.shape[1], k.shape[1])
        if cudnn:
            assert problem.ragged != heads_first and (problem.ragged or k.shape[1] > 1)
            is_square = torch.equal(*lengths[:2]) if problem.ragged else q.shape[1] == k.shape[1]
            assert is_square or not given["is_causal"], "cuDNN's mask is aligned to the top left"
        else:
            assert q.shape[-1] == v.shape[-1] <= 256, "head sizes"
        tail = self.lse_tail if heads_first else ()

        if "backward" not in name:
            out, lse = problem.forward()
            between = (None, None, 0, 0) if cudnn else ()
            return swapped(out), lse.view(*lse.shape, *tail), *between, *self.random_state, None
        assert sum(any(value is each for each in self.random_state) for value in given.values()) == 2
        d_out, out, lse = swapped(given["grad_out"]), swapped(given["out"]), given["logsumexp"]
        # cuDNN's plan is found by the strides of q, k and v, so those must decide the layout of these two.
        lie_as_q = given["grad_out"].stride() == given["out"].stride() == given["query"].stride() if cudnn else True
        assert lse.shape[3:] == tail and (lie_as_q or (d_out.is_contiguous() and out.is_contiguous()))
        return tuple(map(swapped, problem.backward(d_out, out, lse.view(lse.shape[:3]))))
