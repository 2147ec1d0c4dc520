format_version: 1
description: AMD Instinct MI300X, 192 GB
base: fitted/mi300x.yaml
borrowed:
  h100: [decode, mla_decode]
kernels:
  # The share of the bandwidth that its 16-bit experts reach.
  decode: {coefficients: {bandwidth_efficiency: 0.72}}
  mla_decode: {coefficients: {bandwidth_efficiency: 0.72}}
  # Its 16-bit products were timed from 76 us up, too long to show a launch. That takes the MI355X's time.
  memory: {source: the bandwidth-bound rows of experts, coefficients: {bandwidth_efficiency: 0.72, launch_s: 3.5e-6}}
  gemm: {coefficients: {launch_s: 3.5e-6}}
driver_name: {has: [mi300x]}
product:  # the id is from the PCI ID list; the capability is HIP's, and the links are Infinity Fabric's, one to each peer
  cluster: mi300x
  memory_gb: 192
  id: {pci_device: 0x74a1, compute_capability: 94}
  nvlinks: 7
  bandwidth_per_nvlink: 64GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
