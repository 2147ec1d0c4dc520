# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/mi300x.yaml
kernels:
  cudnn_forward:
    source: cudnn as aiter-asm on MI300X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.5038
      launch_s: 1.569e-05
      softmax_dims: 30.04
      wide_heads: 0.05
      widest_heads: 0.65
      tile_depth: 78.54
      edge_depth: 142.7
      last_wave: 0.308
      straggler: 0.2762
      key_splitting: 0.2939
      extra_passes: 0.7136
      burst_gain: 0.0316
      burst_s: 0.002414
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  cudnn_backward:
    source: cudnn as aiter-asm on MI300X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.4159
      launch_s: 1.862e-06
      softmax_dims: 30.03
      wide_heads: 0.2
      widest_heads: 0.65
      tile_depth: 341.4
      edge_depth: 43.44
      last_wave: 0.626
      straggler: 0.4228
      key_splitting: 0.01058
      extra_passes: 0.5616
      burst_gain: 0.0834
      burst_s: 0.004188
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  fa2_forward:
    source: fa2 as aiter-asm on MI300X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.5038
      launch_s: 1.569e-05
      softmax_dims: 30.04
      wide_heads: 0.05
      widest_heads: 0.65
      tile_depth: 78.54
      edge_depth: 142.7
      last_wave: 0.308
      straggler: 0.2762
      key_splitting: 0.2939
      extra_passes: 0.7136
      burst_gain: 0.0316
      burst_s: 0.002414
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  fa2_backward:
    source: fa2 as aiter-asm on MI300X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.4159
      launch_s: 1.862e-06
      softmax_dims: 30.03
      wide_heads: 0.2
      widest_heads: 0.65
      tile_depth: 341.4
      edge_depth: 43.44
      last_wave: 0.626
      straggler: 0.4228
      key_splitting: 0.01058
      extra_passes: 0.5616
      burst_gain: 0.0834
      burst_s: 0.004188
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  fa3_forward:
    source: fa3 as aiter-asm on MI300X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.5038
      launch_s: 1.569e-05
      softmax_dims: 30.04
      wide_heads: 0.05
      widest_heads: 0.65
      tile_depth: 78.54
      edge_depth: 142.7
      last_wave: 0.308
      straggler: 0.2762
      key_splitting: 0.2939
      extra_passes: 0.7136
      burst_gain: 0.0316
      burst_s: 0.002414
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  gemm:
    source: aiter on MI300X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      efficiency: 0.4016
      launch_s: 1.606e-06
      bandwidth_efficiency: 0.5942
      serial_share: 0.763
      tile_depth: 25.13
      small_tiles: 0.1434
      last_wave: 0.4138
      extra_passes: 0.01094
      burst_gain: 0.02534
      burst_s: 0.002338
    range:
      m: [1, 16384]
      n: [1280, 8192]
      k: [1024, 8192]
      batch: [16, 16]
  gemm_fp8:
    source: aiter on MI300X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      efficiency: 0.3226
      launch_s: 1.741e-06
      bandwidth_efficiency: 0.4894
      serial_share: 0.571
      tile_depth: 160.8
      small_tiles: 1.079
      last_wave: 0.3503
      extra_passes: 3.653
      burst_gain: 0.06618
      burst_s: 0.005187
    range:
      m: [1, 80000]
      n: [256, 25600]
      k: [256, 12800]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.5942
      launch_s: 1.606e-06
    range:
      bytes: [0, 0]
  experts:
    source: aiter on MI300X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.7165
      grouping_slowdown: 0.05
      launch_s: 4.789e-06
      serial_share: 0.09998
      piece_s: 2.104e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [8, 128]
      rows_per_expert: [1, 16]
      weights_per_product: [1179648, 2359296]
      backward: [0, 0]
  experts_fp8:
    source: aiter on MI300X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8595
      grouping_slowdown: 0.08014
      launch_s: 5.607e-06
      serial_share: 0.8568
      piece_s: 1.016e-07
      fusion: 0.9975
      gradient_bytes: 8
    range:
      experts: [8, 384]
      rows_per_expert: [1, 4469]
      weights_per_product: [2359296, 22020096]
      backward: [0, 0]
