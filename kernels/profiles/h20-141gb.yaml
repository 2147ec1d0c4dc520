format_version: 1
description: NVIDIA H20, 141 GB
base: h20
memory: 143156MiB  # nvidia-smi gives it the H200's 143,771 MiB, of which CUDA sees this
memory_bandwidth: 4800GB/s  # tile-ai/TileOPs' profile of it
driver_name: {has: [h20-3e]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: hgx-h20
  memory_gb: 141
  id: {pci_device: 0x232c, compute_capability: 90}
  nvlinks: 18
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
