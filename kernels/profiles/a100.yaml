format_version: 1
description: NVIDIA A100 SXM, 80 GB
base: fitted/a100.yaml
borrowed:
  h100: [mla_decode]  # the A100's own rows reach a fifth of its bandwidth, which is no limit of the GPU
driver_name: {has: [a100]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-a100
  memory_gb: 80
  id: {pci_device: 0x20b2, compute_capability: 80}
  nvlinks: 12
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 4
