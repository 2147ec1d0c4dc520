# Written by ringsim calibrate nccl. Error in time on the fitted runs, at 1 MiB and above:
#  collective      rows  median before  median  worst
#  sendrecv           7          46.3%    0.0%   0.3%
#  all_reduce         0
#  all_gather         0
#  reduce_scatter     0
#  all_to_all         0
#  all                7          46.3%    0.0%   0.3%
format_version: 1
base: dgx-h100
nccl:
  source: fitted to 1 nccl-tests run
  launch_latency: 4.85us
  network_send_latency: 22.2us
  network_channel_bandwidth: 13.3GB/s
  network_send_efficiency: 0.48
