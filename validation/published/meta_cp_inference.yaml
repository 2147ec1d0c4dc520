format_version: 1
citation: Context Parallelism for Scalable Million-Token Inference, arXiv 2411.01783, Tables 4 and 6 and section 4.2.3
assumed:
  - The GPU is the paper's 500 W H100, given by its stated figures.
  - 128K is 128,000 tokens, as in Table 4, and 1M is 1,000,000.
  - The cache is in bf16.
  - "Added after the first comparison: only the FFNs are in fp8, as FBGEMM's README describes Meta's row-wise
    quantization of this model."
  - "Added after the first comparison: a send between nodes has two channels, as in the NCCL of 2024. Table 5
    times one at 26 GB/s."
left_out:
  - Tables 5 and 8, which time parts of one layer.
refit:
  serving: {software.ring_step_stall: 0s}
recorded: {time: 0.061}
set:
  model: {base: llama-3.1-405b, quantization: {weights: [{bits: 8, input_bits: 8, matrices: [ffn_up, ffn_down]}]}}
  cluster: {base: dgx-h100, gpu: {base: h100, peak_flops: 800TFLOP/s, memory: 96GB, memory_bandwidth: 2.4TB/s}, nccl:
            {channels_per_net_peer: 2}}
  workload: {kind: prefill, precision: bf16, batch: 1}
  layout.tensor: 8
  software: serving
tables:
  - title: Table 4
    set:
      gpus: 32
      layout.ring: 4
      workload.context: 128000
    same_job: [workload.cached]
    columns: [workload.cached, layout.exchange, time]
    rows:
      - [126720, pass_kv, 1023ms]
      - [126720, pass_q, 898.7ms]
      - [124800, pass_kv, 1110ms]
      - [124800, pass_q, 1046ms]
      - [123840, pass_kv, 1299ms]
      - [123840, pass_q, 1280ms]
      - [121600, pass_kv, 1306ms]
      - [121600, pass_q, 1302ms]
      - [115200, pass_kv, 2081ms]
      - [115200, pass_q, 2205ms]
      - [102400, pass_kv, 3353ms]
      - [102400, pass_q, 3617ms]
      - [89600, pass_kv, 4629ms]
      - [89600, pass_q, 4923ms]
      - [76800, pass_kv, 5745ms]
      - [76800, pass_q, 6218ms]
      - [64000, pass_kv, 6845ms]
      - [64000, pass_q, 7368ms]
      - [51200, pass_kv, 7890ms]
      - [51200, pass_q, 8469ms]
      - [38400, pass_kv, 8697ms]
      - [38400, pass_q, 9667ms]
      - [25600, pass_kv, 10106ms]
      - [25600, pass_q, 10652ms]
      - [12800, pass_kv, 11136ms]
      - [12800, pass_q, 11572ms]
      - [0, pass_kv, 11462ms]
      - [0, pass_q, 12361ms]
  - title: Table 6 and section 4.2.3, prefill
    set:
      layout.exchange: pass_kv
    columns: [gpus, layout.ring, workload.context, time]
    rows:
      - [8, 1, 8192, 1740ms]
      - [8, 1, 32768, 7658ms]
      - [8, 1, 128000, 42010ms]
      - [16, 2, 8192, 999ms]
      - [16, 2, 32768, 4015ms]
      - [16, 2, 128000, 21042ms]
      - [128, 16, 128000, 3800ms]
      - [128, 16, 1000000, 77000ms]
  - title: Table 6, decode
    set:
      workload.kind: decode
      layout.exchange: pass_q
    columns: [gpus, layout.ring, workload.context, time]
    rows:
      - [8, 1, 8192, 44.51ms]
      - [8, 1, 32768, 44.64ms]
      - [8, 1, 128000, 46.26ms]
      - [16, 2, 8192, 65.61ms]
      - [16, 2, 32768, 65.66ms]
      - [16, 2, 128000, 66.63ms]
