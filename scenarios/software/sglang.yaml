# SGLang 1.0.1. Paths are under its python/sglang/srt/.
format_version: 1
description: SGLang 1.0.1
base: serving

features: [tensor, pipeline, expert, expert_tensor, ring, zigzag, striped, all_gather, replicated_kv_heads, zero_0, deepep,
           overlap_dispatch]

refusals:
  # Tensor ranks: layers/linear.py and layers/quantization/.
  uneven_kv_heads:
    when: [uneven_kv_heads]
    because: tensor must divide the KV heads, or be a multiple of them
  uneven_widths:
    when: [uneven_widths]
    because: tensor must divide the width of every FFN
  cut_quantized_blocks:
    when: [cut_quantized_blocks]
    because: a rank's slice of an FFN must hold whole blocks of the quantized checkpoint; use fewer tensor ranks
  reordered:
    when: [reordered]
    because: it numbers its ranks in one order
  partial_nodes:
    when: [partial_nodes]
    because: a server that spans nodes takes as many GPUs in each, so use whole nodes

  # Experts: arg_groups/overrides.py.
  copied_experts:
    when: [copied_experts]
    because: the experts are spread over all the GPUs of a stage, so expert x expert_tensor must be a multiple of
      tensor x ring
  deepep_with_split_experts:
    when: [deepep, expert_tensor]
    because: DeepEP needs whole experts, so expert_tensor must be 1

  # Models whose code lacks something, known by their layers: models/ and batch_overlap/operations_strategy.py.
  mixtral:
    when: [experts]
    any: [data_parallel_attention, deepep]
    unless: [shared_experts, qk_norm, latent_attention, sliding_window, expert_bias]
    because: its code for Mixtral has neither data-parallel attention nor DeepEP
  half_batches_by_attention:
    when: [overlap_dispatch]
    unless: [latent_attention, qk_norm, unequal_head_dims]
    because: &half_batches overlap_dispatch is only for models like DeepSeek-V3, Qwen3's with experts and MiMo-V2
  half_batches_by_family:
    when: [overlap_dispatch]
    any: [shared_experts, whole_qk_norm]
    unless: [latent_attention]
    because: *half_batches
  half_batches_with_recurrence:
    when: [overlap_dispatch, latent_attention]
    any: [mamba, linear_attention]
    because: *half_batches
  ring_by_attention:
    when: [ring, experts]
    unless: [latent_attention, qk_norm]
    because: &ring_models prefill context parallelism is only for MLA, and for models like Qwen3's with experts
  ring_by_family:
    when: [ring]
    any: [shared_experts, whole_qk_norm]
    unless: [latent_attention]
    because: *ring_models

  # Pipelines: arg_groups/validation_hook.py.
  pipelined_speculation:
    when: [pipeline, speculation]
    any: [decode_pool, data_parallel_attention]
    unless: [prefill_pool]
    because: a pipeline speculates neither in a decode pool nor under data-parallel attention

  # Prefill context parallelism: arg_groups/parallel_hook.py, arg_groups/model_overrides/deepseek_v2.py and layers/cp/.
  ring_without_experts:
    when: [ring]
    unless: [experts]
    because: only models with experts have prefill context parallelism
  ring_with_other_layers:
    when: [ring]
    any: [mamba, linear_attention, sliding_window, compressed_attention]
    because: prefill context parallelism with recurrent, windowed or pooled layers is only for a few models, in layouts of
      their own
  ring_on_amd:
    when: [ring, amd]
    because: prefill context parallelism needs NVIDIA's GPUs
  ring_with_sharded_cache:
    when: [ring, sharded_cache]
    because: prefill and decode context parallelism do not run together
  mla_ring_with_tensor:
    when: [ring, latent_attention, tensor]
    unless: [sparse_attention]
    because: a ring over MLA needs a tensor degree of 1
  mla_ring_without_deepep:
    when: [ring, latent_attention]
    unless: [sparse_attention, deepep]
    because: a ring over MLA needs DeepEP
  mla_ring_on_blackwell:
    when: [ring, latent_attention, blackwell]
    unless: [sparse_attention]
    because: a ring over MLA needs FlashAttention-3, which Blackwell lacks
  ring_on_data_ranks:  # layers/layer_boundary/factories.py
    when: [ring, data_parallel_attention, deepep]
    unless: [latent_attention]
    because: without MLA, a ring does not run with both data-parallel attention and DeepEP
  striped_dense_ring:
    when: [striped]
    unless: [sparse_attention]
    because: dense attention needs zigzag tokens
  zigzag_sparse_ring:
    when: [zigzag, sparse_attention]
    because: sparse attention needs striped tokens
  wide_sparse_ring:
    when: [ring, sparse_attention, over_eight_expert_ranks]
    because: with a ring over sparse attention, a stage has at most 8 GPUs

  # Decode context parallelism: layers/attention/.
  sharded_cache_without_mla:
    when: [sharded_cache]
    unless: [latent_attention]
    because: its default kernels have decode context parallelism only for MLA
  sharded_cache_with:
    when: [sharded_cache]
    any: [speculation, sliding_window, compressed_attention]
    because: its default kernels shard a cache with neither speculation, windows nor pooled keys

  # Separate pools: disaggregation/common/conn.py.
  decode_pool_ring:
    when: [decode_pool, ring]
    because: a worker that receives caches cannot have a ring
  decode_pool_stages:
    when: [unequal_pool_stages, pipeline]
    because: the decode pool must have one stage, or as many as the prefill pool
  uneven_pool_tensors:
    when: [uneven_pool_tensors]
    because: one pool's tensor degree must divide the other's
  sharded_receiver:
    when: [sharded_cache, context_parallel_prefill_pool]
    because: a sharded cache cannot be received from a ring

caveats:
  chunks_over_a_sharded_cache:
    when: [sharded_cache, one_pool]
    because: each chunk of a prompt exchanges with the cache's shards too, which is not timed
  experimental_ring:
    when: [ring]
    because: prefill context parallelism is experimental

exchange: all_gather           # of the new tokens' keys, before attention
ring_copies_cache: true
overlap_ring: false
gathers_tokens: true           # unless moe_a2a_backend names a dispatcher

fused_residual: true
fused_experts: true

engine: sglang
memory_fraction: auto          # mem_fraction_static, by arg_groups/memory_hook.py
counted_reserve: 1.5GiB        # an estimate of the CUDA context and NCCL: the fraction is of what they leave
sampler_bytes: 10              # 16-bit and fp32 logits, and probabilities; FlashInfer samples without a sort
batch_policy: prefill_first    # managers/scheduler.py
preemption: least_output
block_tokens: 1
reserved_output: 0.7           # environ.py
schedules_ahead: true
streams_cache: true            # disaggregation/prefill.py
graphs_with_prefill: false     # as in the measured releases; 1.0 has them (model_executor/cuda_graph_config.py)

# Fitted to measured services by `python -m validation.serving --fit`.
launch_time: 80.9us
request_time: 4.39ms
prompt_token_time: 4.11us
response_time: 41.5ms
iteration_time: 0.404ms
sequence_time: 12.1us
routing_correlation: 0.0507
