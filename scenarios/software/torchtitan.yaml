# Read from torchtitan 0.3.0 and PyTorch 2.16.0, with compile.enable on.
# launch/torchtitan.yaml says how its settings are spelt.
format_version: 1
description: torchtitan with FSDP2 and torch.compile; gathers K and V for context parallelism

# zero_0 is data_parallel_replicate_degree, and zero_2 stands for fsdp_reshard_after_forward=never. Its selective
# checkpointing is per_operator_recompute. Left out: Ulysses; pass_kv,
# which only earlier releases offer; replicated KV heads, since decoder.py needs the tensor degree to divide them;
# overlapped dispatch, which only an experiment has; recomputing some layers or modules.
features: [tensor, pipeline, virtual_stages, expert, expert_tensor, ring, contiguous, zigzag, all_gather, zero_0,
           zero_2, zero_3, pipeline_with_zero_2_or_3, selective_recompute, full_recompute, chunked_loss, offload,
           zero_bubble, dualpipe_v, deepep, hybridep, cuda_graphs]

refusals:
  # parallel_dims.py and moe_sharding.py.
  placement:
    when: [reordered]
    because: its mesh has one order, so layout.order must be the default
  unsharded_context_ranks:
    when: [unsharded_context_ranks]
    because: FSDP always shards over the context ranks, so they need ZeRO 2 or 3 and must divide shard_group
  experts_across_shard_groups:
    when: [expert, experts_across_shard_groups]
    because: the expert degree must divide the ranks that FSDP shards over, times tensor
  split_and_spread_experts:
    when: [expert, expert_tensor]
    because: experts are spread or split, not both
  experts_on_tensor_ranks:
    when: [experts]
    unless: [expert, experts_split_as_tensor]
    because: without expert parallelism, expert_tensor must equal tensor

  # decoder.py, context_parallel/api.py and PyTorch's Schedule1F1B.
  tied_pipeline:
    when: [pipeline, tied_embeddings]
    because: a pipeline cannot have tied embeddings
  few_micro_batches:
    when: [few_micro_batches]
    because: a pipeline needs at least as many micro-batches as stages
  recurrent_context:
    when: [context_parallel]
    any: [mamba, linear_attention]
    because: context parallelism covers only attention, not Mamba layers or linear attention
  multi_token_prediction:  # deepseek_v3/mtp.py
    when: [multi_token_prediction]
    any: [pipeline, context_parallel, chunked_loss]
    because: multi-token prediction takes no pipeline, context parallelism or chunked loss

  # PyTorch's schedules.py, and the tests of experiments/graph_trainer.
  compiled_split_backward:
    when: [compile]
    any: [zero_bubble, dualpipe_v]
    because: a compiled layer's backward pass cannot be split, so zero_bubble and dualpipe_v need compile off
  selective_split_backward:
    when: [selective_recompute]
    any: [zero_bubble, dualpipe_v]
    because: selective recomputation allows one backward pass, which zero_bubble and dualpipe_v split in two
  zero_bubble_with_one_chunk:
    when: [zero_bubble]
    unless: [virtual_stages]
    because: zero_bubble needs virtual stages
  short_dualpipe:
    when: [dualpipe_v, fewer_micro_batches_than_chunks]
    because: dualpipe_v needs at least twice as many micro-batches as stages

  # The READMEs of DeepEP 2 and HybridEP, and components/quantization/utils.py.
  dispatcher_without_nvswitch:
    any: [deepep, hybridep]
    unless: [nvswitch]
    because: DeepEP and HybridEP need NVIDIA's GPUs on an NVSwitch
  dispatcher_on_striped_nics:
    when: [experts_across_domains, several_nics_per_gpu]
    any: [deepep, hybridep]
    because: between nodes, DeepEP and HybridEP drive one InfiniBand or RoCE NIC from each GPU, and not EFA's several
  dispatcher_without_expert_ranks:  # token_dispatcher.py
    any: [deepep, hybridep]
    unless: [expert]
    because: its DeepEP and HybridEP need expert parallelism
  dispatcher_before_hopper:
    any: [deepep, hybridep]
    unless: [hopper]
    because: its DeepEP and HybridEP need Hopper or later
  narrow_deepep:
    when: [deepep]
    any: [fp8, mxfp8]
    because: experts in 8 bits need padded groups of tokens, which its DeepEP does not make

  # trainer.py.
  graphs:
    when: [cuda_graphs]
    any: [pipeline, expert, padded_batches]
    because: CUDA graphs take no pipeline, no batches of varying lengths, and no expert ranks unless tokens are dropped

  # components/quantization, and kimi_k2_7/config_registry.py.
  fp4_experts:
    when: [fp4, experts]
    because: its NVFP4 converter leaves the routed experts in 16 bits
  adapted_fp4:
    when: [fp4, lora]
    because: an NVFP4 layer with an adapter fails as it is parallelized
  block_scales_on_amd:
    when: [amd]
    any: [mxfp8, fp4]
    because: its MXFP8 and NVFP4 converters need an NVIDIA GPU
  fp8_attention:
    when: [fp8_attention]
    because: it has no fp8 attention
  split_muon:
    when: [muon]
    any: [tensor, pipeline]
    because: its Muon takes no tensor or pipeline ranks

  # configs.py, compile.py and fsdp.py.
  overlap_without_compile:
    when: [overlap_tensor]
    unless: [compile]
    because: overlap_tensor needs compile
  overlap_across_domains:
    when: [overlap_tensor, tensor_across_domains]
    because: overlap_tensor needs each tensor group inside one NVLink domain
  offloaded_activations:
    when: [offload_checkpoints]
    because: it does not offload checkpoints
  offloaded_optimizer_alone:
    when: [offload_optimizer]
    unless: [offload_parameters]
    because: FSDP offloads the optimizer and the parameters only together
  offloaded_parameters_alone:
    when: [offload_parameters]
    unless: [offload_optimizer]
    because: FSDP offloads the optimizer and the parameters only together

caveats:
  graph_memory:
    when: [cuda_graphs]
    because: the allocator cannot empty its cache while it captures a CUDA graph, so the job may need all the memory that
      it reserves
  fp32_positions:
    when: [beyond_fp32_positions]
    because: rotary positions are fp32, so beyond 16,777,216 tokens neighbours share one; change the model's code first
  flex_attention:  # config_utils.py refuses SDPA, and context_parallel/api.py refuses varlen
    because: attention is FlexAttention by default, and always in a ring. No timings of it are at hand, so it is timed
      as software.attention_kernel, and the real step may be much slower
  split_backward:  # tests/integration_tests/features.py
    any: [zero_bubble, dualpipe_v]
    because: the tests of the schedules that split the backward pass are turned off, since older PyTorch fails there on
      FlexAttention's mask
  recomputed_split_backward:
    when: [full_recompute]
    any: [zero_bubble, dualpipe_v]
    because: a split backward pass runs a layer's checkpoint again for each of its weights, which is counted;
      1f1b recomputes once
  dispatcher:
    any: [deepep, hybridep]
    because: this dispatcher needs the package deep_ep, from its branch hybrid-ep for HybridEP; without it, set
      software.dispatcher=all_to_all
  missing_layers:
    any: [channel_decay, sparse_attention, compressed_attention, chunked_attention, shared_kv, latent_experts,
          wide_residual, per_layer_inputs]
    because: no model has KDA, sparse, compressed or chunked attention, shared KV, latent experts, mixed residuals or
      per-layer inputs; they are predicted as if it had the layers of NeMo Automodel

attention_kernel: cudnn        # stands in for FlexAttention
zero: 3                        # data_parallel_shard_degree takes the ranks that are left
recompute: none
compile: true                  # each block, and the loss
chunked_loss: true             # its Llama recipes use ChunkedLossWrapper

exchange: all_gather           # decoder_sharding.py gathers K and V on entering attention
gathered_kv_heads: 0           # every head at once
splits_documents: false        # the headtail balancer cuts the whole packed sequence
ring_gradients: trailing       # under pass_kv: PyTorch's _templated_ring_attention_backward
ring_sends: concatenated       # there too: one all-to-all of K and V joined
ring_priority: false           # NCCL's streams have the usual priority
fp32_ring_gradients: true      # there too, by convert_to_f32
fused_merge: false             # there too: _SDPAMerger is a chain of plain operators

overlap_tensor: false          # enable_async_tensor_parallel is off by default
overlap_data: true             # FSDP2 prefetches weights and reduces on its own streams
overlap_pipeline: true         # stages send and receive without blocking

modules: torchtitan
sharding: fsdp2
sequence_parallel: true        # enable_sequence_parallel
fused_elementwise: false
fused_optimizer: true          # implementation: fused
gradient_bits: 32              # mixed_precision_reduce: float32
reshard_after_forward: true    # the default without a pipeline
pipeline_keeps_weights: true   # with one it never reshards, and reduces after the last micro-batch
gathers_from_master: true      # FSDP2 keeps fp32 shards, and param_dtype applies to the gathered copy
regathers_inputs: false        # autograd saves the gathered input, and DTensor's collectives block
fp8_gathers: false             # its fp8 recipes scale by row, and gather 16-bit weights
fused_accumulation: false      # autograd adds each gradient in a kernel of its own
recomputes_last_product: false # the compiler drops what backward does not need

# Fitted to published runs by scripts/fit-published.py.
tensor_overlap_cost: 0.7       # async tensor parallelism: products in pieces, and copies
step_stall: 30ms               # loading data, reading back the loss and the gradients' norm
host_update_bandwidth: 25GB/s  # Adam on the CPUs, with its casts and copies

# Estimates of the host and the runtime.
launch_time: 15us              # a PyTorch operator called from Python
gather_host_time: 0.5ms        # FSDP's hooks on a layer
ring_step_host_time: 200us     # posting a batch of sends and receives, and slicing its tensors
routing_stall: 0.3ms           # reading back the experts' token counts before the dispatch
runtime_reserve: 3GiB          # CUDA context, NCCL buffers, cuBLAS and cuDNN workspaces

# Fitted to the least memory that the oracle's replays run in (docs/validation.md).
fragmentation: 0.13
largest_tensor_fragmentation: 0.2
headroom: 0.1
