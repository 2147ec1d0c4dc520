format_version: 1
description: AWS p5.48xlarge, 8 H100s a node on NVSwitch, 32 x 100 Gb/s EFA without rails
base: dgx-h100
host_bandwidth: 25GB/s  # estimate: 80% of PCIe 4 x16, as in aws-ofi-nccl's topology file

nics_per_node: 32       # aws-ofi-nccl stripes each GPU's traffic over the four on its PCIe switch
nic_bandwidth: 100Gb/s
nic_latency: 20us       # the model in aws-ofi-nccl's tuner
rail_optimized: false   # EC2 places a whole instance under one switch, and EFA sprays packets over all paths
nodes_per_leaf: 16      # assumed; it changes little, as the tree is taken to be non-blocking

nccl:
  nvls_channels: 16     # as the log of two p5 nodes shows
  # Written by scripts/fit-clusters.py from here on.
  source: all-reduces between two p5 nodes; no log has sends on EFA, so calibrate yours
  fitted_gpus: 16
  launch_latency: 5.32us
  scale_up_step: 0.757us
  network_step: 12.6us
  scale_up_send_latency: 6us
  chunk_time: 6.21us
  tree_chunk_time: 3.11us
  scale_up_channel_bandwidth: 21GB/s
  network_ll_bandwidth: 43.7GB/s
  scale_up_efficiency: 0.806
  tree_efficiency: 0.76
  nvls_efficiency: 0.734
