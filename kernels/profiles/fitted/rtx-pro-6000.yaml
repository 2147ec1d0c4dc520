# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/rtx-pro-6000.yaml
kernels:
  fa2_forward:
    source: fa2 on RTX-PRO-6000 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 0.8295
      launch_s: 6.434e-06
      softmax_dims: 57.74
      wide_heads: 0.05256
      widest_heads: 0.65
      tile_depth: 15.95
      edge_depth: 72.84
      last_wave: 0.1436
      straggler: 0.3987
      key_splitting: 0.657
      extra_passes: 0.8427
      burst_gain: 0.1081
      burst_s: 0.001174
    range:
      all_heads: [1, 1024]
      q_len: [64, 16384]
      kv_len: [64, 16384]
      dim_qk: [64, 256]
      dim_v: [64, 256]
      causal: [1, 1]
      window: [0, 1024]
  gemm:
    source: torch on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      efficiency: 0.8301
      launch_s: 1.98e-06
      bandwidth_efficiency: 0.9357
      serial_share: 0.2191
      tile_depth: 67.68
      small_tiles: 0.2819
      last_wave: 0.3079
      extra_passes: 0.05822
      burst_gain: 0.05539
      burst_s: 0.006371
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp8:
    source: trtllm+quant on RTX-PRO-6000 (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      efficiency: 0.8301
      launch_s: 1.139e-05
      bandwidth_efficiency: 0.9546
      serial_share: 0.3519
      tile_depth: 29.76
      small_tiles: 0.2035
      last_wave: 0.3636
      extra_passes: 4.203
      burst_gain: 0.05135
      burst_s: 0.004991
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  gemm_fp4:
    source: cutlass+quant on RTX-PRO-6000 (aic-sglang0.5.14); cutlass+quant on RTX-PRO-6000 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      efficiency: 0.6533
      launch_s: 5.478e-06
      bandwidth_efficiency: 0.8891
      serial_share: 0.5671
      tile_depth: 2.907
      small_tiles: 4.822
      last_wave: 0.5266
      extra_passes: 2.35
      burst_gain: 0.2655
      burst_s: 0.008075
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.9357
      launch_s: 1.98e-06
    range:
      bytes: [0, 0]
  decode:
    source: flashinfer on RTX-PRO-6000 (aic-sglang0.5.14); flashinfer on RTX-PRO-6000 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9505
      efficiency: 0.655
      launch_s: 7.979e-06
      serial_share: 0.1605
      saturating_heads: 2.382
      split_keys: 8401
      piece_s: 6.863e-07
      fp8_slowdown: 0.01517
    range:
      all_kv_heads: [1, 8192]
      kv_len: [128, 131072]
      heads_per_kv_head: [4, 16]
      dim_qk: [64, 256]
      fp8: [0, 1]
  mla_decode:
    source: trtllm on RTX-PRO-6000 (aic-trtllm1.3.0rc20)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.7179
      efficiency: 0.8511
      launch_s: 4.854e-06
      serial_share: 0.952
      saturating_heads: 84.25
      split_keys: 629500
      piece_s: 9.729e-06
      fp8_slowdown: 0.4629
      fp8_products: 0.9928
    range:
      all_kv_heads: [1, 1024]
      kv_len: [128, 131072]
      heads_per_kv_head: [8, 128]
      dim_qk: [576, 576]
      fp8: [0, 1]
  experts:
    source: fused_triton on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.928
      grouping_slowdown: 0.05
      launch_s: 4.997e-06
      serial_share: 0.06049
      piece_s: 1.61e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 88080384]
      backward: [0, 0]
  experts_fp8:
    source: fused_triton on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9352
      grouping_slowdown: 0.05
      launch_s: 1.223e-05
      serial_share: 0.04713
      piece_s: 1.433e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 16]
      weights_per_product: [1572864, 88080384]
      backward: [0, 0]
  experts_fp4:
    source: flashinfer_cutlass on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9031
      grouping_slowdown: 0.2131
      launch_s: 1.295e-05
      serial_share: 0.1726
      piece_s: 4.126e-07
      fusion: 0.01365
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 1024]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
  experts_a16:
    source: marlin on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8065
      grouping_slowdown: 0.05123
      launch_s: 3.395e-06
      serial_share: 0.1247
      piece_s: 3.404e-07
      fusion: 0.5819
      gradient_bytes: 8
      widening_s: 3.465e-11
    range:
      experts: [4, 128]
      rows_per_expert: [1, 512]
      weights_per_product: [12441600, 12441600]
      backward: [0, 0]
  fused_experts:
    source: fused_triton on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9989
      grouping_slowdown: 1.484
      launch_s: 3.541e-06
      serial_share: 0.8063
      piece_s: 1.112e-08
      fusion: 0.03596
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 4096]
      weights_per_product: [589824, 88080384]
      backward: [0, 0]
  fused_experts_fp8:
    source: fused_triton on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9534
      grouping_slowdown: 1.714
      launch_s: 1.428e-05
      serial_share: 0.2324
      piece_s: 2.495e-08
      fusion: 0.5026
      gradient_bytes: 8
    range:
      experts: [1, 512]
      rows_per_expert: [1, 4096]
      weights_per_product: [1572864, 88080384]
      backward: [0, 0]
  delta_chunked:
    source: sglang on RTX-PRO-6000 (aic-sglang0.5.14); sglang on RTX-PRO-6000 (aic-sglang0.5.16)
    basis: interpolated
    coefficients:
      launch_s: 1.832e-05
      piece_s: 3.583e-07
      bandwidth_efficiency: 0.943
    range:
      all_heads: [4, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [0, 1]
  kda_fused:
    source: flashkda on RTX-PRO-6000 (aic-vllm0.1.dev19262)
    basis: interpolated
    coefficients:
      launch_s: 1.28e-05
      piece_s: 3.558e-06
      bandwidth_efficiency: 0.5222
      last_wave: 0.9393
    range:
      all_heads: [12, 1536]
      length: [64, 32768]
      state: [16384, 16384]
      channel_decay: [1, 1]
  delta_decode:
    source: vllm on RTX-PRO-6000 (aic-vllm0.1.dev19262); vllm on RTX-PRO-6000 (aic-vllm0.24.0)
    basis: interpolated
    coefficients:
      launch_s: 1.356e-06
      bandwidth_efficiency: 0.9264
    range:
      all_heads: [4, 49152]
      length: [1, 1]
      state: [16384, 16384]
      channel_decay: [0, 1]
