# Read from Megatron-LM and megatron-core 0.16.1, and from Transformer Engine 2.12.
# What 0.16.1 lacks is predicted as its later releases or NeMo Automodel run it, and a caveat says which.
# launch/megatron.yaml says how its settings are spelt.
format_version: 1
description: Megatron-LM with Transformer Engine; the default for training

# ZeRO 2 and 3 are its FSDP modes, whose meshes span all the GPUs and so exclude a pipeline (mcore_fsdp_adapter.py).
# Left out: a blockwise FFN, since mlp_chunks_for_training recomputes nothing; a chunked loss, since its fused loss
# starts from whole logits; zero-bubble schedules, which it lacks.
features: [tensor, pipeline, virtual_stages, expert, expert_tensor, ring, ulysses, zigzag, pass_kv, all_gather,
           replicated_kv_heads, zero_0, zero_1, zero_2, zero_3, selective_recompute, full_recompute, offload,
           deepep, hybridep, overlap_dispatch, cuda_graphs, recompute_layers, recompute_modules, context_by_sample]

refusals:
  # Transformer Engine's context_parallel.py. All layers share one --cp-comm-type, since transformer_layer.py reads
  # a list of them from index 1 and runs past its end.
  ulysses_kv_heads:
    when: [ulysses, replicated_kv_heads]
    because: with Ulysses, tensor x ulysses must divide the KV heads
  ulysses_around_all_gather:
    when: [ulysses, all_gather]
    because: Ulysses goes only around a pass_kv ring
  windowed_ring:
    when: [sliding_window, pass_kv]
    because: sliding windows need all_gather or Ulysses alone, not a pass_kv ring
  sinks_in_ring:
    when: [sinks, ring]
    because: attention sinks need Ulysses alone, not a ring
  packed_sinks:
    when: [sinks, packed_documents]
    because: no attention kernel has sinks for packed documents
  latent_without_ring:
    when: [latent_attention, context_parallel]
    unless: [pass_kv, sparse_attention]
    because: MLA's context parallelism needs a pass_kv ring
  packed_all_gather:
    when: [packed_documents, all_gather]
    unless: [sparse_attention, compressed_attention]
    because: all_gather does not take packed documents
  packed_ulysses_and_ring:
    when: [packed_documents, ulysses, ring]
    because: packed documents take Ulysses or a ring, not both
  sparse_ring:  # transformer_config.py of 0.19
    when: [pass_kv]
    any: [sparse_attention, compressed_attention]
    because: sparse attention needs all_gather, which the model's dense layers must then use too

  # Transformer Engine's quantization.py, and its attention's utils.py and dot_product_attention.py.
  fp8_attention_alone:
    when: [fp8_attention]
    unless: [fp8, mxfp8, fp4]
    because: fp8 attention needs a workload.precision of fp8, mxfp8 or fp4
  fp8_attention_variants:
    when: [fp8_attention]
    any: [sliding_window, sinks, all_gather]
    because: fp8 attention has no windows, sinks or all_gather
  fp8_hopper_heads:  # fused_attn.cpp
    when: [fp8_attention, heads_not_128]
    unless: [blackwell]
    because: before Blackwell, fp8 attention trains only heads of 128
  fp8_wide_heads:
    when: [fp8_attention, heads_over_128]
    because: fp8 attention has no heads wider than 128, other than MLA's
  narrow_on_rtx:
    when: [rtx_blackwell]
    any: [mxfp8, fp8_attention]
    because: RTX GPUs have neither its mxfp8 products nor its fp8 attention
  fp8_latent_context:
    when: [fp8_attention, context_parallel]
    any: [latent_attention, unequal_head_dims]
    because: under context parallelism, fp8 attention needs keys and values of one size, which MLA lacks

  # --tp-comm-overlap: arguments.py, extensions/transformer_engine.py and comm_gemm_overlap.cpp.
  overlap_without_sequence_parallel:
    when: [overlap_tensor]
    unless: [sequence_parallel]
    because: overlap_tensor needs sequence_parallel
  overlap_across_domains:
    when: [overlap_tensor, tensor_across_domains]
    because: overlap_tensor needs each tensor group inside one NVLink domain
  overlap_offsets:
    when: [overlap_tensor, tensor_gather_over_2gib]
    because: overlap_tensor's buffers have 32-bit offsets, which a context rank's tokens overflow
  overlap_with_latent:
    when: [overlap_tensor, latent_attention]
    because: MLA's projections have no buffers for overlap_tensor, and turn it off
  overlap_in_fp4:  # module/base.py
    when: [overlap_tensor, fp4]
    because: overlap_tensor's buffers do not take fp4

  # transformer_config.py, arguments.py and the layers.
  uneven_kv_heads:
    when: [uneven_kv_heads]
    unless: [ulysses]
    because: the tensor degree must divide the KV heads, or be a multiple of them
  uneven_widths:
    when: [uneven_widths]
    because: the tensor degree must divide each FFN's width, and that of Q, K and V together
  experts_without_sequence_parallel:
    when: [experts, tensor]
    unless: [sequence_parallel]
    because: experts beside tensor parallelism need sequence_parallel
  split_experts_with_bias:
    when: [expert_tensor, expert_bias]
    because: experts with biases need an expert_tensor of 1
  two_blocking_stages:
    when: [virtual_stages, two_stages, blocking_sends]
    because: virtual stages in a pipeline of 2 need overlap_pipeline
  offloaded_activations:
    when: [offload_checkpoints]
    any: [pipeline, selective_recompute, full_recompute]
    because: activations are offloaded only with no pipeline and no recomputation
  offloaded_parameters:
    when: [offload_parameters]
    because: it does not keep parameters in host memory
  unsharded_optimizer:
    when: [zero_0]
    any: [offload_optimizer, narrow_optimizer]
    because: an offloaded or narrow optimizer state needs ZeRO 1 or more
  muon:  # also layer_wise_optimizer.py and optimizer_config.py
    when: [muon]
    any: [sharded_gradients, shard_groups, offload_optimizer, narrow_optimizer]
    because: Muon needs ZeRO 0 or 1 with no shard_group, and an fp32 state on the GPU

  # DeepEP 1's buffer and README, HybridEP's README, and transformer_config.py.
  dispatcher_without_nvswitch:
    any: [deepep, hybridep]
    unless: [nvswitch]
    because: DeepEP and HybridEP need NVIDIA's GPUs on an NVSwitch
  dispatcher_on_striped_nics:
    when: [experts_across_domains, several_nics_per_gpu]
    any: [deepep, hybridep]
    because: between nodes, DeepEP and HybridEP drive one InfiniBand or RoCE NIC from each GPU, and not EFA's several
  hybridep_before_hopper:
    when: [hybridep]
    unless: [hopper]
    because: HybridEP needs Hopper or later
  deepep_between_older_nodes:
    when: [deepep, experts_across_domains]
    unless: [hopper]
    because: before Hopper, DeepEP works only inside a node
  deepep_groups:
    when: [deepep, no_deepep_kernel]
    because: DeepEP needs expert x expert_tensor to be 2, 4 or 8 in one node, or 2, 3, 4, 6, 8, 12, 16, 18 or 20 nodes
      of 8 GPUs
  deepep_with_capacity:
    when: [deepep, expert_capacity]
    because: DeepEP does not pad experts to a capacity

  # --overlap-moe-expert-parallel-comm: transformer_config.py, combined_1f1b.py and fine_grained_callables.py.
  overlapped_dispatch_in_plain_pipeline:
    when: [overlap_dispatch, pipeline]
    unless: [virtual_stages]
    because: in a pipeline, overlap_dispatch needs virtual stages
  overlapped_dispatch_recomputed:  # 0.16.1 would skip the recomputation of the module moe, and 0.18 refuses it
    when: [overlap_dispatch, recomputed_experts]
    because: overlap_dispatch does not go with full or selective recomputation, or that of the module moe
  overlapped_dispatch_of_other_models:
    when: [overlap_dispatch]
    any: [mamba, images, several_predicted_tokens]
    because: overlap_dispatch takes no Mamba layers, no vision tower and at most one layer of multi-token prediction
  overlapped_dispatch_with_prediction:
    when: [overlap_dispatch, multi_token_prediction]
    unless: [pipeline]
    because: with multi-token prediction, overlap_dispatch needs a pipeline
  overlapped_dispatch_with_packed_prediction:
    when: [overlap_dispatch, multi_token_prediction, packed_documents]
    because: with multi-token prediction, overlap_dispatch takes no packed documents
  overlapped_dispatch_with_fsdp:
    when: [overlap_dispatch, sharded_gradients]
    because: overlap_dispatch calls a layer's parts one by one, past the hooks that gather weights under ZeRO 2 and 3

  # CUDA graphs: transformer_config.py and transformer_layer.py. A model with experts has only parts of its layers
  # captured, and any other the whole iteration.
  graphs_of_varying_shapes:
    when: [cuda_graphs]
    any: [packed_documents, padded_batches]
    because: CUDA graphs take neither packed documents nor batches of varying lengths
  graphs_with_fsdp:  # 0.19 has megatron_fsdp_cuda_graph_mode for this
    when: [cuda_graphs, sharded_gradients]
    because: ZeRO 2 and 3 drop the gradients that a CUDA graph would replay into
  graphs_with_offloading:
    when: [cuda_graphs, offload_checkpoints]
    because: CUDA graphs do not go with offloaded activations
  graphs_around_recomputed_experts:
    when: [cuda_graphs, recomputed_experts]
    because: with experts, CUDA graphs do not go with full or selective recomputation, or that of the module moe

  # Recomputation has one granularity: transformer_config.py.
  some_layers_selectively:
    when: [recompute_layers, selective_recompute]
    because: recompute_layers needs full recomputation
  modules_beside_layers:
    when: [recompute_modules, full_recompute]
    because: recompute_modules does not go with full recomputation

  # --hybrid-context-parallel: arguments.py, schedules.py, hybrid_cp_schedule.py and multi_latent_attention.py.
  context_by_sample:
    when: [context_by_sample]
    any: [pipeline, sharded_gradients, latent_attention, mamba]
    because: context_by_sample takes no pipeline, ZeRO 2 or 3, MLA or Mamba layers
  context_by_sample_with_experts:
    when: [context_by_sample, expert]
    because: under context_by_sample ranks run unequal numbers of passes, which expert ranks must run together

  # mamba_mixer.py, mamba_context_parallel.py and mamba_block.py.
  uneven_scan_groups:
    when: [uneven_scan_groups]
    because: the tensor degree must divide Mamba's groups, and the context ranks divide the rest or be a multiple of it
  mamba_stages:
    when: [mamba]
    any: [virtual_stages, uneven_middle_stages]
    because: a model with Mamba layers has no virtual stages, and only its first and last stage may differ in size
  mamba_recompute:
    when: [mamba, full_recompute]
    because: a model with Mamba layers does not recompute whole layers

  # parallel_state.py and mcore_fsdp_adapter.py.
  placement:
    when: [reordered]
    unless: [pipeline_inside_data]
    because: layout.order must be the default, or have only pipeline and data swapped
  inner_pipeline:
    when: [pipeline_inside_data, context_parallel]
    unless: [experts]
    because: a dense model's pipeline lies inside the data axis only without context parallelism
  inner_pipeline_with_experts:
    when: [pipeline_inside_data, experts]
    unless: [experts_span_sequence]
    because: a pipeline inside the data axis needs expert x expert_tensor to equal tensor x ulysses x ring
  experts_across_shard_groups:
    when: [shard_groups, experts_across_shard_groups]
    because: expert x expert_tensor must divide shard_group x tensor
  fsdp_shard_groups_with_experts:
    when: [sharded_gradients, shard_groups, experts]
    because: ZeRO 2 and 3 have no mesh for experts under a shard_group

caveats:
  graphed_experts:
    when: [cuda_graphs, experts, hybridep]
    any: [mxfp8, fp4]
    because: the whole iteration is predicted as one CUDA graph, which needs --moe-expert-rank-capacity-factor and the
      fused experts of a later release; 0.16.1 captures each layer only up to its dispatch, and is slower
  graph_memory:
    when: [cuda_graphs]
    because: the allocator cannot empty its cache while it captures a CUDA graph, so the job may need all the memory that
      it reserves
  fp32_positions:
    when: [beyond_fp32_positions]
    because: rotary positions are fp32, so beyond 16,777,216 tokens neighbours share one; change the model's code first
  fsdp_connections:  # arguments.py only warns
    when: [sharded_gradients]
    any: [tensor, context_parallel]
    unless: [blackwell]
    because: ZeRO 2 and 3 want the opposite CUDA_DEVICE_MAX_CONNECTIONS to tensor and context parallelism before
      Blackwell, so less may overlap than is predicted
  overlapped_dispatch_connections:  # arguments.py only warns
    when: [overlap_dispatch]
    any: [tensor, context_parallel]
    unless: [blackwell]
    because: overlap_dispatch wants the opposite CUDA_DEVICE_MAX_CONNECTIONS to tensor and context parallelism before
      Blackwell, so less may overlap than is predicted
  dispatcher:
    any: [deepep, hybridep]
    because: this dispatcher needs the package deep_ep, from its branch hybrid-ep for HybridEP; without it, set
      software.dispatcher=all_to_all
  packed_beyond_one_rank:  # pretrain_gpt.py
    when: [packed_documents]
    any: [tensor, pipeline]
    because: its own script masks packed documents only without tensor or pipeline ranks, so this needs Megatron Bridge
      or a get_batch of your own; without the masks the step is slower
  lora:
    when: [lora]
    because: LoRA needs Megatron Bridge, as Megatron-LM itself trains every weight
  linear_attention:
    when: [linear_attention]
    any: [context_parallel, packed_documents]
    unless: [channel_decay]
    because: Gated DeltaNet takes context parallelism and packed documents only from release 0.18
  channel_decay:
    when: [channel_decay]
    because: there is no KDA, so it is split as its Gated DeltaNet is; NeMo Automodel has KDA, and passes its state
      (software.scan_exchange=pass_state)
  sparse_attention:
    when: [sparse_attention, latent_attention]
    because: sparse attention is predicted with the fused kernels and the context parallelism of release 0.19; 0.16.1
      has neither, and holds every score
  other_sparse_attention:
    any: [sparse_attention, compressed_attention]
    unless: [latent_attention]
    because: there is no compressed or block-sparse attention; it is predicted as NeMo Automodel runs it
  wide_residual:
    when: [wide_residual]
    because: hyper-connections come after release 0.19, and then without a pipeline, full recomputation or multi-token
      prediction; NeMo Automodel has them, and attention residuals too
  missing_layers:
    any: [chunked_attention, shared_kv, per_layer_inputs, unequal_head_dims]
    because: there are no layers for chunked attention, shared KV, per-layer inputs, or values of another size than keys
      outside MLA; they are predicted as if it had those of Transformers or NeMo Automodel
  widest_heads:
    when: [heads_over_256]
    because: no fused attention trains heads wider than 256; they are predicted as if one did
  gated_latent_attention:
    when: [gated_attention, latent_attention]
    because: MLA has no output gate; NeMo Automodel's has
  images:
    when: [images]
    because: the script for language models has no vision tower, so images need a multimodal one or NeMo Automodel
  muon:
    when: [muon, zero_1]
    because: Muon is predicted as release 0.18 shards it; 0.16.1 overlaps none of its transfers, and keeps the whole
      state of the embedding on one rank
  fp8_attention:
    when: [fp8_attention, pass_kv]
    because: an fp8 ring sends all of dK and dV beside its last step, so less may overlap than is predicted
  amd:
    when: [amd]
    because: AMD's GPUs need ROCm's forks of it and of Transformer Engine, whose kernels, refusals and host times may
      differ from those that are assumed

attention_kernel: cudnn        # Transformer Engine's fused attention
zero: 1                        # --use-distributed-optimizer
recompute: none                # no --recompute-granularity

exchange: pass_kv              # --cp-comm-type p2p, the default
ring_gradients: reversed       # backward starts from the block that came last
ring_sends: pairs              # plain isend and irecv, unless NVTE_BATCH_MHA_P2P_COMM is set
ring_priority: true            # CUDA_DEVICE_MAX_CONNECTIONS=1 starts kernels in the order of their launch
fp32_ring_gradients: false     # dK and dV travel in the type of K and V
keeps_ring_blocks: true        # forward makes a receive buffer for each hop and merges at the end
splits_documents: true         # the packed format cuts each document into 2P pieces
gathered_kv_heads: 0           # one all-gather of every head
pass_latent: false             # multi_latent_attention.py expands K and V first
scan_exchange: all_to_all      # mamba_context_parallel.py, and gated_delta_net.py from 0.18

overlap_ring: true             # the next hop is posted before each step's kernel
overlap_tensor: true           # --tp-comm-overlap, which NeMo's recipes and the README's own runs turn on
overlap_data: true             # with --overlap-grad-reduce and --overlap-param-gather
overlap_pipeline: interleaved  # arguments.py turns overlap_p2p_comm off without virtual stages
overlap_offload: false

modules: transformer_engine
sharding: megatron
sequence_parallel: true        # with --sequence-parallel
fused_elementwise: true        # Transformer Engine's norms, and the fused rotary and SwiGLU kernels
fused_merge: true              # the output correction is compiled
fused_optimizer: true          # FusedAdam
gradient_bits: 32              # --bf16 turns on accumulate_allreduce_grads_in_fp32
regathers_inputs: true         # tensor_parallel/layers.py saves only a rank's own tokens
fp8_gathers: true              # Transformer Engine casts before the tensor ranks gather

# Fitted to published runs by scripts/fit-published.py.
call_time: 130us               # the Python of one of Megatron's or Transformer Engine's modules, or of its backward
tensor_overlap_cost: 0         # products in pieces, beside kernels that copy and reduce
step_stall: 30ms               # loading data, reading back the loss and the gradients' norm
host_update_bandwidth: 25GB/s  # Adam on the CPUs, with its casts and copies

# Estimates of the host and the runtime.
launch_time: 25us              # allocating a kernel's output and launching it
gather_host_time: 0.5ms        # FSDP's hooks on a layer
ring_step_host_time: 200us     # posting a step's sends and receives, and calling its attention
routing_stall: 0.1ms           # reading back the experts' token counts before the dispatch
runtime_reserve: 3GiB          # CUDA context, NCCL buffers, cuBLAS and cuDNN workspaces

# Fitted to the least memory that the oracle's replays run in (docs/validation.md).
fragmentation: 0.01
largest_tensor_fragmentation: 0.6
headroom: 0.1
