description: Long documents among short questions, with prefill on GPUs of its own
model: llama-3.1-70b
cluster: dgx-h200
gpus: 24
layout: {tensor: 8}
prefill_pool:
  gpus: 16
  layout: {tensor: 8, pipeline: 2}
traffic:
  prompt: {sample: [2K, 32K, 120K], counts: [70, 20, 10]}
  output: 500
  rate: 30/min
