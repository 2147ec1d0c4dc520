# Read from NVIDIA/Megatron-LM (d98e8a6) and, for attention, NVIDIA/TransformerEngine (d0067d0, context_parallel.py).
# launch/megatron.yaml says how its settings are spelt.
format_version: 1
description: Megatron-LM with Transformer Engine; the default for training

# ZeRO 2 and 3 are its FSDP modes, kept out of pipelines (arguments.py refuses --use-torch-fsdp2 with one).
# Left out: replicated KV heads, which Transformer Engine's all-to-all refuses; a blockwise FFN, since
# mlp_chunks_for_training recomputes nothing; a chunked loss, since its fused loss starts from whole logits.
features: [tensor, pipeline, virtual_stages, expert, expert_tensor, ring, ulysses, zigzag, pass_kv, all_gather,
           zero_0, zero_1, zero_2, zero_3, selective_recompute, full_recompute, offload]

attention_kernel: cudnn        # Transformer Engine's fused attention
zero: 1                        # --use-distributed-optimizer
recompute: none                # no --recompute-granularity

exchange: pass_kv              # --cp-comm-type p2p, the default
ring_gradients: reversed       # backward starts from the block that came last
fp32_ring_gradients: false     # dK and dV travel in the type of K and V
keeps_ring_blocks: true        # forward makes a receive buffer for each hop and merges at the end
splits_documents: true         # the packed format cuts each document into 2P pieces
gathered_kv_heads: 0           # one all-gather of every head
pass_latent: false             # multi_latent_attention.py expands K and V first
scan_exchange: all_to_all      # mamba_context_parallel.py

overlap_ring: true             # the next hop is posted before each step's kernel
overlap_tensor: true           # --tp-comm-overlap, which NeMo's recipes and the README's own runs turn on
overlap_data: true             # with --overlap-grad-reduce and --overlap-param-gather
overlap_pipeline: true         # overlap_p2p_comm; Megatron has it only with virtual stages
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
launch_time: 110us             # a kernel's share of the Python in Megatron's and Transformer Engine's modules
tensor_overlap_cost: 0         # products in pieces, beside kernels that copy and reduce
step_stall: 30ms               # loading data, reading back the loss and the gradients' norm
host_update_bandwidth: 25GB/s  # Adam on the CPUs, with its casts and copies

# Estimates of the host and the runtime.
gather_host_time: 0.5ms        # FSDP's hooks on a layer
ring_step_host_time: 0s        # its launches already cover a step's Python
routing_stall: 0.3ms           # reading back the experts' token counts before the dispatch
runtime_reserve: 3GiB          # CUDA context, NCCL buffers, cuBLAS and cuDNN workspaces
fragmentation: 0.05            # the caching allocator's split blocks
headroom: 0.08                 # docs/validation.md has the evidence
