format_version: 1
description: 8 MI355X a node, each pair on one xGMI link; 8 x 400 Gb/s, rail-optimised and non-blocking; RCCL
base: mi300x                 # with Pollara 400 NICs; the same share of a link is assumed to be payload
gpu: mi355x
nvlink_bandwidth: 535.5GB/s  # an xGMI link of 76.5 GB/s to each of 7 peers (stas00/ml-engineering, network)
host_memory: 3TiB            # AMD's system in MLPerf Training 5.1
