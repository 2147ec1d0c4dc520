format_version: 1
description: NVIDIA H100 SXM, 80 GB
base: fitted/h100.yaml
borrowed:
  h200: [cudnn_forward, cudnn_backward, cudnn_fp8_forward, cudnn_fp8_backward]
  b200: [mamba2_forward]
driver_name: {has: [h100]}
product:  # the id is from NVIDIA's list of supported GPUs (open-gpu-kernel-modules), and the links from the datasheet
  cluster: dgx-h100
  memory_gb: 80
  id: {pci_device: 0x2330, compute_capability: 90}
  nvlinks: 18
  bandwidth_per_nvlink: 25GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
