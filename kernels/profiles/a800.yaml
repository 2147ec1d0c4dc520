format_version: 1
description: NVIDIA A800 SXM, 80 GB (an A100 with slower NVLink)
base: a100
driver_name: {has: [a800]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-a800
  memory_gb: 80
  id: {pci_device: 0x20f3, compute_capability: 80}
  nvlinks: 8
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
