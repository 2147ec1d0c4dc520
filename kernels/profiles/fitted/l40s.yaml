# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/l40s.yaml
kernels:
  fa2_forward:
    source: fa2 on L40S (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 0.5945
      launch_s: 5.427e-06
      softmax_dims: 58.39
      wide_heads: 0.03763
      widest_heads: 0.65
      tile_depth: 30.18
      edge_depth: 30.18
      last_wave: 0.3097
      straggler: 0.2353
      key_splitting: 0.7259
      extra_passes: 0.4541
      burst_gain: 0.172
      burst_s: 0.00907
    range:
      all_heads: [8, 16384]
      q_len: [16, 16384]
      kv_len: [16, 16384]
      dim_qk: [64, 256]
      dim_v: [64, 256]
      causal: [1, 1]
      window: [0, 0]
  gemm:
    source: torch on L40S (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      efficiency: 0.511
      launch_s: 4.207e-07
      bandwidth_efficiency: 0.7724
      serial_share: 0.2517
      tile_depth: 49.61
      small_tiles: 0.2062
      last_wave: 0.3734
      extra_passes: 0.01098
      burst_gain: 0.2884
      burst_s: 0.002522
    range:
      m: [1, 32768]
      n: [1536, 16384]
      k: [1536, 16384]
      batch: [1, 1]
  gemm_fp8:
    source: sgl+quant on L40S (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      efficiency: 0.441
      launch_s: 1.007e-06
      bandwidth_efficiency: 0.7272
      serial_share: 0.1229
      tile_depth: 94.69
      small_tiles: 0.08701
      last_wave: 0.27
      extra_passes: 3.693
      burst_gain: 0.2788
      burst_s: 0.001072
    range:
      m: [1, 32768]
      n: [1536, 16384]
      k: [1536, 16384]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.7724
      launch_s: 4.207e-07
    range:
      bytes: [0, 0]
  decode:
    source: fa2 on L40S (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.809
      efficiency: 0.6074
      launch_s: 8.909e-06
      serial_share: 0.2171
      saturating_heads: 4.155
      split_keys: 5258
      piece_s: 2.333e-06
      fp8_slowdown: 0.2
    range:
      all_kv_heads: [1, 16384]
      kv_len: [16, 131072]
      heads_per_kv_head: [1, 64]
      dim_qk: [128, 128]
      fp8: [0, 0]
  experts:
    source: fused_triton on L40S (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.5882
      grouping_slowdown: 0.05
      launch_s: 1.978e-07
      serial_share: 0.1048
      piece_s: 2.759e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 150994944]
      backward: [0, 0]
  fused_experts:
    source: fused_triton on L40S (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.555
      grouping_slowdown: 1.21
      launch_s: 2.179e-07
      serial_share: 0.4195
      piece_s: 2.81e-08
      fusion: 0.006128
      gradient_bytes: 8
    range:
      experts: [1, 160]
      rows_per_expert: [1, 4096]
      weights_per_product: [589824, 150994944]
      backward: [0, 0]
  delta_chunked:
    source: sglang on L40S (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 5.039e-06
      piece_s: 2.447e-08
      bandwidth_efficiency: 0.7791
    range:
      all_heads: [8, 4096]
      length: [2, 32768]
      state: [16384, 16384]
      channel_decay: [0, 0]
  delta_decode:
    source: sglang on L40S (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      launch_s: 2.011e-06
      bandwidth_efficiency: 0.7673
    range:
      all_heads: [8, 32768]
      length: [1, 1]
      state: [16384, 16384]
      channel_decay: [0, 0]
