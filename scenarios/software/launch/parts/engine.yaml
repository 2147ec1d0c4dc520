# What no flag of an inference engine can ask for.
rules:
  - when: {weights: other}
    then:
      when: {precision: [bf16, fp16]}
      then: {unmatched: "a checkpoint with {weight_bits}-bit weights"}
      else: {unmatched: "a checkpoint with {weight_bits}-bit weights and {precision} products"}
  - {when: {is_long: true}, unmatched: "a checkpoint whose config allows {longest_tokens} tokens"}
  - {unless: {draft_tokens: 0}, unmatched: a checkpoint with a multi-token prediction layer}
  - {when: {kv_cache: fp16}, unless: {precision: fp16}, unmatched: an fp16 cache beside other activations}
  - {unless: {attention_kernel: fa3}, unmatched: "the attention kernel {attention_kernel}"}
  - {unless: {attention_precision: auto}, unmatched: "attention in {attention_precision}"}
  - {unless: {dispatch_sms: auto}, unmatched: "{dispatch_sms} SMs for the dispatch"}
  - {unless: {lora_rank: 0}, unmatched: "LoRA adapters of rank {lora_rank}"}
