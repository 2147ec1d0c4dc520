format_version: 1
description: AMD Instinct MI350X, 288 GB (an MI355X with a lower clock and less power)
base: mi355x
# As tabled in stas00/ml-engineering (compute/accelerator).
peak_flops: 2300TFLOP/s
power_w: 1000
# The same table's best product runs at 1,411 TFLOP/s in a burst, and at 1,195 under lasting load.
sustained_clock: 0.85
driver_name: {has: [mi350]}
product:  # the id is from the PCI ID list; the capability is HIP's, and the links are Infinity Fabric's, one to each peer
  cluster: mi355x
  memory_gb: 288
  id: {pci_device: 0x75a0, compute_capability: 95}
  nvlinks: 7
  bandwidth_per_nvlink: 76.5GB/s
  nvlink_domain_gpus: 8
  pcie_generation: 5
