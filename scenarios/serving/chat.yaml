description: Two workers under a closed loop, as a benchmark loads them
model: llama-3.1-70b
cluster: dgx-h200
gpus: 8
layout: {tensor: 4}
traffic:
  prompt: 8K
  output: 1K
  shortest: 0.8
  concurrency: 64
