format_version: 1
description: NVIDIA H800 SXM, 80 GB (an H100 with slower NVLink)
base: h100
driver_name: {has: [h800]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-h800
  memory_gb: 80
  id: {pci_device: 0x2324, compute_capability: 90}
  nvlinks: 8
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
