"""FlexAttention without a GPU.

Dynamo, autograd, checkpointing and the partitioner all see the real operator. Only Inductor's last step is replaced:
it makes the buffers of torch/_inductor/kernel/flex/flex_attention.py, and calls a kernel that does nothing.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._higher_order_ops.wrap import inductor_compiled_code
from torch._inductor import ir
from torch._inductor.kernel.flex.common import infer_dense_strides, maybe_realize
from torch._inductor.lowering import empty_strided, lowerings, register_lowering, to_dtype
from torch.nn.attention import flex_attention
from torch.utils._pytree import tree_leaves

from ...tracker import Tracker


@torch.library.custom_op("oracle::attention_kernel", mutates_args=["writes"])
def attention_kernel(reads: list[torch.Tensor], writes: list[torch.Tensor]) -> None:
    """Keeps its tensors alive for as long as the Triton kernel would."""


def call_kernel(reads: list[Any], mask_and_options: Any, writes: list[ir.TensorBox]) -> None:
    mask = [leaf for leaf in tree_leaves(mask_and_options) if isinstance(leaf, ir.TensorBox)]
    ir.FallbackKernel.create(torch.ops.oracle.attention_kernel.default, maybe_realize(reads + mask), writes)


def laid_out_like(tensor: ir.TensorBox, size: Sequence[Any]) -> ir.TensorBox:
    strides = infer_dense_strides(size, tensor.get_stride())
    return empty_strided(size, strides, dtype=tensor.get_dtype(), device=tensor.get_device())


def lower_forward(query: Any, key: Any, value: Any, *mask_and_options: Any) -> tuple[Any, ...]:
    query, key, value = maybe_realize([query, key, value])
    rows = query.get_size()[:-1]
    output = laid_out_like(query, [*rows, value.get_size()[-1]])
    log_sum_exp, max_scores = (empty_strided(rows, None, dtype=torch.float32, device=query.get_device()) for _ in "ab")
    call_kernel([query, key, value], mask_and_options, [output, log_sum_exp, max_scores])
    return output, log_sum_exp, max_scores


def lower_backward(
    query: Any, key: Any, value: Any, output: Any, log_sum_exp: Any, output_gradient: Any, *mask_and_options: Any
) -> tuple[Any, ...]:
    query, key, value, output_gradient = maybe_realize([query, key, value, output_gradient])
    aten = torch.ops.aten
    delta = to_dtype(lowerings[aten.sum](lowerings[aten.mul](output, output_gradient), axis=-1), torch.float32)
    delta = ir.ExternKernel.require_contiguous(delta)
    gradients = [laid_out_like(tensor, tensor.get_size()) for tensor in (query, key, value)]
    call_kernel([query, key, value, log_sum_exp, delta, output_gradient], mask_and_options, gradients)
    return *gradients, ()


def run_tracked(tracker: Tracker, region: Any, inputs: list[Any], name: str | None = None) -> Any:
    """A compiled region reaches a dispatch mode as one operator, which is how selective checkpointing saves it."""
    with tracker:
        return region(inputs)


def lower_flex_attention_as_on_gpu() -> None:
    flex_attention._validate_device = lambda *_: None  # it refuses to train on a CPU
    register_lowering(torch.ops.higher_order.flex_attention, type_promotion_kind=None)(lower_forward)
    register_lowering(torch.ops.higher_order.flex_attention_backward, type_promotion_kind=None)(lower_backward)
    inductor_compiled_code.py_impl(Tracker)(run_tracked)
