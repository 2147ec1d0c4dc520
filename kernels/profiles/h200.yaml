format_version: 1
description: NVIDIA H200 SXM, 141 GB
base: fitted/h200.yaml
borrowed:
  h100: [fa2_forward, fa2_backward, experts_fp8]
kernels:
  decode:
    # Its SMs are the H100's, so one split reads as fast as there, and it takes 1.42 times as many to use its bandwidth.
    # Its own fit is within the rows' scatter of this, but would let an H100 win by 2% on some caches.
    coefficients: {saturating_heads: 5.2, split_keys: 98510}
  experts_a16:  # Marlin, which the engines run here too, with the RTX PRO 6000's fit
    source: marlin on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: scaled
    coefficients: {bandwidth_efficiency: 0.8065, grouping_slowdown: 0.05123, launch_s: 3.395e-06, serial_share: 0.1247,
                   piece_s: 3.404e-07, fusion: 0.5819, widening_s: 3.465e-11}
driver_name: {has: [h200], lacks: [gh200]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-h200
  memory_gb: 141
  id: {pci_device: 0x2335, compute_capability: 90}
  nvlinks: 18
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
