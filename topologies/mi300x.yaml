format_version: 1
description: 8 MI300X a node, each pair on one xGMI link; 8 x 400 Gb/s, rail-optimised and non-blocking; RCCL
gpu: mi300x

node: nvlink_mesh
gpus_per_node: 8
nvlink_bandwidth: 448GB/s  # an xGMI link of 64 GB/s to each of 7 peers (stas00/ml-engineering, network)
nvlink_latency: 0.8us      # RCCL's xGMI hop under LL (tuning.cc)
sockets: 2
pcie_bandwidth: 63GB/s     # PCIe 5 x16, from each GPU to its NIC
pcie_latency: 0.55us       # a quarter of RCCL's PCIe hop under LL (tuning.cc)
socket_bandwidth: 16GB/s   # RCCL's figure for an EPYC (topo.h); no route takes it while the xGMI links work
host_memory: 2TiB          # estimate: a usual build of such a server
host_bandwidth: 50GB/s     # estimate: 80% of PCIe 5 x16

network: fat_tree
nics_per_node: 8           # one for each GPU, as in RCCL's model of this node (rome_models.cc)
nic_bandwidth: 400Gb/s     # ConnectX-7
nic_latency: 2.7us         # as on dgx-h100, which has the same NIC
switch_latency: 0.3us      # estimate: a cut-through switch and 30 m of fibre
rail_optimized: true
nodes_per_leaf: 32         # half the ports of a 64-port switch
oversubscription: 1

# From RCCL's source, where it has a figure. Those of sends and NICs are dgx-h100's.
nccl:
  library: rccl
  source: figures from RCCL's source, not fitted to any log, so calibrate yours
  scale_up_channels: 56    # rome_models.cc: 28 rings, doubled
  network_channels: 64     # connect.cc: the most across nodes
  nvls_channels: 0
  ll128: false             # tuning.cc has no figures for it
  pxn: false               # paths.cc
  launch_latency: 12us     # tuning.cc, as are the steps
  scale_up_step: 0.8us
  network_step: 9.5us
  scale_up_efficiency: 0.75           # topo.h counts 48 GB/s of a link's 64
  scale_up_channel_bandwidth: 12GB/s  # search.cc lays rings of 24 GB/s, and connect.cc gives each two channels
  scale_up_ll_bandwidth: 27GB/s       # tuning.cc: 0.08 of a ring's 336 GB/s
  network_ll_bandwidth: 27GB/s
  scale_up_send_latency: 6.07us
  network_send_latency: 26.6us
  network_peer_time: 3.71us
  network_channel_bandwidth: 12.7GB/s
  network_efficiency: 0.984
  network_send_efficiency: 0.905
