# Read from ring-flash-attn 0.1.7 (8996282), inside a Hugging Face model under FSDP or ZeRO.
format_version: 1
description: the ring-flash-attention library on FlashAttention-2, in a Hugging Face model

# The library has only attention; sharding and checkpointing come from the trainer around it.
features: [ring, contiguous, striped, zigzag, pass_kv, all_gather, zero_0, zero_1, zero_2, zero_3, full_recompute]

refusals:
  ring_beyond_plain_attention:  # its README lists windows as unsupported
    when: [ring]
    any: [sliding_window, sinks, mamba, linear_attention, sparse_attention, compressed_attention]
    because: its rings have no windows, sinks, sparse attention or recurrent layers
  balanced_without_mask:
    when: [no_causal_mask]
    any: [zigzag, striped]
    because: zigzag and striped rings need a causal mask
  packed_stripes:
    when: [striped, packed_documents]
    because: the striped ring does not take packed documents
  balanced_all_gather:  # llama3_flash_attn_varlen.py
    when: [all_gather]
    unless: [contiguous]
    because: all_gather needs contiguous tokens
  narrow_attention:
    when: [fp8_attention]
    because: FlashAttention-2 has no fp8 attention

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

attention_kernel: fa2          # it calls flash_attn's forward and backward
zero: 3
recompute: none

exchange: pass_kv
ring_gradients: trailing       # dK and dV follow their block, and a last hop takes them home
ring_sends: apart              # RingComm batches a send and a receive for K, and again for V
ring_priority: false           # it sets neither a stream's priority nor CUDA_DEVICE_MAX_CONNECTIONS
fp32_ring_gradients: true      # zigzag_ring_flash_attn.py casts them before the first hop
keeps_ring_blocks: false       # each step's output is merged at once
splits_documents: true         # the varlen rings cut each document
gathered_kv_heads: 4           # heads_k_stride, as its benchmark sets it

overlap_ring: true             # RingComm commits the next hop before each step's kernel
overlap_data: true             # the trainer prefetches weights

modules: transformers
sharding: deepspeed
sequence_parallel: false
fused_elementwise: false       # Hugging Face's norms, rotary embedding and SwiGLU are plain operators
fused_merge: false             # utils.py scripts plain operators, and its timings show that they stay apart
fused_optimizer: true
fused_accumulation: false      # autograd adds each gradient in a kernel of its own
gradient_bits: 16              # the model's type

# Fitted to published runs by scripts/fit-published.py.
step_stall: 30ms               # loading data, reading back the loss and the gradients' norm
host_update_bandwidth: 25GB/s  # Adam on the CPUs, with its casts and copies

# Estimates of the host and the runtime.
launch_time: 15us              # a PyTorch operator called from Python
gather_host_time: 0.5ms        # FSDP's hooks on a layer
ring_step_host_time: 200us     # posting a batch of sends and receives, and slicing its tensors
routing_stall: 0.3ms           # reading back the experts' token counts before the dispatch
runtime_reserve: 3GiB          # CUDA context, NCCL buffers, cuBLAS and cuDNN workspaces

# Fitted to the least memory that the oracle's replays run in (docs/validation.md), of Hugging Face's models.
fragmentation: 0.1
headroom: 0.1
