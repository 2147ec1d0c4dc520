format_version: 1
description: NVIDIA GB200 NVL72, one GPU, 186 GB
base: fitted/gb200.yaml
borrowed:
  b200: [fa2_forward, fa2_backward]
driver_name: {has: [gb200]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: gb200-nvl72
  memory_gb: 186
  id: {pci_device: 0x2941, compute_capability: 100}
  nvlinks: 18
  bandwidth_per_nvlink: 50GB/s
  nvlink_domain_gpus: 72
