# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/h200.yaml
kernels:
  cudnn_forward:
    source: cudnn on H200 (cudnn-fe-2026)
    basis: interpolated
    coefficients:
      efficiency: 0.9902
      launch_s: 7.692e-06
      softmax_dims: 101
      wide_heads: 0.04344
      widest_heads: 0.65
      tile_depth: 105.7
      edge_depth: 202.2
      last_wave: 0.6782
      straggler: 0.2383
      key_splitting: 0.3
      extra_passes: 0.232
      burst_gain: 0.03759
      burst_s: 0.001859
    range:
      all_heads: [64, 128]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [64, 192]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 1024]
  cudnn_backward:
    source: cudnn on H200 (cudnn-fe-2026)
    basis: interpolated
    coefficients:
      efficiency: 0.8083
      launch_s: 2.998e-05
      softmax_dims: 81.49
      wide_heads: 0.2582
      widest_heads: 0.65
      tile_depth: 281.4
      edge_depth: 145.1
      last_wave: 0.6004
      straggler: 0.3996
      key_splitting: 0.01
      extra_passes: 0.3974
      burst_gain: 0.05739
      burst_s: 0.002482
    range:
      all_heads: [64, 128]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [64, 192]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 1024]
  fa3_forward:
    source: fa3 on H100-SXM (aic-vllm0.24.0); fa3 on H100-SXM (fa-chart); fa3 on H200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 0.9148
      launch_s: 1.199e-05
      softmax_dims: 139.6
      wide_heads: 0.001491
      widest_heads: 0.65
      tile_depth: 1.283
      edge_depth: 48.35
      last_wave: 0.5327
      straggler: 0.3234
      key_splitting: 0.2796
      extra_passes: 2.33
      burst_gain: 0.2323
      burst_s: 0.009262
    range:
      all_heads: [1, 16384]
      q_len: [16, 16384]
      kv_len: [16, 16384]
      dim_qk: [64, 256]
      dim_v: [64, 256]
      causal: [0, 1]
      window: [0, 128]
  cudnn_fp8_forward:
    source: cudnn on H200 (cudnn-fe-2026)
    basis: interpolated
    coefficients:
      efficiency: 0.7857
      launch_s: 8.374e-06
      softmax_dims: 29.92
      wide_heads: 0.05
      widest_heads: 0.65
      tile_depth: 169.3
      edge_depth: 87.66
      last_wave: 0.6934
      straggler: 0.2749
      key_splitting: 0.3
      extra_passes: 0.6038
      burst_gain: 0.03129
      burst_s: 0.001959
    range:
      all_heads: [64, 64]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  cudnn_fp8_backward:
    source: cudnn on H200 (cudnn-fe-2026)
    basis: interpolated
    coefficients:
      efficiency: 0.5509
      launch_s: 5.743e-06
      softmax_dims: 30.01
      wide_heads: 0.2
      widest_heads: 0.65
      tile_depth: 256.3
      edge_depth: 283.7
      last_wave: 0.5706
      straggler: 0.3555
      key_splitting: 0.01
      extra_passes: 0.5604
      burst_gain: 0.03673
      burst_s: 0.001779
    range:
      all_heads: [64, 64]
      q_len: [2048, 32768]
      kv_len: [2048, 32768]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  gemm:
    source: torch on H100-SXM (aic-sglang0.5.14); torch on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      efficiency: 0.6833
      launch_s: 3.237e-06
      bandwidth_efficiency: 0.8505
      serial_share: 0.3351
      tile_depth: 117.1
      small_tiles: 0.006834
      last_wave: 0.926
      extra_passes: 0.1146
      burst_gain: 0.2506
      burst_s: 0.001216
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp8:
    source: deepgemm+quant on H100-SXM (aic-sglang0.5.14); deepgemm+quant on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      efficiency: 0.6187
      launch_s: 4.734e-06
      bandwidth_efficiency: 0.8218
      serial_share: 0.5859
      tile_depth: 155.5
      small_tiles: 0.3216
      last_wave: 0.3914
      extra_passes: 4.607
      burst_gain: 0.1883
      burst_s: 0.002283
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.8505
      launch_s: 3.237e-06
    range:
      bytes: [0, 0]
  decode:
    source: fa3 on H200 (aic-sglang0.5.14); fa3 on H200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9372
      efficiency: 0.2669
      launch_s: 1.216e-05
      serial_share: 0.4035
      saturating_heads: 4.634
      split_keys: 127600
      piece_s: 3.129e-06
      fp8_slowdown: 0.4814
    range:
      all_kv_heads: [1, 16384]
      kv_len: [16, 131072]
      heads_per_kv_head: [1, 64]
      dim_qk: [64, 256]
      fp8: [0, 1]
  mla_decode:
    source: trtllm on H200 (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9473
      efficiency: 0.6676
      launch_s: 1.358e-05
      serial_share: 0.1332
      saturating_heads: 5.277
      split_keys: 27850
      piece_s: 7.895e-06
      fp8_slowdown: 0.2
      fp8_products: 0
    range:
      all_kv_heads: [1, 1024]
      kv_len: [16, 131072]
      heads_per_kv_head: [4, 128]
      dim_qk: [576, 576]
      fp8: [0, 0]
  experts:
    source: fused_triton on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8859
      grouping_slowdown: 0.05
      launch_s: 1.828e-05
      serial_share: 0.04979
      piece_s: 7.96e-08
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 150994944]
      backward: [0, 0]
  fused_experts:
    source: fused_triton on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9946
      grouping_slowdown: 2.564
      launch_s: 2.525e-05
      serial_share: 0.9772
      piece_s: 3.304e-09
      fusion: 0.9929
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 4096]
      weights_per_product: [589824, 150994944]
      backward: [0, 0]
  fused_experts_fp8:
    source: fused_triton on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9116
      grouping_slowdown: 1.495
      launch_s: 1.934e-05
      serial_share: 0.166
      piece_s: 1.182e-08
      fusion: 0.5871
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 4096]
      weights_per_product: [2359296, 150994944]
      backward: [0, 0]
  delta_chunked:
    source: sglang on H200 (aic-sglang0.5.14); sglang on H200 (aic-sglang0.5.16)
    basis: interpolated
    coefficients:
      launch_s: 2.003e-05
      piece_s: 1.506e-06
      bandwidth_efficiency: 0.4555
    range:
      all_heads: [8, 4096]
      length: [2, 8192]
      state: [16384, 16384]
      channel_decay: [0, 1]
  gated_delta_fused:
    source: flashinfer on H200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 5.681e-07
      piece_s: 3.134e-06
      tile_depth: 169
      last_wave: 0.9608
    range:
      all_heads: [4, 1024]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 0]
  kda_fused:
    source: flashkda on H200 (aic-vllm0.1.dev19262)
    basis: interpolated
    coefficients:
      launch_s: 2.887e-05
      piece_s: 4.055e-06
      bandwidth_efficiency: 0.7249
      last_wave: 0.4248
    range:
      all_heads: [12, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [1, 1]
  delta_decode:
    source: vllm on H200 (aic-vllm0.1.dev19262); vllm on H200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 3.43e-06
      bandwidth_efficiency: 0.8427
    range:
      all_heads: [4, 49152]
      length: [1, 1]
      state: [16384, 16384]
      channel_decay: [0, 1]
  index_scores:
    source: deepgemm on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 2.579e-06
      efficiency: 0.4391
      tile_depth: 302.7
    range:
      queries: [512, 16384]
      keys: [64, 251024]
      width: [4096, 8192]
      bits: [8, 8]
  index_decode:
    source: deepgemm on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.253e-06
      bandwidth_efficiency: 0.8222
    range:
      queries: [1, 1]
      keys: [128, 262144]
      width: [8192, 8192]
      bits: [8, 8]
  index_top_k:
    source: sgl on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.248e-06
      bandwidth_efficiency: 0.4421
      piece_s: 2.138e-07
      tile_depth: 3991
    range:
      rows: [1, 16384]
      keys: [2049, 202752]
  sparse_attention:
    source: flashmla on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 6.016e-07
      efficiency: 0.6225
      tile_depth: 100
    range:
      queries: [512, 16384]
      keys: [2048, 2048]
      heads_per_kv_head: [64, 64]
      dim_qk: [576, 576]
