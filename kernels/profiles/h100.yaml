format_version: 1
description: NVIDIA H100 SXM, 80 GB
base: fitted/h100.yaml
borrowed:
  h200: [cudnn_forward, cudnn_backward, cudnn_fp8_forward, cudnn_fp8_backward]
kernels:
  experts_a16:  # Marlin, which the engines run here too, with the RTX PRO 6000's fit
    source: marlin on RTX-PRO-6000 (aic-sglang0.5.14)
    basis: scaled
    coefficients: {bandwidth_efficiency: 0.8065, grouping_slowdown: 0.05123, launch_s: 3.395e-06, serial_share: 0.1247,
                   piece_s: 3.404e-07, fusion: 0.5819, widening_s: 3.465e-11}
driver_name: {has: [h100]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-h100
  memory_gb: 80
  id: {pci_device: 0x2330, compute_capability: 90}
  nvlinks: 18
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
