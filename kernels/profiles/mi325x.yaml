format_version: 1
description: AMD Instinct MI325X, 256 GB (an MI300X with more memory and power)
base: mi300x
# As tabled in stas00/ml-engineering (compute/accelerator).
memory: 255.98GiB  # as HIP reports it
memory_bandwidth: 6000GB/s
power_w: 1000
# Over the MI300X's clock: with more power, the same table's best fp8 product runs at 1,431 TFLOP/s for that one's 1,230.
sustained_clock: 1.16
driver_name: {has: [mi325x]}
product:  # the id is from the PCI ID list; the capability is HIP's, and the links are Infinity Fabric's, one to each peer
  cluster: mi300x
  memory_gb: 256
  id: {pci_device: 0x74a5, compute_capability: 94}
  nvlinks: 7
  bandwidth_per_nvlink: 64GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
