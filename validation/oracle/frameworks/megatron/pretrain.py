"""What Megatron-LM's pretrain_gpt.py and training.py do around megatron-core, whose wheel has neither."""

import contextlib
from typing import Any

import torch
from megatron.core import parallel_state, tensor_parallel
from megatron.core.distributed import DistributedDataParallel, finalize_model_grads
from megatron.core.distributed.fsdp.mcore_fsdp_adapter import FullyShardedDataParallel
from megatron.core.models.gpt import GPTModel
from megatron.core.models.gpt.gpt_layer_specs import get_gpt_decoder_block_spec
from megatron.core.optimizer import get_megatron_optimizer
from megatron.core.pipeline_parallel import get_forward_backward_func
from megatron.core.transformer.module import Float16Module
from megatron.core.utils import get_attr_wrapped_model, get_batch_on_this_cp_rank

from ...fake_gpu import fake_tensors
from ...job import Job
from ...tracker import Tracker
from . import configs
from .patches import patch_megatron

STEPS = 2  # the first makes Adam's moments, the rotary table and the dummy gradients


def build_models(job: Job, config: Any) -> list[Any]:
    """This rank's share of the model: a chunk for each virtual stage."""
    models = []
    for vp_stage in range(job.virtual_stages) if job.virtual_stages > 1 else [None]:
        model = GPTModel(
            config,
            get_gpt_decoder_block_spec(config, use_transformer_engine=True, vp_stage=vp_stage),
            vocab_size=configs.padded_vocabulary(job),
            max_sequence_length=job.context,
            pre_process=parallel_state.is_pipeline_first_stage(ignore_virtual=False, vp_stage=vp_stage),
            post_process=parallel_state.is_pipeline_last_stage(ignore_virtual=False, vp_stage=vp_stage),
            position_embedding_type="rope",
            vp_stage=vp_stage,
        )
        for weight in model.parameters():
            tensor_parallel.set_defaults_if_not_set_tensor_model_parallel_attributes(weight)
        models.append(Float16Module(config, model))
    return models


def build_chunks(job: Job, config: Any, tracker: Tracker) -> list[Any]:
    """The models in their data-parallel wrappers, which move the weights into buffers of their own."""
    sharding = configs.data_parallel_config(job)
    # FSDP empties the allocator's cache once it has its shards, so the first copy of the weights leaves no trace.
    with tracker.paused() if sharding.use_megatron_fsdp else contextlib.nullcontext():
        models = build_models(job, config)
    wrap = FullyShardedDataParallel if sharding.use_megatron_fsdp else DistributedDataParallel
    with torch.cuda.stream(torch.cuda.Stream()):
        chunks = [wrap(config, sharding, model, disable_bucketing=i > 0) for i, model in enumerate(models)]

    def of_chunks(method: str) -> Any:
        return [getattr(chunk, method) for chunk in chunks] if len(chunks) > 1 else getattr(chunks[0], method)

    config.no_sync_func = of_chunks("no_sync")
    config.grad_sync_func = of_chunks("start_grad_sync")
    config.param_sync_func = of_chunks("start_param_sync") if sharding.align_param_gather else None
    config.finalize_model_grads_func = finalize_model_grads
    return chunks


def load_batch(job: Job) -> dict[str, torch.Tensor]:
    """Whole sequences reach the GPU, which then picks its own tokens."""
    dtypes = {"tokens": torch.long, "labels": torch.long, "loss_mask": torch.float32, "position_ids": torch.long}
    whole = {name: torch.empty(job.micro_batch, job.context, dtype=dtype) for name, dtype in dtypes.items()}
    return dict(get_batch_on_this_cp_rank(whole))


def run_batch(job: Job, chunks: list[Any], tracker: Tracker) -> None:
    def forward_step(_data: None, chunk: Any) -> tuple[torch.Tensor, Any]:
        tracker.phase = "forward"
        if not any(get_attr_wrapped_model(chunk, end) for end in ("pre_process", "post_process")):
            return chunk(None, None, None), None
        batch = load_batch(job)
        mask = batch["loss_mask"]

        def loss_of(losses: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, dict[str, Any]]:
            return torch.sum(losses.view(-1).float() * mask.view(-1)), mask.sum().to(torch.int), {}

        return chunk(batch["tokens"], batch["position_ids"], None, labels=batch["labels"]), loss_of

    get_forward_backward_func()(
        forward_step_func=forward_step,
        data_iterator=[None] * len(chunks),
        model=chunks,
        num_microbatches=job.micro_batches,
        seq_length=job.context,
        micro_batch_size=job.micro_batch,
    )


def label_state(chunks: list[Any], optimizer: Any, tracker: Tracker) -> None:
    for part in getattr(optimizer, "chained_optimizers", [optimizer]):
        tracker.label(list(part.optimizer.state.values()), "optimizer")
        tracker.label(part.get_parameters(), "master weights")
    if isinstance(chunks[0], DistributedDataParallel):
        weights = [weight for chunk in chunks for weight in chunk.parameters()]
        tracker.label(weights, "weights")
        tracker.label([weight.main_grad for weight in weights], "gradients")
    else:
        for group in chunks[0].param_and_grad_buffer.parameter_groups:
            tracker.label(group.model_weight_buffer.data, "weights")
            tracker.label(group.main_grad_buffer.data, "gradients")


def pretrain(job: Job, tracker: Tracker) -> None:
    config = configs.transformer_config(job)
    parallel_state.initialize_model_parallel(
        tensor_model_parallel_size=job.tensor,
        pipeline_model_parallel_size=job.pipeline,
        virtual_pipeline_model_parallel_size=config.virtual_pipeline_model_parallel_size,
        context_parallel_size=job.context_ranks,
        hierarchical_context_parallel_sizes=config.hierarchical_context_parallel_sizes,
        expert_model_parallel_size=job.expert,
        expert_tensor_parallel_size=config.expert_tensor_parallel_size,
        create_gloo_process_groups=False,
    )
    tensor_parallel.model_parallel_cuda_manual_seed(0)
    patch_megatron(tracker)
    with fake_tensors(), tracker.tracking():
        chunks = build_chunks(job, config, tracker)
        optimizer = get_megatron_optimizer(configs.optimizer_config(job), chunks, use_gloo_process_groups=False)
        config.grad_scale_func = optimizer.scale_loss
        for chunk in chunks:
            tracker.origins.name_modules(get_attr_wrapped_model(chunk, "decoder", return_model_obj=True))
        for _ in range(STEPS):
            tracker.start_step()
            for chunk in chunks:
                chunk.zero_grad_buffer()
            optimizer.zero_grad()
            run_batch(job, chunks, tracker)
            tracker.phase = "update"
            optimizer.step()
            tracker.end_step()
        label_state(chunks, optimizer, tracker)
