"""The places where megatron-core needs what fake tensors lack: values, or a compiler."""

from typing import Any
from unittest import mock

import numpy
import torch
from megatron.core.distributed.fsdp.mcore_fsdp_adapter import FullyShardedDataParallel
from megatron.core.distributed.fsdp.src.megatron_fsdp import param_and_grad_buffer
from megatron.core.fusions import fused_cross_entropy
from megatron.core.pipeline_parallel import schedules
from megatron.core.transformer.moe.token_dispatcher import MoEAlltoAllTokenDispatcher
from torch._C._distributed_c10d import FakeWork
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.distributed.device_mesh import DeviceMesh

from ...tracker import Tracker
from .cuda import nothing

# The gradient buckets use these, which have no fake kernels.
COALESCED_COLLECTIVES = ("allgather_into_tensor_coalesced_", "reduce_scatter_tensor_coalesced_", "allreduce_coalesced_")


def balance_routing() -> None:
    """The dispatcher reads its token counts back from the GPU. Every expert gets the same number."""
    preprocess = MoEAlltoAllTokenDispatcher.preprocess

    def balanced(dispatcher: Any, routing_map: torch.Tensor) -> Any:
        preprocess(dispatcher, routing_map)
        tokens, senders, experts = dispatcher.num_out_tokens, dispatcher.ep_size, dispatcher.num_local_experts
        dispatcher.input_splits = dispatcher.output_splits = [tokens // senders] * senders
        dispatcher.output_splits_tp = numpy.full(dispatcher.tp_size, tokens)
        return numpy.full(experts, tokens * dispatcher.tp_size // experts)

    mock.patch.object(MoEAlltoAllTokenDispatcher, "preprocess", balanced).start()


def copy_softmax_in_backward() -> None:
    """Inductor will not scatter into a view of its input, so the compiled gradient of the loss works on a copy."""
    gradients = fused_cross_entropy.calculate_gradients
    fused_cross_entropy.calculate_gradients = lambda softmax, *rest: gradients(softmax.clone(), *rest)


def keep_host_tensors_apart(tracker: Tracker) -> None:
    """Megatron's FSDP reads the values of its tensors of ranks, and makes whole weights only to read their strides."""

    def on_host(function: Any) -> Any:
        return tracker.paused()(unset_fake_temporarily()(function))

    FullyShardedDataParallel._init_dist_index = on_host(FullyShardedDataParallel._init_dist_index)
    mock.patch.object(DeviceMesh, "mesh", property(on_host(DeviceMesh.mesh.fget))).start()
    param_and_grad_buffer.make_fsdp_dtensor = tracker.paused()(param_and_grad_buffer.make_fsdp_dtensor)
    param_and_grad_buffer.validate_uneven_dtensor = nothing  # it compares the shards of all ranks


def mark_backward_passes(tracker: Tracker) -> None:
    backward_step = schedules.backward_step

    def marked(*args: Any) -> Any:
        tracker.phase = "backward"
        return backward_step(*args)

    mock.patch.object(schedules, "backward_step", marked).start()


def patch_megatron(tracker: Tracker) -> None:
    balance_routing()
    copy_softmax_in_backward()
    keep_host_tensors_apart(tracker)
    mark_backward_passes(tracker)
    for name in COALESCED_COLLECTIVES:
        tracker.stand_ins[getattr(torch.ops.c10d, name).default] = lambda *_: FakeWork().boxed()
    tracker.stand_ins[torch.ops.aten._local_scalar_dense.default] = lambda _: 1.0  # the gradients' norm
