format_version: 1
description: NVIDIA RTX PRO 6000 Blackwell Server Edition, 96 GB
base: fitted/rtx-pro-6000.yaml
borrowed:
  a100: [fa2_backward]
  b200: [mamba2_forward]
kernels:
  fa2_backward: {basis: derived, coefficients: {efficiency: 0.72}}  # 0.86 of its own forward rate, as on an A100
  # The timed kernel gives a sequence one SM, which is no limit of the GPU. This splits a cache as its decode does.
  mla_decode: {basis: extrapolated, coefficients: {saturating_heads: 2.4, split_keys: 8400}}
driver_name: {has: [rtx, pro, '6000'], lacks: [workstation, max-q, 6000d]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: pcie-rtx-pro-6000
  memory_gb: 96
  id: {pci_device: 0x2bb5, compute_capability: 120}
  nvlinks: 0
  # For a cluster that is given NVLinks all the same.
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
