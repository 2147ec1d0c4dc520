format_version: 1
citation: NVIDIA-NeMo/Megatron-Bridge at 067f987, examples/model_verification_cards, with the recipes that their commands name
assumed:
  - Times are the cards' means of the last ten steps. Settings are the recipe's, and then the command's.
  - The dispatcher, its SMs and overlap, CUDA graphs and recomputed modules were added from the recipes after the first comparison.
    A graph of only the router is taken as none.
  - DeepSeek-V4's fine-tuning multiplies its experts one at a time, and Lightning on H100s offloads its experts' inputs. A
    scenario can say neither.
  - Multi-token prediction is as deep as the recipe says, or else as the model's config does. Nemotron's two depths share
    their weights, but here have their own.
  - Nemotron 3 Super's fp4 run keeps its last 14 layers in bf16, but here has none.
  - GLM-5.2 has GLM-5's sizes, and from its third layer on an indexer in every fourth, as in Megatron Bridge's tests and
    pipeline layouts. Its synthetic packs are single sequences; only the GB200 card says so.
  - Qwen3.6-35B-A3B has the sizes of Qwen3.5's, and Qwen3.8-27B those of Qwen3.6's, whose recipes they use. Their samples are
    padded to the context. Each has one image, of the mock data's 256 x 256 pixels or the command's limit of 448 x 448;
    the 27B's tower is frozen.
  - Packed samples of OpenMathInstruct-2 are taken to have 512 tokens. Under 2,000, their attention hardly counts.
  - A job of over 72 GPUs takes 64 of each rack, as the one card that gives its segments does.
  - The cards ran a later Megatron than the preset's, which would refuse a few of them. They are predicted all the same.
left_out:
  - "Nemotron 3 Super's two fine-tunings: the H100 card's mean includes the first step's start-up, and the GB200 card
    gives only ten steps and no throughput, so no steady step is known."
  - "The fine-tunings of Qwen3.6-35B-A3B and Qwen3.8-27B on MedPix: samples are packed within each micro-batch, and their
    lengths, which then set the work, are not given."
publisher: megatron_bridge
first_error: 0.266
recorded: {time: 0.194, memory: 0.041}
set:
  workload: {routing: balanced, micro_batch: 1}
  software: {base: megatron, recompute: none, gradient_bits: 16, logit_bytes: 2}  # the fused loss works in place
tables:
  - title: DeepSeek-V3
    set:
      model: {base: deepseek-v3, mtp_layers: 1}
      cluster: gb300-nvl72
      layout: {pipeline: 2, virtual_stages: 8, expert: 32, stage_layers: [4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 1]}
      software.attention_precision: fp8
      software.optimizer_state_bits: 16
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.overlap_dispatch: true
      software.cuda_graphs: true
    columns: [gpus, workload.context, workload.batch, workload.precision, time]
    rows:
      - [256, 4K, 4096, mxfp8, 10.6673s]
  - title: DeepSeek-V3 on H100s
    set:
      model: {base: deepseek-v3, mtp_layers: 1}
      layout: {tensor: 2, pipeline: 8, virtual_stages: 4, expert: 64}
      layout.stage_layers: [1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 0]
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.recompute_modules: [mla_up_proj, mlp]
      software.optimizer_state_bits: 16
      software.overlap_tensor: false
      software.overlap_data: false
    columns: [cluster, gpus, workload.context, workload.batch, time]
    rows:
      - [dgx-h100, 1024, 4K, 16384, 61.756s]
  - title: Qwen3 and gpt-oss-120b in bf16
    set: {workload.context: 4K, software.overlap_dispatch: true}
    columns: [model, cluster, gpus, workload.batch, workload.micro_batch, layout.expert, software.dispatcher, software.dispatch_sms,
              software.recompute_modules, time]
    rows:
      - [qwen3-30b-a3b, dgx-h100, 16, 1024, 1, 16, hybridep, 32, [], 20.147s]
      - [gpt-oss-120b, gb200-nvl72, 64, 1280, 4, 64, all_to_all, auto, [layernorm, moe_act], 4.9956s]
  - title: DeepSeek-V4-Flash
    set:
      model: {base: deepseek-v4-flash, mtp_layers: 1}
      layout.expert: 64
      software.optimizer_state_bits: 16
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.cuda_graphs: true
      software.recompute_modules: [mla_up_proj]
    columns: [cluster, gpus, workload.context, workload.batch, workload.precision, time]
    rows:
      - [gb200-nvl72, 128, 4K, 2048, mxfp8, 8.1346s]
      - [gb300-nvl72, 128, 4K, 2048, mxfp8, 7.84032s]
  - title: gpt-oss-120b and Qwen3
    set:
      cluster: gb300-nvl72
      workload.context: 4K
      workload.precision: mxfp8
      software.attention_precision: fp8
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.overlap_dispatch: true
      software.cuda_graphs: true
    columns: [model, gpus, workload.batch, workload.micro_batch, layout.pipeline, layout.virtual_stages, layout.expert,
              software.recompute_modules, time]
    rows:
      - [gpt-oss-120b, 64, 1280, 4, 1, 1, 16, [layernorm, moe_act], 2.48114s]
      - [qwen3-235b-a22b, 256, 8192, 2, 4, 12, 32, [], 14.92084s]
      - [qwen3-30b-a3b, 8, 512, 8, 1, 1, 8, [], 5.85491s]
  - title: Nemotron 3 Nano
    set:
      model: nemotron-3-nano-30b-a3b
      software.attention_precision: fp8
      software.dispatcher: hybridep
      software.cuda_graphs: true
    columns: [cluster, gpus, workload.context, workload.batch, workload.micro_batch, workload.precision, layout.expert, time]
    rows:
      - [gb300-nvl72, 8, 8K, 512, 4, mxfp8, 8, 12.45514s]
  - title: Nemotron 3 Super on H100s
    set:
      model: {base: nemotron-3-super-120b, mtp_layers: 2}
      workload.capacity_factor: 1.1
      layout: {pipeline: 2, expert: 32}
      software.recompute: selective
      software.optimizer_state_bits: 16
      software.overlap_data: false
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.recompute_modules: [layernorm, moe, moe_act]
    columns: [cluster, gpus, workload.context, workload.batch, time]
    rows:
      - [dgx-h100, 64, 4K, 1280, 27.58858s]
  - title: Nemotron 3 Super on Blackwell
    set:
      model: {base: nemotron-3-super-120b, mtp_layers: 2}
      software.dispatcher: hybridep
      software.dispatch_sms: 32
      software.cuda_graphs: true
    columns: [cluster, gpus, workload.context, workload.batch, workload.precision, layout.tensor, layout.expert, time]
    rows:
      - [gb200-nvl72, 64, 8K, 512, bf16, 2, 64, 9.92635s]
      - [gb300-nvl72, 64, 8K, 512, fp4, 1, 64, 6.35794s]
  - title: Nemotron 3.5 Lightning
    set:
      model: {base: nemotron-3.5-lightning-30b, mtp_layers: 2}
      workload.context: 8K
      workload.batch: 512
      layout.expert: 8
      software.dispatcher: hybridep
    columns: [cluster, gpus, workload.micro_batch, software.optimizer_state_bits, software.cuda_graphs,
              software.recompute_modules, software.dispatch_sms, time, allocated]
    rows:
      - [dgx-h100, 16, 1, 16, true, [layernorm, moe_act], 32, 18.46728s, 72.066GiB]
      - [gb200-nvl72, 8, 2, 32, true, [], 16, 18.23606s, 156.85GiB]
  - title: Qwen3.6-35B-A3B on H100s
    set:
      model: {base: qwen3.5-35b-a3b, mtp_layers: 1}
      workload: {context: 4K, batch: 512, routing: natural, images: {count: 1, tokens: 196}}
      layout: {pipeline: 2, stage_layers: [16, 24], expert: 8}
      software.recompute: selective
      software.optimizer_state_bits: 16
      software.overlap_data: false
      software.dispatcher: hybridep
      software.cuda_graphs: true
      software.dispatch_sms: 16
      software.recompute_modules: [moe_act]
    columns: [cluster, gpus, time]
    rows:
      - [dgx-h100, 16, 22.27122s]
  - title: Qwen3.6-35B-A3B on GB200s
    set:
      model: {base: qwen3.5-35b-a3b, mtp_layers: 1}
      workload: {context: 4K, batch: 480, micro_batch: 3, precision: mxfp8, routing: balanced, images: {count: 1, tokens: 64}}
      layout.expert: 8
      software.overlap_data: false
      software.dispatcher: hybridep
      software.dispatch_sms: 32
    columns: [cluster, gpus, time]
    rows:
      - [gb200-nvl72, 8, 26.88042s]
  - title: Qwen3.8-27B
    set:
      model: {base: qwen3.6-27b, mtp_layers: 1}
      workload: {context: 4K, batch: 32, micro_batch: 2, images: {count: 1, tokens: 64, frozen_tower: true}}
      layout.tensor: 2
      software: {base: megatron, recompute: none, gradient_bits: 16, sequence_parallel: false, overlap_tensor: false,
                 overlap_data: false}
    columns: [cluster, gpus, time, allocated]
    rows:
      - [gb200-nvl72, 16, 1.67946s, 174.12GiB]
  - title: DeepSeek-V4-Flash, fine-tuning
    set:
      model: {base: deepseek-v4-flash, mtp_layers: 1}
      workload: {context: 1K, batch: 128, documents: {sample: [512]}}
      layout: {pipeline: 4, stage_layers: [11, 11, 11, 10], ring: 2, tokens: contiguous, expert: 8}
      software: {base: megatron, recompute: full, overlap_data: false, logit_bytes: 2}
    columns: [cluster, gpus, time]
    rows:
      - [gb200-nvl72, 64, 13.8065s]
  - title: GLM-5.2, fine-tuning
    set:
      model:
        base: glm-5
        mtp_layers: 1
        layer_sizes:
          - {layers: [{from: 3, every: 4}, {from: 4, every: 4}, {from: 5, every: 4}], indexer: {shared: true}}
      workload: {routing: natural}
      layout: {ring: 32, expert: 32}
      software: {base: megatron, recompute: full, overlap_data: false}
    columns: [cluster, gpus, workload.context, workload.batch, layout.pipeline, layout.stage_layers,
              software.dispatcher, time]
    rows:
      - [dgx-h100, 608, 200000, 13, 19, [6, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4], deepep, 36.60337s]
      - [gb200-nvl72, 192, 128K, 56, 6, [14, 16, 12, 12, 12, 12], hybridep, 143.24882s]
  - title: Nemotron 3.5 Lightning, fine-tuning
    set:
      model: {base: nemotron-3.5-lightning-30b, mtp_layers: 2}
      workload: {context: 32K, batch: 128, documents: {sample: [512]}}
      layout.expert: 8
      software: {base: megatron, overlap_tensor: false}
    columns: [cluster, gpus, layout.tensor, layout.ring, layout.ulysses, software.recompute, software.recompute_modules,
              software.dispatcher, software.dispatch_sms, time]
    rows:
      - [dgx-h100, 16, 2, 2, 1, full, [], deepep, auto, 40.86301s]
      - [gb200-nvl72, 8, 1, 1, 2, selective, [layernorm, mlp, moe], hybridep, 32, 129.69253s]
