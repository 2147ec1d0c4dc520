# Read from Transformers 5.27.1, peft 0.22.0 and PyTorch 2.16.0.
format_version: 1
description: Transformers with FSDP2, as TRL and axolotl run it; PyTorch's ring

features: [ring, zigzag, pass_kv, zero_0, zero_2, zero_3, full_recompute, chunked_loss, offload]

attention_kernel: fa2          # scaled_dot_product_attention's flash back end
zero: 3
recompute: none

exchange: pass_kv
splits_documents: false
ring_gradients: trailing
fp32_ring_gradients: true
fused_merge: false

modules: transformers
sharding: fsdp2
sequence_parallel: false
fused_elementwise: false
fused_optimizer: true
fused_accumulation: false
gradient_bits: 16
gathers_from_master: true

# Fitted to published runs by scripts/fit-published.py.
step_stall: 30ms               # loading data, reading back the loss and the gradients' norm
host_update_bandwidth: 25GB/s  # Adam on the CPUs, with its casts and copies

# Estimates of the host and the runtime.
launch_time: 15us              # a PyTorch operator called from Python
gather_host_time: 0.5ms        # FSDP's hooks on a layer
ring_step_host_time: 200us     # posting a batch of sends and receives, and slicing its tensors
routing_stall: 0.3ms           # reading back the experts' token counts before the dispatch
runtime_reserve: 3GiB          # CUDA context, NCCL buffers, cuBLAS and cuDNN workspaces
fragmentation: 0.05            # the caching allocator's split blocks
headroom: 0.08                 # docs/validation.md has the evidence
