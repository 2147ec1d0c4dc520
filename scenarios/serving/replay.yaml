description: Replays a file of requests; these are made up
model: llama-3.1-70b
cluster: dgx-h200
gpus: 8
layout: {tensor: 8}
traffic: {file: requests.csv}
