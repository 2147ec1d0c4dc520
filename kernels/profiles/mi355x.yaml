format_version: 1
description: AMD Instinct MI355X, 288 GB
base: fitted/mi355x.yaml
borrowed:
  b200: [decode, mla_decode, mamba2_forward]
kernels:
  decode: {coefficients: {bandwidth_efficiency: 0.87}}  # as its GEMMs of a few rows
driver_name: {has: [mi355x]}
product:  # the id is from the PCI ID list; the capability is HIP's, and the links are Infinity Fabric's, one to each peer
  cluster: mi355x
  memory_gb: 288
  id: {pci_device: 0x75a3, compute_capability: 95}
  nvlinks: 7
  bandwidth_per_nvlink: 76.5GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
