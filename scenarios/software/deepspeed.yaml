# Read from deepspeedai/DeepSpeed (edaa722), running a Hugging Face model through sequence_parallel/ulysses_sp.py.
format_version: 1
description: DeepSpeed ZeRO and Ulysses on a Hugging Face model

# ulysses_sp.py has kv_replication_factor, TiledMLP and TiledFusedLogitsLoss. Left out: a ring, which it lacks; tensor
# and pipeline parallelism, which are other paths than this one.
features: [expert, ulysses, contiguous, replicated_kv_heads, zero_0, zero_1, zero_2, zero_3, full_recompute,
           chunked_loss, blockwise_ffn, offload]

attention_kernel: fa2          # the model's flash_attention_2
zero: 3                        # the stage that long-context jobs use
recompute: none

# It has no ring of its own, so one that the user asks for is ring-flash-attention's.
ring_gradients: trailing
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
fragmentation: 0.05            # the caching allocator's split blocks
headroom: 0.08                 # docs/validation.md has the evidence
