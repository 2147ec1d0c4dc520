format_version: 1
citation: torchtitan's step lines in a log of AMD-AGI/Primus at 2f719c9
assumed:
  - Settings are those that the log prints. The figure is of its second and third steps.
  - An H100 with the MI300X's memory stands for it.
left_out:
  - Step times.
recorded: {memory: 0.107}
set:
  model: {base: llama-3.1-8b, layers: 4}
  cluster: {base: dgx-h100, gpu: {base: h100, memory: 192GiB}}
  gpus: 8
  workload: {context: 2K, batch: 24, micro_batch: 3}
  software: {base: torchtitan, modules: torchtitan_0_2, zero: 3, recompute: none, compile: true, chunked_loss: false}
tables:
  - title: Four layers of Llama 8B
    columns: [reserved]
    rows:
      - [17.35GiB]
