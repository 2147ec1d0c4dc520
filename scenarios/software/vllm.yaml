# vLLM 0.36.0. Paths are under its vllm/.
format_version: 1
description: vLLM 0.36.0; the default for a service
base: serving

features: [tensor, pipeline, expert, expert_tensor, replicated_kv_heads, zero_0, deepep, overlap_dispatch]

engine: vllm
memory_fraction: 0.92          # config/cache.py
counted_reserve: 1GiB          # an estimate of the graphs, which v1/worker/gpu_worker.py takes from the cache
batch_policy: mixed            # v1/core/sched/scheduler.py
preemption: newest
block_tokens: 64               # config/cache.py
reserved_output: 0
schedules_ahead: true
graphs_with_prefill: true      # piecewise, around attention

# Estimates of the times around a service's iterations.
request_time: 1ms
prompt_token_time: 1.5us
response_time: 10ms
iteration_time: 0.5ms
sequence_time: 10us
