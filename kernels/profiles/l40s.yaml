format_version: 1
description: NVIDIA L40S, 48 GB
base: fitted/l40s.yaml
borrowed:
  a100: [fa2_backward]
  h100: [mla_decode, experts_fp8]
kernels:
  fa2_backward:
    # Its power limit holds it far below the A100's share of the peak. This is 0.86 of its own forward rate, as on an A100.
    coefficients: {efficiency: 0.52}
driver_name: {has: [l40s]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: pcie-l40s
  memory_gb: 48
  id: {pci_device: 0x26b9, compute_capability: 89}
  nvlinks: 0
  # For a cluster that is given NVLinks all the same.
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 4
