format_version: 1
description: NVIDIA H20, 96 GB
base: fitted/h20.yaml
kernels:
  gemm:  # as its fp8 products
    basis: derived
    coefficients: {efficiency: 0.946, tile_depth: 66, small_tiles: 0.18, last_wave: 0.09, burst_gain: 0.004}
  # What Triton loses on the H100 is not the tensor cores' time, and those take 6.7 times as long here.
  fused_experts: {coefficients: {grouping_slowdown: 0.47}}
  fused_experts_fp8: {coefficients: {grouping_slowdown: 0.29}}
driver_name: {has: [h20], lacks: [h200]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: hgx-h20
  memory_gb: 96
  id: {pci_device: 0x2329, compute_capability: 90}
  nvlinks: 18
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
