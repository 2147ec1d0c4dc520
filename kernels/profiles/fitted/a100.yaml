# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/a100.yaml
kernels:
  fa2_forward:
    source: fa2 on A100-SXM-80 (fa-chart); fa2 on A800 (ultraattn)
    basis: interpolated
    coefficients:
      efficiency: 0.8548
      launch_s: 1.604e-05
      softmax_dims: 34.93
      wide_heads: 0.05
      widest_heads: 0.65
      tile_depth: 23.29
      edge_depth: 63.66
      last_wave: 0.9692
      straggler: 0.7356
      key_splitting: 0.9659
      extra_passes: 0.1539
      burst_gain: 0.01036
      burst_s: 0.0007039
    range:
      all_heads: [1, 1024]
      q_len: [256, 524288]
      kv_len: [256, 524288]
      dim_qk: [64, 128]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 0]
  fa2_backward:
    source: fa2 on A100-SXM-80 (fa-chart); fa2 on A800 (ultraattn)
    basis: interpolated
    coefficients:
      efficiency: 0.806
      launch_s: 2.229e-05
      softmax_dims: 62.05
      wide_heads: 0.2
      widest_heads: 0.65
      tile_depth: 9.644
      edge_depth: 64.84
      last_wave: 0.9693
      straggler: 0.2949
      key_splitting: 0.01043
      extra_passes: 1.381
      burst_gain: 0.02323
      burst_s: 0.001494
    range:
      all_heads: [1, 1024]
      q_len: [256, 524288]
      kv_len: [256, 524288]
      dim_qk: [64, 128]
      dim_v: [64, 128]
      causal: [0, 1]
      window: [0, 0]
  gemm:
    source: torch on A100-SXM-80 (aic-sglang0.5.10)
    basis: interpolated
    coefficients:
      efficiency: 0.8083
      launch_s: 3.948e-06
      bandwidth_efficiency: 0.7775
      serial_share: 0.2465
      tile_depth: 198.9
      small_tiles: 0.4378
      last_wave: 0.4558
      extra_passes: 0.2344
      burst_gain: 0.0841
      burst_s: 0.005341
    range:
      m: [1, 32768]
      n: [512, 51200]
      k: [128, 51200]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.7775
      launch_s: 3.948e-06
    range:
      bytes: [0, 0]
  decode:
    source: fa2 on A100-SXM-80 (aic-vllm0.14.0)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.7799
      efficiency: 0.2574
      launch_s: 1.703e-05
      serial_share: 0.4301
      saturating_heads: 9.118
      split_keys: 22060
      piece_s: 2.813e-06
      fp8_slowdown: 0.2
    range:
      all_kv_heads: [1, 16384]
      kv_len: [16, 131072]
      heads_per_kv_head: [1, 64]
      dim_qk: [128, 128]
      fp8: [0, 0]
  experts:
    source: fused_triton on A100-SXM-80 (aic-sglang0.5.10)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.7428
      grouping_slowdown: 0.05
      launch_s: 1.42e-05
      serial_share: 0.01699
      piece_s: 1.678e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 16]
      weights_per_product: [589824, 150994944]
      backward: [0, 0]
  fused_experts:
    source: fused_triton on A100-SXM-80 (aic-sglang0.5.10)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9226
      grouping_slowdown: 2.63
      launch_s: 1.721e-05
      serial_share: 0.9163
      piece_s: 7.105e-09
      fusion: 0.921
      gradient_bytes: 8
    range:
      experts: [1, 384]
      rows_per_expert: [1, 4096]
      weights_per_product: [589824, 150994944]
      backward: [0, 0]
