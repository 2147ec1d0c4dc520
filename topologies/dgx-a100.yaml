format_version: 1
description: 8 A100s (80 GB) a node on NVSwitch, 8 x 200 Gb/s InfiniBand, rail-optimised and non-blocking
gpu: a100

node: nvswitch
gpus_per_node: 8
nvlink_bandwidth: 300GB/s  # 12 NVLink 3 links of 25 GB/s (NVIDIA A100 datasheet)
nvlink_latency: 0.6us      # NCCL's NVLink hop under LL (tuning.cc)
host_memory: 2TiB          # NVIDIA DGX A100 640GB datasheet
host_bandwidth: 12.5GB/s   # estimate: 80% of PCIe 4 x16, which two GPUs share on the way to the CPU

network: fat_tree
nics_per_node: 8           # ConnectX-6 (NVIDIA DGX A100 datasheet)
nic_bandwidth: 200Gb/s
nic_latency: 2.7us         # NCCL's network hop under LL (tuning.cc)
switch_latency: 0.3us      # estimate: a cut-through switch and 30 m of fibre
rail_optimized: true
nodes_per_leaf: 20         # a scalable unit of the DGX A100 SuperPOD reference architecture
oversubscription: 1

nccl:
  scale_up_channels: 24    # search.cc: 12 rings on 12 links, doubled
  network_channels: 16     # search.cc: a ring for each NIC, doubled
  nvls_channels: 0
  # Written by scripts/fit-clusters.py from here on.
  source: fitted to public nccl-tests runs on A100 clusters
  fitted_gpus: 16
  launch_latency: 10.3us
  scale_up_step: 0.778us
  network_step: 5.28us
  proxied_step: 1.48us
  scale_up_send_latency: 1.88us
  network_send_latency: 22.9us
  chunk_time: 17.8us
  tree_chunk_time: 1.56us
  network_peer_time: 2.83us
  scale_up_channel_bandwidth: 13GB/s
  network_ll_bandwidth: 24GB/s
  scale_up_efficiency: 0.823
  network_efficiency: 0.979
  network_send_efficiency: 0.857
  tree_efficiency: 0.561
