# An inference engine in the manner of vLLM, with the pass-KV and pass-Q rings of arXiv 2411.01783.
format_version: 1
description: an inference engine; the default for prefill and decode

features: [tensor, pipeline, expert, expert_tensor, ring, contiguous, zigzag, pass_kv, pass_q,
           replicated_kv_heads, zero_0, deepep, overlap_dispatch]

refusals:  # DeepEP 1's buffer and README
  dispatcher_without_nvswitch:
    when: [deepep]
    unless: [nvswitch]
    because: DeepEP needs NVIDIA's GPUs on an NVSwitch
  dispatcher_without_expert_ranks:
    when: [deepep]
    unless: [expert]
    because: DeepEP needs expert parallelism
  half_batches_without_deepep:  # vLLM's --enable-dbo
    when: [overlap_dispatch]
    unless: [deepep]
    because: overlap_dispatch needs DeepEP
  dispatcher_on_striped_nics:
    when: [deepep, experts_across_domains, several_nics_per_gpu]
    because: between nodes, DeepEP drives one InfiniBand or RoCE NIC from each GPU, and not EFA's several
  deepep_between_older_nodes:
    when: [deepep, experts_across_domains]
    unless: [hopper]
    because: before Hopper, DeepEP works only inside a node
  deepep_groups:
    when: [deepep, no_deepep_kernel]
    because: in prefill, DeepEP needs expert x expert_tensor to be 2, 4 or 8 in one node, or 2, 3, 4, 6, 8, 12, 16, 18 or
      20 nodes of 8 GPUs

attention_kernel: fa3
attention_precision: auto      # over an fp8 cache, vLLM rounds the queries to fp8 too
zero: 0                        # each replica holds its weights
recompute: none

exchange: pass_kv
keeps_ring_blocks: false
overlap_ring: true             # the next hop runs beside each step's kernel
overlap_tensor: false          # each all-reduce follows its product

sequence_parallel: false       # tensor ranks all-reduce whole activations
fused_elementwise: true
fused_merge: true
cuda_graphs: true              # decode replays a graph of the whole model
custom_all_reduce: true        # vLLM, SGLang and TensorRT-LLM each have one

weight_bits: auto              # as the checkpoint stores them
kv_cache: auto                 # the type that the checkpoint declares, or else bf16
token_budget: auto             # vLLM's max_num_batched_tokens, which depends on the GPU
max_sequences: auto            # and its max_num_seqs
memory_fraction: 0.9           # vLLM's gpu_memory_utilization
shard_kv_cache: false          # vLLM's decode_context_parallel_size is 1 unless asked for

batch_policy: mixed            # prompts take what decoding leaves of the token budget
preemption: newest
block_tokens: 16

# Fitted to published runs by scripts/fit-published.py.
ring_step_stall: 0.3ms         # a prefill's ring step is prepared on the host, outside any graph

# Estimates of the host and the runtime.
launch_time: 15us              # a PyTorch operator called from Python, in prefill
ring_step_host_time: 10us
runtime_reserve: 3GiB          # CUDA context, NCCL buffers, graphs and workspaces; outside memory_fraction where there is room
fragmentation: 0.05

# Estimates of the times around a service's iterations.
request_time: 1ms
prompt_token_time: 1.5us
response_time: 10ms
iteration_time: 0.5ms
sequence_time: 10us
