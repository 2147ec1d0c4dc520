# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/h20.yaml
kernels:
  fa3_forward:
    source: fa3 on H20 (infersim)
    basis: interpolated
    coefficients:
      efficiency: 0.9984
      launch_s: 2.151e-05
      softmax_dims: 16.11
      wide_heads: 0.001265
      widest_heads: 0.65
      tile_depth: 10.85
      edge_depth: 37.99
      last_wave: 0.2383
      straggler: 0.242
      key_splitting: 0.2479
      extra_passes: 2.39
      burst_gain: 0.02677
      burst_s: 0.001662
    range:
      all_heads: [16, 64]
      q_len: [1024, 32768]
      kv_len: [1024, 32768]
      dim_qk: [128, 256]
      dim_v: [128, 256]
      causal: [1, 1]
      window: [0, 0]
  gemm_fp8:
    source: deepgemm on H20 (infersim)
    basis: interpolated
    coefficients:
      efficiency: 0.9464
      launch_s: 3.725e-06
      bandwidth_efficiency: 0.9905
      serial_share: 0.9503
      tile_depth: 65.94
      small_tiles: 0.183
      last_wave: 0.09181
      extra_passes: 3.336
      burst_gain: 0.003688
      burst_s: 0.002702
    range:
      m: [8, 131072]
      n: [576, 51200]
      k: [512, 25600]
      batch: [1, 1]
  decode:
    source: flashinfer on H20 (infersim)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.7558
      efficiency: 0.4671
      launch_s: 1.96e-05
      serial_share: 0.009739
      saturating_heads: 0.7792
      split_keys: 87740
      piece_s: 3.421e-07
      fp8_slowdown: 0.5226
    range:
      all_kv_heads: [1, 4096]
      kv_len: [1024, 131072]
      heads_per_kv_head: [4, 128]
      dim_qk: [128, 256]
      fp8: [0, 1]
  mla_decode:
    source: flashinfer on H20 (infersim)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9412
      efficiency: 0.735
      launch_s: 1.938e-05
      serial_share: 0.2226
      saturating_heads: 2.266
      split_keys: 32760
      piece_s: 2.209e-06
      fp8_slowdown: 0.2
      fp8_products: 0
    range:
      all_kv_heads: [1, 512]
      kv_len: [1024, 131072]
      heads_per_kv_head: [128, 128]
      dim_qk: [576, 576]
      fp8: [0, 0]
  experts_fp8:
    source: deepgemm on H20 (infersim)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8469
      grouping_slowdown: 0.07012
      launch_s: 7.634e-06
      serial_share: 0.8644
      piece_s: 2.551e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [2, 65536]
      weights_per_product: [1048576, 17039360]
      backward: [0, 0]
