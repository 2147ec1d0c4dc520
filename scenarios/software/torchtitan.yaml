# Read from pytorch/torchtitan (b5bcd76), with compile.enable on.
# launch/torchtitan.yaml says how its settings are spelt.
format_version: 1
description: torchtitan with FSDP2 and torch.compile; gathers K and V for context parallelism

# zero_0 is data_parallel_replicate_degree, and zero_2 stands for fsdp_reshard_after_forward=never. Its selective
# checkpointing is per_operator_recompute. Left out: Ulysses; pass_kv,
# which only earlier releases offer; replicated KV heads, since decoder.py needs the tensor degree to divide them.
features: [tensor, pipeline, virtual_stages, expert, ring, contiguous, zigzag, all_gather, zero_0, zero_2, zero_3,
           pipeline_with_zero_2_or_3, selective_recompute, full_recompute, chunked_loss, offload]

attention_kernel: cudnn        # the first SDPA back end in attention.py; FlexAttention has no profile here
zero: 3                        # data_parallel_shard_degree takes the ranks that are left
recompute: none
compile: true                  # each block, and the loss
chunked_loss: true             # its Llama recipes use ChunkedLossWrapper

exchange: all_gather           # decoder_sharding.py gathers K and V on entering attention
gathered_kv_heads: 0           # every head at once
splits_documents: false        # the headtail balancer cuts the whole packed sequence
ring_gradients: trailing       # under pass_kv: PyTorch's _templated_ring_attention_backward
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
fp8_gathers: true              # enable_fsdp_float8_all_gather, and torchao's tensor-parallel styles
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
fragmentation: 0.05            # the caching allocator's split blocks
headroom: 0.08                 # docs/validation.md has the evidence
