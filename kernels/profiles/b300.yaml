format_version: 1
description: NVIDIA B300 (HGX), 288 GB
base: fitted/b300.yaml
borrowed:
  gb300: [cudnn_forward, cudnn_backward]
  b200: [fa2_forward, fa2_backward, mamba2_forward]
kernels:
  # 0.94 of the GB300's efficiencies, as the B200 has of the GB200's.
  cudnn_forward: {basis: derived, coefficients: {efficiency: 0.94}}
  cudnn_backward: {basis: derived, coefficients: {efficiency: 0.83}}
driver_name: {has: [b300]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-b300
  memory_gb: 288
  id: {pci_device: 0x3182, compute_capability: 103}
  nvlinks: 18
  bandwidth_per_nvlink: 50GB/s
  nvlink_domain_gpus: 8
