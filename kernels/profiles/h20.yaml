format_version: 1
description: NVIDIA H20, 96 GB
base: fitted/h20.yaml
driver_name: {has: [h20], lacks: [h200]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: hgx-h20
  memory_gb: 96
  id: {pci_device: 0x2329, compute_capability: 90}
  nvlinks: 18
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
