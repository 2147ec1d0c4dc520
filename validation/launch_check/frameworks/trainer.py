"""Runs a printed Transformers or TRL script, on a narrow two-layer model of the job's architecture."""

import contextlib
import os
import tempfile
from typing import Any
from unittest import mock

import peft  # noqa: F401  (imported once, before the jobs' processes fork)
import torch
from accelerate import DistributedType, PartialState
from datasets import Dataset
from tokenizers import Tokenizer, models
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerFast, training_args
from trl import SFTTrainer

from ..job import Facts, Job

MODEL_TYPES = {
    "llama-3.1-8b": "llama",
    "llama-3.1-70b": "llama",
    "qwen3-32b": "qwen3",
    "mixtral-8x7b": "mixtral",
    "deepseek-v2-lite": "deepseek_v2",
    "mistral-7b-v0.1": "mistral",
    "gemma-2-9b": "gemma2",
    "gpt-oss-20b": "gpt_oss",
}


def save_model(job: Job, folder: str) -> None:
    """With the real counts of heads and experts, which the degrees must divide."""
    model = job.model
    sizes = {
        "num_hidden_layers": 2,
        "vocab_size": 128,
        "hidden_size": 128,
        "head_dim": 8,
        "intermediate_size": 64,
        "num_attention_heads": model["heads"],
        "num_key_value_heads": model.get("kv_heads", model["heads"]),
        "sliding_window": model.get("window"),
        "tie_word_embeddings": model.get("tied_embeddings", False),
    }
    if "latent" in model:
        sizes |= {"n_routed_experts": model["experts"], "moe_intermediate_size": 64, "first_k_dense_replace": 1}
        sizes |= {
            "q_lora_rank": None,
            "kv_lora_rank": 64,
            "qk_nope_head_dim": 8,
            "qk_rope_head_dim": 8,
            "v_head_dim": 8,
        }
    elif "experts" in model:
        sizes["num_local_experts"] = model["experts"]
    if "experts" in model:
        sizes["num_experts_per_tok"] = model["top_k"]
    narrow = AutoModelForCausalLM.from_config(AutoConfig.for_model(MODEL_TYPES[job.model_name], **sizes))
    if job.model_name == "gpt-oss-20b":  # as its checkpoint says, which the script must undo
        narrow.config.quantization_config = {"quant_method": "mxfp4"}
    narrow.save_pretrained(folder)
    words = Tokenizer(models.WordLevel({"<end>": 0}, unk_token="<end>"))
    PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>").save_pretrained(folder)


def pretend_gpus() -> None:
    """accelerate then takes its path for GPUs, on CPU tensors, and Transformers does not load attention's kernels."""
    os.environ["ACCELERATE_TORCH_DEVICE"] = "cpu"
    mock.patch.object(
        PartialState,
        "_prepare_backend",
        lambda _, cpu, sagemaker, backend: (backend or "nccl", DistributedType.MULTI_GPU),
    ).start()
    mock.patch.object(training_args, "is_torch_bf16_gpu_available", return_value=True).start()
    mock.patch.object(torch.Tensor, "pin_memory", lambda tensor: tensor).start()
    check = PreTrainedModel._check_and_adjust_attn_implementation

    def check_unless_flash(model: Any, name: str | None, *args: Any, **kwargs: Any) -> str:
        return name if name and "flash" in name else check(model, name, *args, **kwargs)

    mock.patch.object(PreTrainedModel, "_check_and_adjust_attn_implementation", check_unless_flash).start()


def make_trainer(job: Job) -> Any:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        save_model(job, folder)
        pretend_gpus()
        rows = [list(range(1, 9))] * 4
        script = {"model_name": folder, "dataset": Dataset.from_dict({"input_ids": rows, "labels": rows})}
        exec("\n".join(job.settings), script)
    return script["trainer"]


def understood(trainer: Any) -> Facts:
    """What FSDP2 and DeepSpeed have in common."""
    args, is_trl = trainer.args, isinstance(trainer, SFTTrainer)
    adapters = getattr(trainer.model, "peft_config", {})
    return {
        "batch": trainer.get_total_train_batch_size(args),
        "micro_batch": args.per_device_train_batch_size,
        **({"context": args.max_length, "packed": args.packing} if is_trl else {}),
        "precision": args.mixed_precision,
        "recompute": "full" if args.activation_checkpointing else "none",
        "chunked_loss": is_trl,
        "compile": args.torch_compile,
        "fused_elementwise": args.use_liger_kernel,
        "lora_rank": adapters["default"].r if adapters else 0,
        "weight_bits": 4 if getattr(trainer.model, "is_loaded_in_4bit", False) else "auto",
        "timeout_s": args.ddp_timeout,
    }
