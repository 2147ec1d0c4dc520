format_version: 1
description: one CPU core, as a base for calibrating the runner's cpu back end
# Ceilings that one core does not reach (AMX gives 1,024 FLOPs a cycle in bf16, at up to 4.8 GHz). Calibration finds the
# share that it does.
peak_flops: 5TFLOP/s
memory: 8GiB
memory_bandwidth: 100GB/s
sms: 1
tile_rows: 1
driver_name: {has: [cpu]}
kernels:
  cudnn_forward:
    source: a guess for plain loops
    coefficients: &loops {efficiency: 0.0012, launch_s: 2e-6, softmax_dims: 16, wide_heads: 0.001, tile_depth: 2, edge_depth: 1}
  cudnn_backward: {source: a guess for plain loops, coefficients: *loops}
  gemm: {source: a guess for plain loops, coefficients: {efficiency: 0.0012, launch_s: 1e-6, tile_depth: 2}}
  decode: {source: a guess for plain loops, coefficients: {efficiency: 0.0012, bandwidth_efficiency: 0.1}}
  memory: {source: a guess for plain loops, coefficients: {bandwidth_efficiency: 0.1, launch_s: 1e-6}}
