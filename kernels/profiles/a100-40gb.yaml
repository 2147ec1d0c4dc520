format_version: 1
description: NVIDIA A100 SXM, 40 GB
base: a100
memory: 39.38GiB  # as CUDA reports it
memory_bandwidth: 1555GB/s  # glennklockwood.com/garden/processors/A100
driver_name: {has: [a100, '40']}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-a100
  memory_gb: 40
  id: {pci_device: 0x20b0, compute_capability: 80}
  nvlinks: 12
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 4
