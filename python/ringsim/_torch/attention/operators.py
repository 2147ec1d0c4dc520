"""The GPU kernels that come with PyTorch, through its operators."""

import torch
from torch import Tensor

from ..errors import RunError
from .library import WAY_OUT, Call, Library, aligned, reason_of


class TorchFlash(Library):
    """PyTorch's copy of FlashAttention-2, or on AMD's GPUs AOTriton's kernel."""

    name = "torch"
    version = str(torch.__version__)

    def __init__(self, device: torch.device) -> None:
        # On ROCm, windows, the alignment of a causal mask and the variable-length layout differ between releases.
        self.has_all_masks = torch.version.hip is None
        self.has_variable_lengths = self.has_all_masks and torch.__version__ >= "2.7"  # earlier ones pad the lse
        # Unused without dropout, but backward wants it in the form that this release's forward gave it.
        self.random_state: list[Tensor] = []

    @staticmethod
    def arguments(call: Call, q: Tensor, k: Tensor) -> tuple[tuple[object, ...], dict[str, object]]:
        lengths = call.varlen_arguments() if call.lengths else (None, None, q.shape[1], k.shape[1])
        left, right = call.window_size(unlimited=None)
        return (*lengths, 0.0, call.causal), {"scale": call.scale, "window_size_left": left, "window_size_right": right}

    def forward(self, call: Call, q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        arguments, options = self.arguments(call, q, k)
        out, lse, *self.random_state, _ = torch.ops.aten._flash_attention_forward(q, k, v, *arguments, False, **options)
        return out, lse

    def backward(
        self, call: Call, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor, d_out: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        arguments, options = self.arguments(call, q, k)
        dq, dk, dv = torch.ops.aten._flash_attention_backward(
            d_out, q, k, v, out, lse, *arguments, *self.random_state, **options
        )
        return dq, dk, dv


def uses_cudnn_for_variable_lengths(device: torch.device) -> bool:
    """PyTorch's own judgement. 2.11 has the operators, but keeps them switched off."""
    if torch.__version__ < "2.12":
        return False
    from torch.nn.attention import varlen

    return bool(varlen._should_use_cudnn(device.index))


class Cudnn(Library):
    """The operators have no window, and align a causal mask to the top left."""

    name = "cudnn"
    has_all_masks = False
    plans_each_shape = True

    def __init__(self, device: torch.device) -> None:
        if torch.version.hip is not None or not torch.backends.cudnn.is_available():
            raise RunError(f"cudnn needs a build of PyTorch for CUDA, and {torch.__version__} has no cuDNN; {WAY_OUT}")
        try:
            number = torch.backends.cudnn.version()
        except RuntimeError as error:  # as when a cluster's module puts an older one first
            raise RunError(f"cudnn does not load ({reason_of(error)}); {WAY_OUT}") from error
        self.version = f"{number // 10000}.{number // 100 % 100}.{number % 100}"
        self.has_variable_lengths = uses_cudnn_for_variable_lengths(device)
        self.flash = TorchFlash(device)
        self.random_state: list[Tensor] = []
        self.lse_tail: tuple[int, ...] = ()  # later releases add an axis of 1

    def head_sizes(self, dim_qk: int, dim_v: int) -> tuple[int, int]:
        return aligned(dim_qk), aligned(dim_v)

    def for_shape(self, q_len: int, kv_len: int) -> Library:
        """cuDNN refuses a single key, and PyTorch keeps a single query from it on some GPUs, for wrong results."""
        return self.flash if 1 in (q_len, kv_len) else self

    def forward(self, call: Call, q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        flags = True, 0.0, call.causal, False  # log-sum-exp, dropout, causal, debug mask
        if call.lengths:
            if max(len(each) * each.stride(0) for each in (q, k, v)) >= 2**31:
                raise RunError(f"cudnn addresses packed documents in 32 bits, too few for {len(k):,} keys; {WAY_OUT}")
            out, lse, *rest = torch.ops.aten._cudnn_attention_forward(
                q, k, v, None, *call.varlen_arguments(), *flags, scale=call.scale
            )
        else:
            out, lse, *rest = torch.ops.aten._scaled_dot_product_cudnn_attention(
                *(each.transpose(1, 2) for each in (q, k, v)), None, *flags, scale=call.scale
            )
            self.lse_tail = tuple(lse.shape[3:])
            out, lse = out.transpose(1, 2), lse.reshape(lse.shape[:3])
        self.random_state = rest[4:6]
        return out, lse

    def backward(
        self, call: Call, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor, d_out: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        # cuDNN addresses the two alike, and PyTorch finds a plan by the strides of q, k and v alone.
        if not out.stride() == d_out.stride() == q.stride():
            out, d_out = out.contiguous(), d_out.contiguous()
        tensors = d_out, q, k, v, out
        if call.lengths:
            dq, dk, dv = torch.ops.aten._cudnn_attention_backward(
                *tensors, lse, *self.random_state, None, *call.varlen_arguments(), 0.0, call.causal, scale=call.scale
            )
            return dq, dk, dv
        dq, dk, dv = torch.ops.aten._scaled_dot_product_cudnn_attention_backward(
            *(each.transpose(1, 2) for each in tensors),
            lse.view(*lse.shape, *self.lse_tail),
            *self.random_state,
            *(None, None, None, q.shape[1], k.shape[1]),  # no bias and no variable lengths
            0.0,
            call.causal,
            scale=call.scale,
        )
        return dq.transpose(1, 2), dk.transpose(1, 2), dv.transpose(1, 2)
