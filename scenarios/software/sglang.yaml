# SGLang 1.0.1. Paths are under its python/sglang/srt/.
format_version: 1
description: SGLang 1.0.1
base: serving

features: [tensor, pipeline, expert, expert_tensor, replicated_kv_heads, zero_0, deepep, overlap_dispatch]

engine: sglang
memory_fraction: auto          # mem_fraction_static, by arg_groups/memory_hook.py
counted_reserve: 1.5GiB        # an estimate of the CUDA context and NCCL: the fraction is of what they leave
sampler_bytes: 10              # 16-bit and fp32 logits, and probabilities; FlashInfer samples without a sort
batch_policy: prefill_first    # managers/scheduler.py
preemption: least_output
block_tokens: 1
reserved_output: 0.7           # environ.py
schedules_ahead: true
graphs_with_prefill: true      # model_executor/cuda_graph_config.py

# Estimates of the times around a service's iterations.
request_time: 1ms
prompt_token_time: 1.5us
response_time: 10ms
iteration_time: 0.5ms
sequence_time: 10us
