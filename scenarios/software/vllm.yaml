# vLLM 0.36.0. Paths are under its vllm/.
format_version: 1
description: vLLM 0.36.0; the default for a service
base: serving

features: [tensor, pipeline, expert, expert_tensor, ring, zigzag, all_gather, replicated_kv_heads, zero_0, deepep,
           overlap_dispatch]

refusals:
  # Tensor ranks: model_executor/layers/linear.py and quantization/utils/.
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

  # Experts: model_executor/layers/fused_moe/config.py, config/parallel.py and config/vllm.py.
  copied_experts:
    when: [copied_experts]
    because: the experts are spread over all the GPUs of a stage, so expert or expert_tensor must be a multiple of
      tensor x ring
  split_whole_experts:
    when: [expert, expert_tensor]
    because: its GPUs hold either whole experts or a slice of each, so expert or expert_tensor must be 1
  deepep_in_a_tensor_group:
    when: [deepep]
    unless: [data_parallel_attention, ring]
    because: it uses DeepEP only between data ranks or a ring's ranks
  deepep_in_one_pool:
    when: [deepep, one_pool]
    because: a server has DeepEP's kernels either for prompts or for decoding, so it runs as predicted only beside a
      prefill pool
  half_batches:
    when: [overlap_dispatch]
    any: [pipeline, ring, mamba, linear_attention]
    because: overlap_dispatch runs with neither a pipeline, a ring nor recurrent layers

  # Context parallelism: v1/worker/gpu/pcp_manager.py, v1/worker/cp_utils.py and v1/core/kv_cache_coordinator.py.
  ring_without_mla:
    when: [ring]
    unless: [latent_attention]
    because: prefill context parallelism is only for MLA
  ring_with_other_layers:
    when: [ring]
    any: [mamba, linear_attention, sliding_window, compressed_attention]
    because: prefill context parallelism needs MLA in every layer
  ring_with_sharded_cache:
    when: [ring, sharded_cache]
    because: beside a ring, the cache cannot be sharded over the tensor ranks alone
  sharded_windows:
    when: [sharded_cache]
    any: [sliding_window, compressed_attention]
    because: decode context parallelism does not shard a window's cache

  # Separate pools: distributed/kv_transfer/kv_connector/v1/nixl/.
  decode_pool_layout:
    when: [decode_pool]
    any: [pipeline, ring]
    because: a worker that receives caches can have neither a pipeline nor a ring
  uneven_pool_tensors:
    when: [uneven_pool_tensors]
    because: one pool's tensor degree must divide the other's
  sharded_receiver:
    when: [decode_pool, sharded_cache]
    any: [pipelined_prefill_pool, context_parallel_prefill_pool, mamba, linear_attention]
    because: a sharded cache cannot be received from a pipeline or a ring, nor beside recurrent layers
  pipelined_hybrid_sender:
    when: [prefill_pool, pipeline, latent_attention]
    any: [mamba, linear_attention, sliding_window, compressed_attention]
    because: a pipeline cannot send a cache that has MLA beside other kinds of layer

caveats:
  chunks_over_a_sharded_cache:
    when: [sharded_cache, one_pool]
    because: each chunk of a prompt exchanges with the cache's shards too, which is not timed

exchange: all_gather           # of the new tokens' keys, before attention
ring_copies_cache: true
overlap_ring: false
gathers_tokens: true           # allgather_reducescatter

fused_residual: true
fused_experts: true

engine: vllm
memory_fraction: 0.92          # config/cache.py
counted_reserve: 1GiB          # an estimate of the graphs, which v1/worker/gpu_worker.py takes from the cache
batch_policy: mixed            # v1/core/sched/scheduler.py
preemption: newest
block_tokens: 64               # config/cache.py
reserved_output: 0
schedules_ahead: true
streams_cache: false           # the decode worker reads it through NIXL, once the prefill has ended
largest_graph_tokens: 512      # as in the measured releases; on Blackwell, 0.36 goes up to 8,192 (auto)
graphs_with_prefill: true      # piecewise, around attention

# Fitted to measured services by `python -m validation.serving --fit`.
launch_time: 27.2us
request_time: 4.39ms
prompt_token_time: 4.11us
response_time: 7.04ms
iteration_time: 0.404ms
sequence_time: 12.1us
routing_correlation: 0.0507
