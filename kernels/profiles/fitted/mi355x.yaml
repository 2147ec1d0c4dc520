# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md.
format_version: 1
base: ../datasheets/mi355x.yaml
kernels:
  cudnn_forward:
    source: cudnn as aiter-asm on MI355X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.6285
      launch_s: 1.621e-05
      softmax_dims: 30.02
      wide_heads: 0.05
      widest_heads: 0.65
      tile_depth: 92.45
      edge_depth: 50.85
      last_wave: 0.7
      straggler: 0.2758
      key_splitting: 0.3
      extra_passes: 1.591
      burst_gain: 0.1033
      burst_s: 0.00593
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  cudnn_backward:
    source: cudnn as aiter-asm on MI355X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.545
      launch_s: 3.886e-05
      softmax_dims: 30.01
      wide_heads: 0.2
      widest_heads: 0.65
      tile_depth: 298.9
      edge_depth: 148.3
      last_wave: 0.7
      straggler: 0.1755
      key_splitting: 0.01
      extra_passes: 0.4155
      burst_gain: 0.1058
      burst_s: 0.0007133
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  fa2_forward:
    source: fa2 as aiter-asm on MI355X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.6285
      launch_s: 1.621e-05
      softmax_dims: 30.02
      wide_heads: 0.05
      widest_heads: 0.65
      tile_depth: 92.45
      edge_depth: 50.85
      last_wave: 0.7
      straggler: 0.2758
      key_splitting: 0.3
      extra_passes: 1.591
      burst_gain: 0.1033
      burst_s: 0.00593
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  fa2_backward:
    source: fa2 as aiter-asm on MI355X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.3763
      launch_s: 2.521e-05
      softmax_dims: 30.04
      wide_heads: 0.2
      widest_heads: 0.65
      tile_depth: 154.3
      edge_depth: 131.6
      last_wave: 0.7
      straggler: 0.1091
      key_splitting: 0.01
      extra_passes: 0.5685
      burst_gain: 0.03208
      burst_s: 0.001614
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  fa3_forward:
    source: fa3 as aiter-asm on MI355X (aiter-mha)
    basis: interpolated
    coefficients:
      efficiency: 0.6285
      launch_s: 1.621e-05
      softmax_dims: 30.02
      wide_heads: 0.05
      widest_heads: 0.65
      tile_depth: 92.45
      edge_depth: 50.85
      last_wave: 0.7
      straggler: 0.2758
      key_splitting: 0.3
      extra_passes: 1.591
      burst_gain: 0.1033
      burst_s: 0.00593
    range:
      all_heads: [32, 512]
      q_len: [1024, 16384]
      kv_len: [1024, 16384]
      dim_qk: [128, 128]
      dim_v: [128, 128]
      causal: [0, 1]
      window: [0, 0]
  gemm:
    source: aiter on MI355X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      efficiency: 0.6273
      launch_s: 3.505e-06
      bandwidth_efficiency: 0.8655
      serial_share: 0.9774
      tile_depth: 317.2
      small_tiles: 0.6043
      last_wave: 0.4412
      extra_passes: 1.822
      burst_gain: 0.01187
      burst_s: 0.004979
    range:
      m: [1, 32768]
      n: [16, 201088]
      k: [512, 28672]
      batch: [1, 1]
  gemm_fp8:
    source: aiter-preshuffle on MI355X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      efficiency: 0.5583
      launch_s: 2.994e-06
      bandwidth_efficiency: 0.8598
      serial_share: 0.9269
      tile_depth: 624.9
      small_tiles: 0.9034
      last_wave: 0.5505
      extra_passes: 3.451
      burst_gain: 0.004224
      burst_s: 0.003441
    range:
      m: [1, 131072]
      n: [64, 57344]
      k: [128, 28672]
      batch: [1, 1]
  gemm_fp4:
    source: aiter on MI355X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      efficiency: 0.5851
      launch_s: 6.746e-06
      bandwidth_efficiency: 0.7477
      serial_share: 0.6105
      tile_depth: 1094
      small_tiles: 0.3542
      last_wave: 0.427
      extra_passes: 3.521
      burst_gain: 0.01482
      burst_s: 0.003664
    range:
      m: [1, 838784]
      n: [128, 951552]
      k: [256, 738560]
      batch: [1, 1]
  memory:
    source: the bandwidth-bound rows of gemm
    basis: extrapolated
    coefficients:
      bandwidth_efficiency: 0.8655
      launch_s: 3.505e-06
    range:
      bytes: [0, 0]
  experts:
    source: aiter on MI355X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9524
      grouping_slowdown: 0.05
      launch_s: 7.004e-06
      serial_share: 0.1792
      piece_s: 2.619e-07
      fusion: 0
      gradient_bytes: 8
    range:
      experts: [8, 128]
      rows_per_expert: [1, 16]
      weights_per_product: [2359296, 2359296]
      backward: [0, 0]
  experts_fp8:
    source: aiter on MI355X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.9851
      grouping_slowdown: 0.7458
      launch_s: 1.073e-05
      serial_share: 0.1679
      piece_s: 3.135e-08
      fusion: 0.2348
      gradient_bytes: 8
    range:
      experts: [8, 161]
      rows_per_expert: [1, 7993]
      weights_per_product: [1474560, 11796480]
      backward: [0, 0]
  experts_fp4:
    source: aiter on MI355X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8545
      grouping_slowdown: 1.387
      launch_s: 5.499e-06
      serial_share: 0.2023
      piece_s: 1.357e-08
      fusion: 0.6544
      gradient_bytes: 8
    range:
      experts: [5, 896]
      rows_per_expert: [1, 8192]
      weights_per_product: [1179648, 22020096]
      backward: [0, 0]
  experts_a16:
    source: aiter on MI355X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.7818
      grouping_slowdown: 0.04219
      launch_s: 8.091e-06
      serial_share: 0.0939
      piece_s: 8.54e-08
      fusion: 0.8769
      gradient_bytes: 8
      widening_s: 7.643e-12
    range:
      experts: [4, 896]
      rows_per_expert: [1, 293]
      weights_per_product: [2064384, 14155776]
      backward: [0, 0]
  experts_a8:
    source: aiter on MI355X-class (aiter-tuned)
    basis: interpolated
    coefficients:
      bandwidth_efficiency: 0.8332
      grouping_slowdown: 0.2039
      launch_s: 5.023e-06
      serial_share: 0.0947
      piece_s: 1.42e-08
      fusion: 0.5325
      gradient_bytes: 8
      widening_s: 1.5e-11
    range:
      experts: [4, 896]
      rows_per_expert: [1, 3072]
      weights_per_product: [1572864, 33030144]
      backward: [0, 0]
