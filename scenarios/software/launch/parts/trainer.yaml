# The model and the trainer of Transformers 5.27.1 or TRL 1.21.0, under FSDP2 or DeepSpeed alike. The file that includes
# this defines `attention`, `dtype` and `parallelism` first.
rules:
  # SFTTrainer always chunks its loss, so whole logits are the plain Trainer's. The arguments come before the model,
  # since they decide how it is loaded.
  - when: {chunked_loss: true}
    then:
      - from trl import SFTConfig, SFTTrainer
      - args = SFTConfig(
      - "    max_length={context_split_by_cp},"
      - "    pad_to_multiple_of={context_pieces},"
      - {when: {documents: packed}, then: "    packing=True,"}
    else:
      - from transformers import Trainer, TrainingArguments
      - args = TrainingArguments(
      - {when: {documents: none}, unmatched: "rows of {context_split_by_cp} tokens in the dataset"}
      - when: {documents: packed}
        unmatched: rows of {context_split_by_cp} tokens in the dataset, with position_ids that restart at each document
      - {when: {documents: padded}, unmatched: "a collator that pads each batch to a multiple of {context_pieces}"}
  - "    per_device_train_batch_size={micro_batch},"
  - "    gradient_accumulation_steps={micro_batches},"
  - {when: {precision: fp16}, then: "    fp16=True,", else: "    bf16=True,"}
  - {when: {precision: [fp8, mxfp8, fp4]}, unmatched: "{precision}"}
  - {when: {traits: fp8_attention}, unmatched: fp8 attention}
  - {when: {traits: [sparse_attention, compressed_attention]}, unmatched: kernels for sparse attention}
  - {when: {traits: chunked_attention}, unmatched: a kernel that skips what chunks hide}
  - {when: {traits: linear_attention}, unmatched: "flash-linear-attention and causal-conv1d, installed"}
  - {when: {traits: multi_token_prediction}, unmatched: multi-token prediction}
  - {when: {traits: images}, unmatched: "the vision tower, which AutoModelForCausalLM leaves out"}
  - {when: {traits: amd, attention_kernel: [fa3, fa4]}, unmatched: "the kernel {attention_kernel}, which is CUDA's"}
  - {when: {traits: amd, sinks: true}, unmatched: "a kernel with sinks for ROCm, in place of CUDA's"}
  - when: {optimizer_state_bits: 8}
    then: '    optim="adamw_torch_8bit",'
    else: {when: {fused_optimizer: true}, then: '    optim="adamw_torch_fused",', else: '    optim="adamw_torch",'}
  - {when: {optimizer_state_bits: 16}, unmatched: a 16-bit optimizer state}
  - when: {recompute: none}
    then:
      - "    activation_checkpointing=False,"
      - {when: {offload: checkpoints}, unmatched: offloaded checkpoints without recomputation}
    else:
      - "    activation_checkpointing=True,"
      - when: {offload: checkpoints}
        then: "    activation_checkpointing_kwargs=dict(use_reentrant=False, offload=True),"
        else: "    activation_checkpointing_kwargs=dict(use_reentrant=False),"
  - when: {fused_elementwise: true}
    then:
      - "    use_liger_kernel=True,"
      - when: {chunked_loss: false}
        then: "    liger_kernel_config=dict(cross_entropy=True, fused_linear_cross_entropy=False),"
  - {when: {compile: true}, then: "    torch_compile=True,"}
  - "    ddp_timeout={timeout_s},"
  - "    **parallelism,"
  - )
  - {unless: {capacity_factor: 0}, unmatched: workload.capacity_factor}
  - {unless: {order: tensor ulysses ring data pipeline}, unmatched: layout.order}

  # These models refuse FlashAttention, and DeepSeek-V4 also SDPA.
  - when: {traits: compressed_attention}
    then: attention = "eager"
    else: {when: {traits: [sparse_attention, chunked_attention]}, then: attention = "sdpa"}
  - from transformers import AutoModelForCausalLM
  - when: {weight_bits: 4}
    unless: {lora_rank: 0}
    then:
      - from transformers import BitsAndBytesConfig
      - nf4 = BitsAndBytesConfig(
      - '    load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True,'
      - "    bnb_4bit_compute_dtype=dtype, bnb_4bit_quant_storage=dtype,"  # only floating-point storage is sharded
      - )
      - model = AutoModelForCausalLM.from_pretrained(
      - "    model_name, dtype=dtype, attn_implementation=attention, quantization_config=nf4"
      - )
    else:
      when: {dequantized: [mxfp4, fp8]}
      then:
        - when: {dequantized: mxfp4}
          then: [from transformers import Mxfp4Config, widened = Mxfp4Config(dequantize=True)]
          else: [from transformers import FineGrainedFP8Config, widened = FineGrainedFP8Config(dequantize=True)]
        - model = AutoModelForCausalLM.from_pretrained(
        - "    model_name, dtype=dtype, attn_implementation=attention, quantization_config=widened"
        - )
      else:
        - model = AutoModelForCausalLM.from_pretrained(model_name, dtype=dtype, attn_implementation=attention)
        - {unless: {dequantized: none}, unmatched: "a 16-bit copy of the {dequantized} checkpoint"}
  - unless: {lora_rank: 0}
    then:
      - from peft import LoraConfig, get_peft_model
      - model = get_peft_model(model, LoraConfig(r={lora_rank}, target_modules="all-linear", task_type="CAUSAL_LM"))
      - {when: {weight_bits: 8}, unmatched: 8-bit weights}
  - when: {chunked_loss: true}
    then: trainer = SFTTrainer(model, args, train_dataset=dataset)
    else: trainer = Trainer(model, args, train_dataset=dataset)
  - {when: {traits: [deepep, hybridep]}, unmatched: "the dispatcher {dispatcher}"}
  - {when: {traits: overlap_dispatch}, unmatched: overlap_dispatch}
  - {when: {traits: cuda_graphs}, unmatched: CUDA graphs}
  - {when: {traits: [recompute_layers, recompute_modules]}, unmatched: recomputing only some layers or modules}
  - {when: {traits: context_by_sample}, unmatched: context_by_sample}
