"""A job as torchtitan's configuration. What the job does not set keeps torchtitan's default."""

import dataclasses
import itertools
from typing import Any

from torchtitan.components.loss import ChunkedLossWrapper, CrossEntropyLoss
from torchtitan.components.optimizer import default_adamw
from torchtitan.config import CompileConfig, DebugConfig, ParallelismConfig, TrainingConfig
from torchtitan.distributed.activation_checkpoint import FullAC, SelectiveAC
from torchtitan.models import deepseek_v3, llama3, qwen3
from torchtitan.trainer import Trainer

from ...job import Job

FLAVORS = {
    "llama-3.1-8b": (llama3, "8B"),
    "llama-3.1-70b": (llama3, "70B"),
    "llama-3.1-405b": (llama3, "405B"),
    "qwen3-32b": (qwen3, "32B"),
    "qwen3-235b-a22b": (qwen3, "235B-A22B"),
    "deepseek-v2-lite": (deepseek_v3, "16B"),
    "deepseek-v3": (deepseek_v3, "671B"),
}
CHECKPOINTING = {"none": None, "selective": SelectiveAC.Config(), "full": FullAC.Config()}
SOFTWARE_KEYS = {"base", "zero", "shard_group", "recompute", "compile", "chunked_loss"}


def check_supported(job: Job) -> None:
    if unknown := job.software.keys() - SOFTWARE_KEYS:
        raise ValueError(f"the torchtitan driver does not read software.{min(unknown)}")
    if job.software["zero"] not in (0, 2, 3):
        raise ValueError("torchtitan has zero 0, 2 and 3")
    if job.ulysses > 1 or job.expert_tensor > 1 or job.exchange not in (None, "all_gather"):
        raise ValueError("the torchtitan driver takes no ulysses, no expert_tensor and no exchange but all_gather")
    if (job.precision, job.routing) != ("bf16", "balanced"):
        raise ValueError("the torchtitan driver takes only bf16 and balanced routing")


def model_spec(job: Job) -> Any:
    """torchtitan's own flavor, cut to the job's layers, with rotary tables that reach the job's context."""
    family, flavor = FLAVORS[job.model_name]
    spec = family.model_registry(flavor)
    del spec.model.layers[job.model["layers"] :]
    for layer in spec.model.layers:
        layer.attention.rope = dataclasses.replace(layer.attention.rope, max_seq_len=job.context)
    return spec


def chunk_modules(stage_layers: list[int]) -> list[list[str]]:
    cuts = itertools.accumulate(stage_layers, initial=0)
    chunks = [[f"layers.{layer}" for layer in range(first, end)] for first, end in itertools.pairwise(cuts)]
    chunks[0].insert(0, "tok_embeddings")
    chunks[-1] += ["norm", "lm_head"]
    return chunks


def parallelism_config(job: Job) -> ParallelismConfig:
    zero = job.software["zero"]
    # FSDP always shards over the context ranks as well.
    data_shards = 1 if zero == 0 else job.software.get("shard_group", 0) // job.ring or job.data
    return ParallelismConfig(
        data_parallel_replicate_degree=job.data // data_shards,
        data_parallel_shard_degree=data_shards,
        fsdp_reshard_after_forward="default" if zero == 3 else "never",
        tensor_parallel_degree=job.tensor,
        context_parallel_degree=job.ring,
        expert_parallel_degree=job.expert,
        pipeline_parallel_degree=job.pipeline,
        pipeline_parallel_schedule="1F1B" if job.virtual_stages == 1 else "Interleaved1F1B",
        pipeline_parallel_microbatch_size=job.micro_batch,
        module_fqns_per_model_part=chunk_modules(job.stage_layers) if job.stage_layers else None,
    )


def trainer_config(job: Job) -> Trainer.Config:
    check_supported(job)
    spec = model_spec(job)
    loss = CrossEntropyLoss.Config(global_vocab_size=spec.model.vocab_size)
    return Trainer.Config(
        model_spec=spec,
        loss=ChunkedLossWrapper.Config(loss_fn=loss) if job.software["chunked_loss"] else loss,
        optimizer=default_adamw(),
        training=TrainingConfig(
            local_batch_size=job.micro_batch * (job.micro_batches if job.pipeline > 1 else 1),
            global_batch_size=job.batch,
            seq_len=job.context,
            disable_cuda_graphs=True,
        ),
        parallelism=parallelism_config(job),
        activation_checkpoint=CHECKPOINTING[job.software["recompute"]],
        compile=CompileConfig(enable=job.software["compile"]),
        debug=DebugConfig(seed=0),  # else the ranks would exchange one
    )
