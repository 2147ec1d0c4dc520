# No real framework: a bound to compare them with, and the software that the closed forms describe.
format_version: 1
description: the physical limit; kernels at the peak rate, links at their rating, no overheads

ideal: true
features: [tensor, pipeline, virtual_stages, expert, expert_tensor, ring, ulysses, double_ring, contiguous, striped,
           zigzag, pass_kv, all_gather, pass_q, replicated_kv_heads, zero_0, zero_1, zero_2, zero_3,
           pipeline_with_zero_2_or_3, selective_recompute, keep_attention_recompute, full_recompute, chunked_loss,
           blockwise_ffn, offload, zero_bubble, dualpipe_v, deepep, hybridep, overlap_dispatch, cuda_graphs,
           recompute_layers, recompute_modules, context_by_sample]

zero: 1
recompute: none

exchange: pass_kv
ring_gradients: reversed       # the fewest bytes: 2 (P - 1) blocks in backward
fp32_ring_gradients: false
keeps_ring_blocks: false

overlap_ring: true
overlap_tensor: false
overlap_data: true
overlap_pipeline: true
overlap_offload: true

launch_time: 0s
ring_step_host_time: 0s
runtime_reserve: 0B
fragmentation: 0
