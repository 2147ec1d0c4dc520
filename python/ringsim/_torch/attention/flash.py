"""The FlashAttention packages, through the functions under their autograd wrappers. Only those give the log-sum-exp in
every release, and take one from outside."""

import importlib
import importlib.metadata
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..errors import RunError
from .library import WAY_OUT, Call, Library, aligned

Arguments = dict[str, object]


def by_name(function: Any) -> Callable[[Arguments], Any]:
    """Releases add, rename and reorder parameters. This passes the arguments that the function has, and None for the
    other parameters that it requires."""
    parameters = inspect.signature(getattr(function, "_init_fn", function)).parameters  # inside a custom operator
    required = {name: None for name, parameter in parameters.items() if parameter.default is parameter.empty}
    return lambda arguments: function(**required | {key: arguments[key] for key in arguments.keys() & parameters})


class FlashPackage(Library):
    distribution: str
    module: str
    installation: str
    forward_names: tuple[str, str]  # of the functions for fixed and for variable lengths
    backward_names: tuple[str, str]
    unlimited: int | None = -1  # as a side of the window

    def __init__(self, device: torch.device) -> None:
        self.device = device
        try:
            # The packages share the name flash_attn, so only the distribution tells which is there.
            self.version = importlib.metadata.version(self.distribution)
        except importlib.metadata.PackageNotFoundError:
            raise RunError(
                f"{self.name} needs the package {self.distribution}: {self.installation}. Or {WAY_OUT}"
            ) from None
        try:
            module = importlib.import_module(self.module)
            self.forwards = [by_name(getattr(module, name)) for name in self.forward_names]
            self.backwards = [by_name(getattr(module, name)) for name in self.backward_names]
        except Exception as error:  # as from a build for another PyTorch
            raise RunError(
                f"{self.name} needs the package {self.distribution}, whose release {self.version} does not load "
                f"({error}): {self.installation}. Or {WAY_OUT}"
            ) from error

    def arguments(self, call: Call, q: Tensor, k: Tensor, v: Tensor) -> Arguments:
        left, right = call.window_size(self.unlimited)
        names = "cu_seqlens_q", "cu_seqlens_k", "max_seqlen_q", "max_seqlen_k"
        return (
            {"q": q, "k": k, "v": v, "softmax_scale": call.scale, "causal": call.causal, "is_causal": call.causal}
            | {"window_size": (left, right), "window_size_left": left, "window_size_right": right}
            | dict(zip(names, call.varlen_arguments(), strict=True))
        )

    def forward(self, call: Call, q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        results = self.forwards[call.lengths is not None](self.arguments(call, q, k, v))
        return results[0], results[5 if len(results) == 8 else 1]  # before 2.7, the inputs come in between

    def backward(
        self, call: Call, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor, d_out: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        dq, dk, dv = (each.new_empty(each.shape) for each in (q, k, v))
        self.backwards[call.lengths is not None](
            self.arguments(call, q, k, v)
            | {"dout": d_out, "out": out, "softmax_lse": lse, "lse": lse, "dq": dq, "dk": dk, "dv": dv}
        )
        return dq, dk, dv


class FlashAttention2(FlashPackage):
    name = "fa2"
    distribution = "flash-attn"
    module = "flash_attn.flash_attn_interface"
    installation = "pip install 'flash-attn>=2.6' --no-build-isolation"
    forward_names = "_flash_attn_forward", "_flash_attn_varlen_forward"
    backward_names = "_flash_attn_backward", "_flash_attn_varlen_backward"

    def arguments(self, call: Call, q: Tensor, k: Tensor, v: Tensor) -> Arguments:
        unused = {"dropout_p": 0.0, "softcap": 0.0, "return_softmax": False, "deterministic": False}
        return super().arguments(call, q, k, v) | unused


class LaterFlashPackage(FlashPackage):
    def head_sizes(self, dim_qk: int, dim_v: int) -> tuple[int, int]:
        sizes = aligned(dim_qk), aligned(dim_v)
        return sizes if sizes == (192, 128) else super().head_sizes(dim_qk, dim_v)  # MLA has kernels of its own

    def splits_keys(self) -> bool:
        return True

    def arguments(self, call: Call, q: Tensor, k: Tensor, v: Tensor) -> Arguments:
        # One query would leave most SMs idle, so the library may split its keys, as it does for a serving engine.
        decodes = call.lengths is None and q.shape[1] == 1 and self.splits_keys()
        return super().arguments(call, q, k, v) | {"num_splits": 0 if decodes else 1, "return_lse": True}


class FlashAttention3(LaterFlashPackage):
    name = "fa3"
    distribution = "flash-attn-3"
    module = "flash_attn_interface"
    installation = "run `pip install --no-build-isolation .` in hopper/ of github.com/Dao-AILab/flash-attention"
    forward_names = "_flash_attn_forward", "_flash_attn_forward"
    backward_names = "_flash_attn_backward", "_flash_attn_backward"


class FlashAttention4(LaterFlashPackage):
    name = "fa4"
    distribution = "flash-attn-4"
    module = "flash_attn.cute.interface"
    installation = "pip install --pre flash-attn-4"
    forward_names = "_flash_attn_fwd", "_flash_attn_fwd"
    backward_names = "_flash_attn_bwd", "_flash_attn_bwd"
    unlimited = None

    def splits_keys(self) -> bool:
        return torch.cuda.get_device_capability(self.device)[0] in (10, 11)
