# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/h100.yaml
kernels:
  fa2_forward:
    source: fa2 on H100-SXM (fa-chart); fa2 on H800 (ultraattn)
    basis: interpolated
    coefficients:
      efficiency: 0.5026
      launch_s: 1.302e-05
      softmax_dims: 62.88
      wide_heads: 0.2346
      widest_heads: 0.65
      tile_depth: 29.52
      edge_depth: 82.63
      last_wave: 0.6167
      straggler: 0.6845
      key_splitting: 0.9458
      extra_passes: 0.2772
      burst_gain: 0.004284
      burst_s: 0.0009525
    range:
      all_heads: [1, 1024]
      q_len: [256, 524288]
      kv_len: [256, 524288]
      dim_qk: [64, 256]
      dim_v: [64, 256]
      causal: [0, 1]
      window: [0, 0]
  fa2_backward:
    source: fa2 on H100-SXM (fa-chart); fa2 on H800 (ultraattn)
    basis: interpolated
    coefficients:
      efficiency: 0.4135
      launch_s: 1.802e-05
      softmax_dims: 49.81
      wide_heads: 0.2
      widest_heads: 0.65
      tile_depth: 13.87
      edge_depth: 75.71
      last_wave: 0.8266
      straggler: 0.1272
      key_splitting: 0.003277
      extra_passes: 1.259
      burst_gain: 0.004704
      burst_s: 0.001401
    range:
      all_heads: [1, 1024]
      q_len: [256, 524288]
      kv_len: [256, 524288]
      dim_qk: [64, 128]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 0]
  fa3_forward:
    source: fa3 on H100-SXM (aic-vllm0.24.0); fa3 on H100-SXM (fa-chart); fa3 on H200 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 0.9084
      launch_s: 1.212e-05
      softmax_dims: 134.8
      wide_heads: 0.001226
      widest_heads: 0.65
      tile_depth: 10.76
      edge_depth: 36.88
      last_wave: 0.2357
      straggler: 0.3299
      key_splitting: 0.2479
      extra_passes: 1.601
      burst_gain: 0.2156
      burst_s: 0.00941
    range:
      all_heads: [1, 16384]
      q_len: [16, 16384]
      kv_len: [16, 16384]
      dim_qk: [64, 256]
      dim_v: [64, 256]
      causal: [0, 1]
      window: [0, 128]
  gemm:
    source: torch on H100-SXM (aic-sglang0.5.14); torch on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      efficiency: 0.6843
      launch_s: 3.081e-06
      bandwidth_efficiency: 0.8513
      serial_share: 0.2226
      tile_depth: 137.2
      small_tiles: 0.00354
      last_wave: 0.7752
      extra_passes: 0.08252
      burst_gain: 0.2711
      burst_s: 0.00109
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp8:
    source: deepgemm+quant on H100-SXM (aic-sglang0.5.14); deepgemm+quant on H200 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      efficiency: 0.6218
      launch_s: 4.559e-06
      bandwidth_efficiency: 0.8457
      serial_share: 0.48
      tile_depth: 187.1
      small_tiles: 0.3758
      last_wave: 0.4327
      extra_passes: 3.9
      burst_gain: 0.2496
      burst_s: 0.001868
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.8513
      launch_s: 3.081e-06
    range:
      bytes: [0, 0]
  decode:
    source: fa3 on H100-SXM (aic-sglang0.5.14); fa3 on H100-SXM (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9462
      efficiency: 0.2523
      launch_s: 1.204e-05
      serial_share: 0.4704
      saturating_heads: 3.666
      split_keys: 98510
      piece_s: 3.015e-06
      fp8_slowdown: 0.1582
    range:
      all_kv_heads: [1, 16384]
      kv_len: [16, 131072]
      heads_per_kv_head: [1, 64]
      dim_qk: [64, 256]
      fp8: [0, 1]
  mla_decode:
    source: trtllm on H100-SXM (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9339
      efficiency: 0.7644
      launch_s: 1.345e-05
      serial_share: 0.2599
      saturating_heads: 3.837
      split_keys: 33670
      piece_s: 7.9e-06
      fp8_slowdown: 0.2
      fp8_products: 0
    range:
      all_kv_heads: [1, 1024]
      kv_len: [16, 131072]
      heads_per_kv_head: [4, 128]
      dim_qk: [576, 576]
      fp8: [0, 0]
  experts:
    source: fused_triton on H100-SXM (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8476
      grouping_slowdown: 0.05
      launch_s: 1.434e-05
      serial_share: 0.05369
      piece_s: 8.39e-08
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 150994944]
      backward: [0, 0]
  experts_fp8:
    source: deepgemm on H800 (infersim)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8996
      grouping_slowdown: 0.004576
      launch_s: 9.861e-06
      serial_share: 0.5097
      piece_s: 4.94e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 256]
      rows_per_expert: [2, 32768]
      weights_per_product: [14680064, 29360128]
      backward: [0, 0]
  fused_experts:
    source: fused_triton on H100-SXM (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9179
      grouping_slowdown: 3.162
      launch_s: 1.872e-05
      serial_share: 0.9711
      piece_s: 4.419e-09
      fusion: 0.9922
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 4096]
      weights_per_product: [589824, 150994944]
      backward: [0, 0]
  fused_experts_fp8:
    source: fused_triton on H100-SXM (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.934
      grouping_slowdown: 1.938
      launch_s: 1.768e-05
      serial_share: 0.2189
      piece_s: 1.667e-08
      fusion: 0.6046
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 4096]
      weights_per_product: [2359296, 150994944]
      backward: [0, 0]
  delta_chunked:
    source: sglang on H100-SXM (aic-sglang0.5.14); sglang on H100-SXM (aic-sglang0.5.16)
    basis: interpolated
    coefficients:
      launch_s: 2.042e-05
      piece_s: 1.049e-06
      bandwidth_efficiency: 0.5924
    range:
      all_heads: [8, 4096]
      length: [2, 32768]
      state: [16384, 16384]
      channel_decay: [0, 1]
  gated_delta_fused:
    source: flashinfer on H100-SXM (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 1.445e-07
      piece_s: 3.079e-06
      tile_depth: 191.7
      last_wave: 0.974
    range:
      all_heads: [4, 1024]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 0]
  kda_fused:
    source: flashkda on H100-SXM (aic-vllm0.1.dev19262)
    basis: interpolated
    coefficients:
      launch_s: 2.531e-05
      piece_s: 3.883e-06
      bandwidth_efficiency: 0.7061
      last_wave: 0.2975
    range:
      all_heads: [12, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [1, 1]
  delta_decode:
    source: vllm on H100-SXM (aic-vllm0.1.dev19262); vllm on H100-SXM (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 2.858e-06
      bandwidth_efficiency: 0.8862
    range:
      all_heads: [4, 49152]
      length: [1, 1]
      state: [16384, 16384]
      channel_decay: [0, 1]
  index_scores:
    source: deepgemm on H100-SXM (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 2.942e-06
      efficiency: 0.4487
      tile_depth: 273.3
    range:
      queries: [512, 16384]
      keys: [64, 251024]
      width: [4096, 8192]
      bits: [8, 8]
  index_decode:
    source: deepgemm on H100-SXM (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.417e-06
      bandwidth_efficiency: 0.8269
    range:
      queries: [1, 1]
      keys: [128, 262144]
      width: [8192, 8192]
      bits: [8, 8]
  index_top_k:
    source: sgl on H100-SXM (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 3.342e-06
      bandwidth_efficiency: 0.458
      piece_s: 2.139e-07
      tile_depth: 1500
    range:
      rows: [1, 16384]
      keys: [2049, 202752]
  sparse_attention:
    source: flashmla on H100-SXM (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 7.008e-07
      efficiency: 0.6322
      tile_depth: 99.99
    range:
      queries: [512, 16384]
      keys: [2048, 2048]
      heads_per_kv_head: [64, 64]
      dim_qk: [576, 576]
