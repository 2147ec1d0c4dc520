format_version: 1
description: 8 RTX PRO 6000 a node on PCIe 5 over two sockets, with no NVLink or PCIe switch; 4 x 200 Gb/s
gpu: rtx-pro-6000

node: pcie
gpus_per_node: 8
sockets: 2
gpus_per_pcie_switch: 1   # each GPU on a root port of its own, as in the server that was measured
pcie_bandwidth: 63GB/s    # PCIe 5 x16
pcie_latency: 0.25us      # a quarter of NCCL's PCIe hop under LL (tuning.cc)
socket_bandwidth: 63GB/s  # estimate: that server's collectives are as fast over two sockets as within one
host_memory: 1TiB         # estimate: a usual build of such a server
host_bandwidth: 50GB/s    # estimate: 80% of PCIe 5 x16

network: fat_tree
nics_per_node: 4          # assumed
nic_bandwidth: 200Gb/s    # a send between two of those servers levels off at 24.7 GB/s
nic_latency: 2.7us        # NCCL's network hop under LL (tuning.cc)
switch_latency: 0.3us     # estimate: a cut-through switch and 30 m of fibre
rail_optimized: false
nodes_per_leaf: 8         # half the ports of a 64-port switch
oversubscription: 1

nccl:
  scale_up_channels: 4    # search.cc: up to two rings on PCIe, doubled
  network_channels: 4
  nvls_channels: 0
  ll128: false            # tuning.cc: it needs NVLink
  # Written by scripts/fit-clusters.py from here on.
  source: the logs of one site's servers; PCIe servers differ severalfold, so calibrate yours
  fitted_gpus: 8
  launch_latency: 5.43us
  scale_up_step: 0.905us
  scale_up_send_latency: 3.27us
  network_send_latency: 10.6us
  chunk_time: 0.917us
  scale_up_efficiency: 0.216
