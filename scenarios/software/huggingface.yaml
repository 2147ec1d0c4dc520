# Read from Transformers 5.27.1, accelerate 1.16.0, TRL 1.21.0, peft 0.22.0 and PyTorch 2.16.0.
format_version: 1
description: Transformers with FSDP2, as TRL and axolotl run it; PyTorch's ring

# zero_0 is DDP, and zero_2 is FSDP2 without resharding after forward. pass_kv is accelerate's alltoall strategy. Left
# out: Ulysses, which is DeepSpeed's; tensor and expert parallelism, which load the model another way.
features: [ring, zigzag, pass_kv, all_gather, zero_0, zero_2, zero_3, full_recompute, chunked_loss, offload]

refusals:
  # Transformers' supports_context_parallel and trainer.py, and TRL's sft_trainer.py.
  ring_beyond_causal_attention:
    when: [ring]
    any: [sliding_window, sinks, mamba, linear_attention, sparse_attention, compressed_attention, no_causal_mask]
    because: its ring has only full causal attention, with no window, sinks, sparse attention or recurrent layers
  packed_ring:
    when: [ring, packed_documents]
    because: its ring does not take packed documents
  narrow_attention:
    when: [fp8_attention]
    because: Transformers has no fp8 attention

  # accelerate's parallelism_config.py.
  placement:
    when: [reordered]
    because: its mesh has one order, so layout.order must be the default
  unsharded_context_ranks:
    when: [unsharded_context_ranks]
    because: FSDP always shards over the context ranks, so they need ZeRO 2 or 3 and must divide shard_group
  replicated_rings:
    when: [ring, only_context_ranks_shard]
    because: with several replicas, a shard group must hold more than one ring
  offloaded_optimizer_alone:
    when: [offload_optimizer]
    unless: [offload_parameters]
    because: FSDP offloads the optimizer and the parameters only together
  offloaded_parameters_alone:
    when: [offload_parameters]
    unless: [offload_optimizer]
    because: FSDP offloads the optimizer and the parameters only together
  offload_without_fsdp:
    when: [offload_parameters]
    any: [zero_0, one_gpu]
    because: offloading the parameters needs FSDP2, and so ZeRO 2 or 3 on several GPUs
  offloaded_activations:
    when: [offload_checkpoints]
    unless: [full_recompute]
    because: checkpoints are offloaded only under full recomputation

caveats:
  fp32_positions:
    when: [beyond_fp32_positions]
    because: rotary positions are fp32, so beyond 16,777,216 tokens neighbours share one; change the model's code first
  sparse_attention:  # modeling_deepseek_v32.py and modeling_deepseek_v4.py
    any: [sparse_attention, compressed_attention]
    because: sparse and compressed attention are masks over every score, so a long context takes far more time and
      memory than with the kernels that are predicted; NeMo Automodel has those
  chunked_attention:  # modeling_llama4.py
    when: [chunked_attention]
    because: chunked attention has no FlashAttention, so it takes a square mask unless it runs on FlexAttention
  multi_token_prediction:
    when: [multi_token_prediction]
    because: Transformers' models leave out the layers of multi-token prediction; NeMo Automodel trains them
  gathered_ring:
    when: [all_gather]
    because: its all-gather still runs a kernel and a merge for each block, which is timed as one kernel

attention_kernel: fa2          # scaled_dot_product_attention's flash back end
zero: 3
recompute: none

exchange: pass_kv              # accelerate's alltoall strategy
splits_documents: false        # the head-tail balancer cuts the whole sequence
ring_gradients: trailing       # PyTorch's _templated_ring_attention_backward
ring_sends: concatenated       # there too: one all-to-all of K and V joined
ring_priority: false           # NCCL's streams have the usual priority
fp32_ring_gradients: true      # there too, by convert_to_f32
fused_merge: false             # there too: _SDPAMerger is a chain of plain operators

modules: transformers
sharding: fsdp2
sequence_parallel: false
fused_elementwise: false       # true stands for Liger's kernels
fused_optimizer: true          # adamw_torch_fused
fused_accumulation: false      # autograd adds each gradient in a kernel of its own
gradient_bits: 16              # accelerate reduces in bf16, into fp32 shards
gathers_from_master: true      # FSDP2 keeps fp32 shards, and casts the gathered copy
recomputes_last_product: false # a checkpoint stops recomputing once backward has what it needs

# Fitted to published runs by scripts/fit-published.py.
step_stall: 30ms               # loading data, reading back the loss and the gradients' norm
host_update_bandwidth: 25GB/s  # Adam on the CPUs, with its casts and copies

# Estimates of the host and the runtime.
launch_time: 15us              # a PyTorch operator called from Python
gather_host_time: 0.5ms        # FSDP's hooks on a layer
ring_step_host_time: 200us     # posting a batch of sends and receives, and slicing its tensors
routing_stall: 0.3ms           # reading back the experts' token counts before the dispatch
runtime_reserve: 3GiB          # CUDA context, NCCL buffers, cuBLAS and cuDNN workspaces

# Fitted to the least memory that the oracle's replays run in (docs/validation.md).
fragmentation: 0.1
headroom: 0.1
