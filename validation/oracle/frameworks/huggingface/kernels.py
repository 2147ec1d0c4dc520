"""Runs the Python around the GPU kernels of Liger, TRL and bitsandbytes, without the kernels."""

from typing import Any

import bitsandbytes as bnb
import torch
import torch.nn.functional as F
import transformers
import triton
from torch._subclasses.fake_tensor import unset_fake_temporarily

from ...tracker import Tracker

aten = torch.ops.aten


def skip_triton_launches() -> None:
    """A Triton kernel allocates nothing: it writes into tensors that its caller made."""
    triton.runtime.JITFunction.run = triton.runtime.Autotuner.run = lambda *_, **__: None


def skip_dense_masks() -> None:
    """Transformers reads the positions to see that a sequence is one document, and fake ones cannot tell it.

    Windows lose their mask too, as they do under FlashAttention.
    """
    transformers.AttentionMaskInterface.register("sdpa", lambda **_: None)


def use_liger(model_type: str, tracker: Tracker) -> None:
    """Patches the model's classes: norms, rotation, gate and cross-entropy."""
    from liger_kernel.transformers.monkey_patch import MODEL_TYPE_TO_APPLY_LIGER_FN  # slow to import

    MODEL_TYPE_TO_APPLY_LIGER_FN[model_type](cross_entropy=True, fused_linear_cross_entropy=False)
    # Its loss reads back a count of labels and checks of their range. Any true value takes the usual path.
    tracker.stand_ins[aten._local_scalar_dense.default] = lambda scalar: scalar.dtype == torch.bool or 2
    tracker.stand_ins[aten.equal.default] = lambda *_: True


def use_trl_loss(model: torch.nn.Module, tracker: Tracker) -> None:
    """Adds the output layer of TRL's SFTTrainer, which makes logits one tile at a time."""
    from trl.kernels import chunked_logprob  # slow to import
    from trl.trainer import utils

    utils._use_triton = chunked_logprob._use_triton = lambda _: True
    chunked_logprob._MM_OUT_DTYPE_DEVICES = ("cpu",)
    tracker.stand_ins[aten.index.Tensor] = index_with_full_mask
    utils.add_fused_lm_head(model, outputs=("log_probs", "entropy", "is_top1"))


def index_with_full_mask(source: torch.Tensor, indices: list[Any]) -> torch.Tensor:
    """TRL selects the tokens that have a label. Here all do."""
    mask = indices[0]
    if mask is None or mask.dtype != torch.bool:
        return aten.index.Tensor(source, indices)
    return source.new_empty(mask.numel(), *source.shape[mask.dim() :])


def quantize(model: torch.nn.Module, tracker: Tracker) -> list[torch.Tensor]:
    """Packs the weights of the 4-bit layers, and returns their scales, which FSDP does not shard."""
    bnb.functional.create_dynamic_map = unset_fake_temporarily()(bnb.functional.create_dynamic_map)  # reads values
    layers = [module for module in model.modules() if isinstance(module, bnb.nn.Linear4bit)]
    for layer in layers:
        packed, layer.quant_state = bnb.functional.quantize_4bit(
            torch.empty(layer.out_features, layer.in_features, dtype=torch.bfloat16),
            quant_type="nf4",
            compress_statistics=True,
            quant_storage=torch.bfloat16,  # FSDP shards only floating types
        )
        layer.weight = torch.nn.Parameter(packed, requires_grad=False)

    def attach_scales(layer: Any) -> None:  # the real function makes a Params4bit, which cannot wrap a fake tensor
        layer.weight.quant_state = layer.quant_state

    def unpack_and_multiply(rows: torch.Tensor, _: torch.Tensor, shape: Any, *__: Any, **___: Any) -> torch.Tensor:
        with tracker:  # CUDA's operator unpacks the whole weight when there are many rows
            return F.linear(rows, rows.new_empty(shape))

    bnb.nn.modules.fix_4bit_weight_quant_state_from_module = attach_scales
    tracker.stand_ins[torch.ops.bitsandbytes.gemm_4bit.default] = unpack_and_multiply
    return [scales for layer in layers for scales in (layer.quant_state.absmax, layer.quant_state.state2.absmax)]
