format_version: 1
description: NVIDIA GB300 NVL72, one GPU, 288 GB
base: fitted/gb300.yaml
borrowed:
  b200: [fa2_forward, fa2_backward, mamba2_forward]
driver_name: {has: [gb300]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: gb300-nvl72
  memory_gb: 288
  id: {pci_device: 0x31c2, compute_capability: 103}
  nvlinks: 18
  bandwidth_per_nvlink: 50GB/s
  nvlink_domain_gpus: 72
