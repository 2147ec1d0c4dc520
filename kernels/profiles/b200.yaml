format_version: 1
description: NVIDIA B200 (HGX), 180 GB
base: fitted/b200.yaml
driver_name: {has: [b200]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-b200
  memory_gb: 180
  id: {pci_device: 0x2901, compute_capability: 100}
  nvlinks: 18
  bandwidth_per_nvlink: 50GB/s
  nvlink_domain_gpus: 8
