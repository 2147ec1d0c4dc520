# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/b300.yaml
kernels:
  fa3_forward:
    source: fa3 as trtllm-gen on B300 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.9999
      launch_s: 9.919e-06
      softmax_dims: 168.6
      wide_heads: 0.2364
      tile_depth: 6.246
      edge_depth: 124.8
      last_wave: 0.6405
      straggler: 1.388
      key_splitting: 0.06972
      extra_passes: 2.371
      burst_gain: 0.2841
      burst_s: 0.008865
    range:
      all_heads: [1, 1024]
      q_len: [64, 16384]
      kv_len: [64, 16384]
      dim_qk: [64, 512]
      dim_v: [64, 512]
      causal: [1, 1]
      window: [0, 1024]
  gemm:
    source: trtllm on B300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.6249
      launch_s: 2.185e-06
      bandwidth_efficiency: 0.7948
      serial_share: 0.2978
      tile_depth: 35.56
      small_tiles: 0.06638
      last_wave: 0.2795
      extra_passes: 0.005288
      burst_gain: 0.2112
      burst_s: 0.003784
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp8:
    source: deepgemm+quant on B300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.6616
      launch_s: 5.688e-06
      bandwidth_efficiency: 0.8285
      serial_share: 0.7145
      tile_depth: 456.3
      small_tiles: 0.05514
      last_wave: 0.2416
      extra_passes: 3.126
      burst_gain: 0.2862
      burst_s: 0.00116
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp4:
    source: cutedsl+quant on B300 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      efficiency: 0.3299
      launch_s: 5.879e-06
      bandwidth_efficiency: 0.6949
      serial_share: 0.3948
      tile_depth: 550.7
      small_tiles: 4.848
      last_wave: 0.5248
      extra_passes: 3.17
      burst_gain: 0.267
      burst_s: 0.002067
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.7948
      launch_s: 2.185e-06
    range:
      bytes: [0, 0]
  decode:
    source: trtllm-gen on B300 (aic-vllm0.24.0)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.922
      efficiency: 0.1852
      launch_s: 9.161e-06
      serial_share: 0.4205
      saturating_heads: 3.473
      split_keys: 159600
      piece_s: 3.436e-07
      fp8_slowdown: 0.01358
    range:
      all_kv_heads: [1, 8192]
      kv_len: [128, 131072]
      heads_per_kv_head: [4, 16]
      dim_qk: [64, 256]
      fp8: [0, 1]
  mla_decode:
    source: trtllm on B300 (aic-trtllm1.3.0rc20)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.7201
      efficiency: 0.887
      launch_s: 9.908e-06
      serial_share: 0.05465
      saturating_heads: 7.79
      split_keys: 16220
      piece_s: 6.036e-06
      fp8_slowdown: 0.00705
      fp8_products: 0.5752
    range:
      all_kv_heads: [1, 1024]
      kv_len: [128, 131072]
      heads_per_kv_head: [8, 128]
      dim_qk: [576, 576]
      fp8: [0, 1]
  experts:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9207
      grouping_slowdown: 0.05
      launch_s: 4.55e-06
      serial_share: 0.1092
      piece_s: 1.961e-07
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 18874368]
      backward: [0, 0]
  experts_fp8:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.8672
      grouping_slowdown: 0.05
      launch_s: 9.191e-06
      serial_share: 0.1191
      piece_s: 1.054e-07
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 22020096]
      backward: [0, 0]
  experts_fp4:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9223
      grouping_slowdown: 0.1143
      launch_s: 4.446e-06
      serial_share: 0.1955
      piece_s: 1.39e-08
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 1024]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
  experts_a16:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.9407
      grouping_slowdown: 1.424
      launch_s: 6.585e-06
      serial_share: 0.386
      piece_s: 3.162e-08
      gradient_bytes: 8
      widening_s: 1.451e-11
    range:
      experts: [1, 128]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 12441600]
      backward: [0, 0]
  experts_a8:
    source: flashinfer_trtllm on B300 (aic-sglang0.5.14)
    basis: interpolated
    as_timed: false
    coefficients:
      bandwidth_efficiency: 0.8341
      grouping_slowdown: 0.03827
      launch_s: 6.241e-06
      serial_share: 0.4937
      piece_s: 7.593e-08
      gradient_bytes: 8
      widening_s: 1.8e-11
    range:
      experts: [1, 384]
      rows_per_expert: [1, 512]
      weights_per_product: [3110400, 33030144]
      backward: [0, 0]
