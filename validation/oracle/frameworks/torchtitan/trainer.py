"""Builds torchtitan's Trainer on fake tensors. The changes last as long as the process."""

import functools
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
from torch._subclasses.fake_tensor import FakeTensorMode, unset_fake_temporarily
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.pipelining import PipelineStage
from torchtitan.components import metrics
from torchtitan.distributed import parallel_dims, pipeline_parallel
from torchtitan.models.common.decoder import Decoder
from torchtitan.models.common.moe import TokenChoiceTopKRouter
from torchtitan.tools import utils
from torchtitan.trainer import Trainer

from ...fake_gpu import materialize


def use_cpu() -> None:
    utils.get_local_device = lambda: torch.device("cpu")
    utils.device_type = parallel_dims.device_type = "cpu"
    utils.device_module = torch.cpu
    utils.get_peak_flops = lambda _: 1.0
    monitor = mock.Mock()
    monitor.get_peak_stats.return_value = metrics.DeviceMemStats(0, 0, 0, 0, 0, 0)
    metrics.build_device_memory_monitor = lambda: monitor


def fp32_gate(gate: torch.nn.Linear, rows: torch.Tensor) -> torch.Tensor:
    """The router asks for autocast to fp32, which only CUDA grants."""
    return F.linear(rows.float(), gate.weight.float())


def stage_with_known_shapes(
    config: Trainer.Config, model: Any, index: int, stages: int, *args: Any, **kwargs: Any
) -> PipelineStage:
    """A real stage learns its shapes from its neighbours in the first step. A fake process group cannot tell it."""
    parallelism = config.parallelism
    sequences = parallelism.pipeline_parallel_microbatch_size
    tokens = config.training.seq_len // parallelism.context_parallel_degree
    shape = sequences, tokens // parallelism.tensor_parallel_degree, config.model_spec.model.dim
    hidden = torch.empty(shape, dtype=torch.bfloat16, device="meta", requires_grad=True)
    received = torch.empty(sequences, tokens, dtype=torch.int64, device="meta") if index == 0 else hidden
    # The last stage sends nothing, so the shape of its output is not read.
    return PipelineStage(model, index, stages, *args, input_args=received, output_args=hidden, **kwargs)


def build_trainer(config: Trainer.Config, fake_mode: FakeTensorMode) -> Trainer:
    parallelize = config.model_spec.parallelize_fn

    def parallelize_fake(model: Decoder, **kwargs: Any) -> Decoder:
        for module in model.modules():
            if isinstance(module, TokenChoiceTopKRouter):
                module.gate.forward = functools.partial(fp32_gate, module.gate)
        with fake_mode:
            materialize(model)
            return parallelize(model, **kwargs)

    use_cpu()
    # FSDP joins the data and context ranks into one mesh, which reads the values of their ranks.
    DeviceMesh._flatten = unset_fake_temporarily()(DeviceMesh._flatten)
    config.model_spec.parallelize_fn = parallelize_fake
    # to_empty cannot swap fake tensors in, so they come before the sharding. They have no values to initialise.
    Decoder.to_empty = Decoder.init_weights = lambda *_, **__: None
    pipeline_parallel.PipelineStage = functools.partial(stage_with_known_shapes, config)
    # These read files, and hold nothing on the GPU.
    config.tokenizer = config.dataloader = mock.Mock()
    config.model_spec.state_dict_adapter = None
    return Trainer(config)
