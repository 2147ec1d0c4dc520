# Read from DeepSpeed 0.20.4, running a model of Transformers 5.27.1 through sequence_parallel/ulysses_sp.py.
format_version: 1
description: DeepSpeed ZeRO and Ulysses on a Hugging Face model

# ulysses_sp.py has kv_replication_factor, TiledMLP and TiledFusedLogitsLoss. Left out: a ring, which it lacks; tensor
# and pipeline parallelism, which are other paths than this one.
features: [expert, ulysses, contiguous, replicated_kv_heads, zero_0, zero_1, zero_2, zero_3, full_recompute,
           chunked_loss, blockwise_ffn, offload]

refusals:
  # ulysses_sp.py.
  uneven_kv_heads:
    when: [uneven_kv_heads]
    because: the Ulysses degree must divide the KV heads, or be a multiple of them
  ulysses_beyond_plain_attention:
    when: [ulysses]
    any: [sinks, latent_attention, unequal_head_dims, mamba, linear_attention]
    because: its Ulysses has only heads of one size, with no sinks, MLA or recurrent layers
  placement:
    when: [reordered]
    because: its Ulysses groups are consecutive ranks, so layout.order must be the default
  narrow_attention:
    when: [fp8_attention]
    because: Transformers has no fp8 attention

  # engine.py and config.py.
  experts_with_ulysses:  # AutoEP takes the Ulysses group for a tensor group, which it refuses
    when: [expert, ulysses]
    because: expert parallelism does not go with the Ulysses of Transformers' models
  adapted_experts:
    when: [expert]
    any: [lora, expert_bias]
    because: expert parallelism finds no experts that have biases or LoRA's adapters
  tiled_experts:
    when: [blockwise_ffn, experts]
    because: TiledMLP takes only dense FFNs, so a model with experts has no blockwise_ffn
  unsharded_fp32_gradients:
    when: [zero_0, fp32_gradients]
    because: fp32 gradients of a 16-bit model need ZeRO 1 or more
  shard_groups:
    when: [shard_groups]
    because: ZeRO shards over all the ranks, so shard_group must be 0
  offloaded_optimizer:
    when: [offload_optimizer, zero_0]
    because: offloading the optimizer needs ZeRO 1 or more
  offloaded_parameters:
    when: [offload_parameters]
    unless: [zero_3]
    because: offloading the parameters needs ZeRO 3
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
  muon:  # zero/stage3.py
    when: [muon, zero_3]
    because: Muon under ZeRO 3 all-reduces the gradients, which sends twice what is predicted

attention_kernel: fa2          # the model's flash_attention_2
zero: 3                        # the stage that long-context jobs use
recompute: none

# It has no ring of its own, so one that the user asks for is ring-flash-attention's.
ring_gradients: trailing
ring_sends: apart
ring_priority: false
fp32_ring_gradients: true
fused_merge: false

overlap_data: true             # zero/config.py turns overlap_comm on at stage 3
overlap_offload: false         # the step waits for the CPU optimizer

modules: transformers
sharding: deepspeed
sequence_parallel: false       # the model's layers are not split by token under tensor parallelism
fused_elementwise: false       # Hugging Face's norms, rotary embedding and SwiGLU are plain operators
fused_optimizer: true          # FusedAdam
fused_accumulation: false      # autograd adds each gradient in a kernel of its own
gradient_bits: 16              # engine.py: grad_accum_dtype defaults to the model's type
reshard_after_forward: true    # stage 3 releases each module's weights

# Fitted to published runs by scripts/fit-published.py.
gather_host_time: 2ms          # stage 3's hooks, which run on every module of a layer
step_stall: 30ms               # loading data, reading back the loss and the gradients' norm
host_update_bandwidth: 25GB/s  # Adam on the CPUs, with its casts and copies

# Estimates of the host and the runtime.
launch_time: 15us              # a PyTorch operator called from Python
ring_step_host_time: 200us     # posting a batch of sends and receives, and slicing its tensors
routing_stall: 0.3ms           # reading back the experts' token counts before the dispatch
runtime_reserve: 3GiB          # CUDA context, NCCL buffers, cuBLAS and cuDNN workspaces

# Fitted to the least memory that the oracle's replays run in (docs/validation.md), of Hugging Face's models.
fragmentation: 0.1
headroom: 0.1
