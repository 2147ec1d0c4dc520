format_version: 1
description: 8 B200s a node on NVSwitch, 8 x 400 Gb/s InfiniBand, rail-optimised and non-blocking
gpu: b200

node: nvswitch
gpus_per_node: 8
nvlink_bandwidth: 900GB/s  # 18 NVLink 5 links of 50 GB/s (NVIDIA DGX B200 datasheet)
nvlink_latency: 0.6us      # NCCL's NVLink hop under LL (tuning.cc)
host_memory: 2TiB          # NVIDIA DGX B200 datasheet
host_bandwidth: 50GB/s     # estimate: 80% of the 63 GB/s of PCIe 5 x16

network: fat_tree
nics_per_node: 8           # ConnectX-7 (NVIDIA DGX B200 datasheet)
nic_bandwidth: 400Gb/s
nic_latency: 2.7us         # NCCL's network hop under LL (tuning.cc)
switch_latency: 0.3us      # estimate: a cut-through switch and 30 m of fibre
rail_optimized: true
nodes_per_leaf: 32         # a scalable unit of the DGX B200 SuperPOD reference architecture
oversubscription: 1

nccl:
  scale_up_channels: 32    # search.cc: 16 rings, doubled
  network_channels: 16     # search.cc: a ring for each NIC, doubled
  nvls_channels: 24        # nvls.cc
  # Written by scripts/fit-clusters.py from here on.
  source: fitted to public nccl-tests runs on B200 clusters
  fitted_gpus: 16
  launch_latency: 8.02us
  scale_up_step: 1.41us
  network_step: 11.3us
  scale_up_send_latency: 7.02us
  network_send_latency: 11.6us
  chunk_time: 3.75us
  tree_chunk_time: 10.8us
  scale_up_channel_bandwidth: 21.6GB/s
  scale_up_ll_bandwidth: 260GB/s
  scale_up_efficiency: 0.743
  network_efficiency: 1
  network_send_efficiency: 0.987
  tree_efficiency: 0.793
  nvls_efficiency: 0.628
