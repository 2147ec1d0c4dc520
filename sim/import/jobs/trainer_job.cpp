// A job of Transformers' trainer: its arguments, axolotl's names for them, and DeepSpeed's config beneath either.
// scenarios/software/launch/{deepspeed,huggingface}.yaml go the other way.

#include <fmt/core.h>

#include <algorithm>

#include "sim/import/jobs/model_sketch.hpp"

namespace ringsim {
namespace {

/// In a file of its own, or written out inside axolotl's.
std::string deepspeed_key(const char* name) { return fmt::format("{0}|deepspeed.{0}", name); }

class TrainerJob {
 public:
  explicit TrainerJob(const JobReading& reading)
      : reading_(reading),
        settings_(reading.settings),
        draft_(reading.draft),
        is_axolotl_(settings_.has("base_model")),
        trl_(settings_.flag("script.is_trl")),
        has_deepspeed_config_(settings_.has("deepspeed_config") ||
                              settings_.has_section(deepspeed_key("zero_optimization"))),
        uses_deepspeed_(has_deepspeed_config_ || settings_.has("deepspeed")),
        ring_(settings_.degree(is_axolotl_ ? "context_parallel_size|sequence_parallel_degree" : "cp_size")) {}

  void draft() {
    if (!is_axolotl_ && !settings_.has("python_config|per_device_train_batch_size"))
      draft_.defaults_doubt = "the trainer decides, and its config is not among the files";
    const char* model_names = "base_model|model_name_or_path";
    const RawSetting* named = settings_.raw(model_names);
    draft_model(reading_, sketch_of_model_name(reading_.presets, named == nullptr || !named->unresolved.empty()
                                                                     ? Sourced<std::string>{}
                                                                     : settings_.name(model_names)));
    draft_cluster(reading_);
    gpus_ = draft_gpus(reading_, counted_gpus());
    const bool has_axolotl_ring = is_axolotl_ && *ring_ > 1;
    draft_.imply("software", has_axolotl_ring ? "ring-flash-attn" : (uses_deepspeed_ ? "deepspeed" : "huggingface"),
                 has_axolotl_ring ? "whose rings axolotl runs" : "by the files' kind");
    layout();
    workload();
    uses_deepspeed_ ? deepspeed() : fsdp();
    memory_choices();
    optimizer();
    kernels();
    if (!offloaded_.empty()) {
      draft_.set("software.offload", offloaded_, offload_origin_);
      if (offload_origin_.is_guess) draft_.assume("software.offload", offloaded_, by_file_name, offload_origin_);
      draft_.features.push_back(Feature::offload);
    }
  }

 private:
  static constexpr const char* by_file_name = "by the name of DeepSpeed's config; import that file too";

  Sourced<std::int64_t> micro_batch() const {
    return settings_.degree(
        "micro_batch_size|per_device_train_batch_size|" + deepspeed_key("train_micro_batch_size_per_gpu"),
        is_axolotl_ || !draft_.defaults_doubt.empty() ? 1 : 8);
  }
  Sourced<std::int64_t> passes() const { return settings_.degree(deepspeed_key("gradient_accumulation_steps")); }
  Sourced<std::int64_t> tensor() const {
    Sourced<std::int64_t> ranks =
        settings_.count("tensor_parallel_size|tp_size|" + deepspeed_key("tensor_parallel.autotp_size"));
    ranks.value = std::clamp<std::int64_t>(*ranks, 1, max_gpus);  // DeepSpeed's 0 is none
    return ranks;
  }
  Sourced<std::int64_t> ulysses() const {
    return settings_.degree("sp_size|" + deepspeed_key("sequence_parallel_size"));
  }

  /// DeepSpeed requires its three batch sizes to agree with the replicas.
  Sourced<std::int64_t> counted_gpus() const {
    const Sourced<std::int64_t> batch = settings_.count(deepspeed_key("train_batch_size"));
    if (!batch.is_given() || !micro_batch().is_given() || !passes().is_given()) return {};
    return {*batch / (*micro_batch() * *passes()) * std::min<std::int64_t>(*ulysses() * *tensor(), max_gpus),
            batch.origin};
  }

  void offload(const char* what, const ValueOrigin& origin) {
    offloaded_.emplace_back(what);
    if (!offload_origin_.is_guess) offload_origin_ = origin;
  }

  void layout() {
    if (*tensor() > 1) {
      draft_.set("layout.tensor", tensor());
      draft_.features.push_back(Feature::tensor);
    }
    if (uses_deepspeed_ && !is_axolotl_) {
      draft_.set("layout.ulysses", ulysses());
    } else {
      draft_.set("layout.ring", ring_);
    }
    if (const auto expert = settings_.degree("expert_parallel_size|" + deepspeed_key("expert_parallel.autoep_size"));
        *expert > 1) {
      draft_.set("layout.expert", expert);
      draft_.features.push_back(Feature::expert);
    }
    if (*ring_ == 1) return;
    if (!is_axolotl_) {
      const auto strategy = settings_.word("cp_comm_strategy", {"allgather"}, "allgather");
      return draft_.set("layout.exchange", *strategy == "allgather" ? "all_gather" : "pass_kv", strategy.origin);
    }
    const auto function = settings_.word("ring_attn_func", {"varlen_llama3", "batch_zigzag", "batch_stripe"},
                                         *settings_.flag("sample_packing") ? "varlen_llama3" : "other");
    draft_.set("layout.tokens",
               *function == "batch_zigzag" ? "zigzag" : (*function == "batch_stripe" ? "striped" : "contiguous"),
               function.origin);
    draft_.set("layout.exchange", *function == "varlen_llama3" ? "all_gather" : "pass_kv", function.origin);
    if (*function != "varlen_llama3") return;
    draft_.set("software.gathered_kv_heads", settings_.degree("heads_k_stride"));
    draft_.set("software.splits_documents", false, function.origin);
  }

  void workload() {
    const auto context = settings_.count(is_axolotl_ ? "sequence_len" : "max_length|max_seq_length|model_max_length",
                                         is_axolotl_ ? 512 : 1024);
    if (context.is_given() || is_axolotl_ || (*trl_ && settings_.raw("max_length") == nullptr))
      draft_.set("workload.context", context);
    draft_.set("workload.micro_batch", micro_batch());
    const std::int64_t replicas = replicas_of(draft_);
    const std::int64_t each_pass = std::min(max_batch, draft_.count_at("workload.micro_batch").value_or(1)) * replicas;
    const Sourced<std::int64_t> total = settings_.count(deepspeed_key("train_batch_size"));
    const Sourced<std::int64_t> of_replica = is_axolotl_ ? settings_.degree("batch_size") : Sourced<std::int64_t>{};
    if (total.is_given()) {
      draft_.set("workload.batch", total);
      if (!micro_batch().is_given() && passes().is_given())
        draft_.set("workload.micro_batch", *total / replicas / *passes(), total.origin);
    } else if (of_replica.is_given() && !passes().is_given()) {
      draft_.set("workload.batch", *of_replica * replicas, of_replica.origin);
    } else {
      draft_.set("workload.batch", static_cast<double>(each_pass) * *passes(), passes().origin,
                 passes().is_given() ? "micro-batch x accumulation steps x replicas" : "");
      if (!micro_batch().is_given() && !draft_.defaults_doubt.empty() && !draft_.is_given("workload.micro_batch"))
        draft_.assume("workload.batch", draft_.find("workload.batch")->value, draft_.defaults_doubt);
    }
    const Sourced<bool> packs = settings_.flag("sample_packing|packing");
    if (*packs) {
      draft_.assume("workload.documents", "",
                    "it packs samples, whose lengths are not in the files; each sequence counts as one", packs.origin);
    } else if (is_axolotl_ ? !*settings_.flag("pad_to_sequence_len") : !reading_.record.launcher.has("context")) {
      draft_.assume("workload.documents", "",
                    "the samples' lengths are not in the files; each counts as the whole context");
    }
    const Sourced<bool> fp16 = settings_.flag(deepspeed_key("fp16.enabled") + "|fp16");
    const Sourced<bool> bf16 = settings_.flag(deepspeed_key("bf16.enabled") + "|bf16");
    draft_.set("workload.precision", *fp16 ? "fp16" : "bf16", (*fp16 ? fp16 : bf16).origin);
    if (const Sourced<bool> fp8 = settings_.flag("fp8"); *fp8) draft_.set("workload.precision", "fp8", fp8.origin);
    if (!*fp16 && !*bf16 && (bf16.is_given() || (!is_axolotl_ && !*trl_ && draft_.defaults_doubt.empty())))
      draft_.lacks("training in fp32", bf16.origin);
    draft_.lacks_if(settings_.flag("rl"), "preference or reinforcement learning, with its further passes");
    draft_.lacks_if(settings_.flag("unfrozen_parameters"), "frozen layers");
  }

  void deepspeed_by_file_name() {
    const auto names = [&](const std::string& part) { return *settings_.mentions("deepspeed", part); };
    const ValueOrigin origin = settings_.raw("deepspeed")->origin;
    int zero = 3;
    for (const int stage : {1, 2})
      zero = names(fmt::format("zero{}", stage)) || names(fmt::format("z{}", stage)) ? stage : zero;
    draft_.assume("software.zero", zero, by_file_name, origin);
    if (names("offload") && !names("offload_params")) offload("optimizer", {origin.file, origin.line, true});
    if (names("offload") && zero == 3) offload("parameters", {origin.file, origin.line, true});
  }

  void deepspeed() {
    if (!has_deepspeed_config_) return deepspeed_by_file_name();
    const auto zero_key = [](const std::string& name) { return deepspeed_key(("zero_optimization." + name).c_str()); };
    // What DeepSpeed's own config leaves out takes DeepSpeed's default, whatever the trainer.
    const std::string doubt = std::exchange(draft_.defaults_doubt, "");
    const Sourced<std::int64_t> zero = settings_.count(zero_key("stage"));
    draft_.set("software.zero", zero);
    if (*zero > 0) draft_.set("software.overlap_data", settings_.flag(zero_key("overlap_comm"), *zero == 3));
    for (const auto& [section, what] : {std::pair{"offload_optimizer", "optimizer"}, {"offload_param", "parameters"}}) {
      const auto device = settings_.word(zero_key(section + std::string(".device")), {"cpu", "nvme"}, "none");
      if (*device == "other") throw device.origin.error(fmt::format("{}.device must be cpu, nvme or none", section));
      if (*device != "none" && (*zero == 3 || what[0] == 'o')) offload(what, device.origin);
      if (*device == "nvme") draft_.lacks("offloading to NVMe", device.origin);
    }
    if (const auto old = settings_.flag(zero_key("cpu_offload")); *old && offloaded_.empty())
      offload("optimizer", old.origin);
    if (const auto share = settings_.number(zero_key("offload_optimizer.ratio"), 1); *share < 1)
      draft_.lacks("offloading only a part of the optimizer", share.origin);
    if (const auto bucket = settings_.count(zero_key("reduce_bucket_size")); *bucket > 0 && *zero > 0)
      draft_.set("software.bucket_parameters", bucket);
    const auto reuse =
        settings_.number(zero_key("stage3_max_reuse_distance") + "|" + zero_key("max_reuse_distance"), 1e9);
    if (*zero == 3 && *reuse > 0)
      draft_.lacks("weights that stay gathered for their next use (stage3_max_reuse_distance)", reuse.origin);
    for (const char* name : {"zero_quantized_weights", "zero_quantized_gradients"})
      draft_.lacks_if(settings_.flag(zero_key(name)), "the quantized transfers of ZeRO++");
    for (const char* name : {"zero_hpz_partition_size", "mics_shard_size"}) {
      if (const auto size = settings_.count(zero_key(name)); *size > 1)
        draft_.lacks("a second, smaller group of shards (hpZ or MiCS)", size.origin);
    }
    for (const char* name : {"communication_data_type", "data_types.grad_accum_dtype"}) {
      if (const auto wide = settings_.mentions(deepspeed_key(name), "32"); *wide)
        draft_.set("software.gradient_bits", 32, wide.origin);
    }
    draft_.lacks_if(settings_.flag("deepcompile"), "DeepCompile");
    draft_.defaults_doubt = doubt;
  }

  void fsdp() {
    Sourced<bool> shards = settings_.flag("fsdp|fsdp_config");
    if (settings_.has_section("fsdp_config")) shards = {true, settings_.raw("fsdp_config")->origin};
    if (!*shards) {
      draft_.set("software.zero", 0, shards.origin, "no FSDP and no DeepSpeed");
      if (!is_axolotl_ && gpus_ > 1 && !reading_.record.launcher.has("context"))
        draft_.assume("software.zero", 0,
                      "no FSDP and no DeepSpeed here, but Accelerate's own config may ask for either");
      if (is_axolotl_ && !settings_.has("adapter")) draft_.lacks("weights and optimizer state in bf16 alone", {});
      return;
    }
    Sourced<bool> reshards =
        settings_.flag("fsdp_config.reshard_after_forward|fsdp_config.fsdp_reshard_after_forward", true);
    const char* strategy = "fsdp_config.fsdp_sharding_strategy|fsdp_config.sharding_strategy|fsdp";
    if (const auto keeps = settings_.mentions(strategy, "shard_grad_op"); *keeps) reshards = {false, keeps.origin};
    draft_.set("software.zero", *reshards ? 3 : 2, reshards.is_given() ? reshards.origin : shards.origin);
    if (const auto copies = settings_.degree("dp_replicate_size"); *copies > 1) {
      draft_.set("software.shard_group", gpus_ / *copies / draft_.count_at("layout.tensor").value_or(1), copies.origin);
    } else {
      draft_.lacks_if(settings_.mentions(strategy, "hybrid_shard"),
                      "FSDP's hybrid sharding; set software.shard_group to a node's GPUs");
    }
    Sourced<bool> offloads =
        settings_.flag("fsdp_config.offload_params|fsdp_config.fsdp_offload_params|fsdp_config.cpu_offload");
    if (!*offloads) offloads = settings_.mentions("fsdp", "offload");
    if (*offloads) offload("optimizer", offloads.origin);
    if (*offloads) offload("parameters", offloads.origin);
    if (const auto wide = settings_.mentions("reduce_dtype", "float32"); *wide)
      draft_.set("software.gradient_bits", 32, wide.origin);
    if (is_axolotl_ && *ring_ > 1) {
      draft_.set("software.sharding", "fsdp2", shards.origin);
      draft_.set("software.gathers_from_master", true, shards.origin);
    }
    if (const auto version = settings_.count("fsdp_version|fsdp_config.fsdp_version", is_axolotl_ ? 1 : 2);
        *version == 1)
      draft_.lacks("FSDP 1, which is predicted as FSDP2", version.origin);
  }

  void memory_choices() {
    Sourced<bool> recomputes = settings_.flag("gradient_checkpointing");
    const char* fsdp_names =
        "activation_checkpointing|fsdp_config.activation_checkpointing|fsdp_config.fsdp_activation_checkpointing";
    if (!*recomputes && settings_.has(fsdp_names)) recomputes = settings_.flag(fsdp_names);
    draft_.set("software.recompute", *recomputes ? "full" : "none", recomputes.origin);
    if (*trl_ && !recomputes.is_given())
      draft_.assume("software.recompute", "full", "TRL's default, which its earlier releases lack", trl_.origin);
    Sourced<bool> offloads = settings_.flag(
        "activation_offloading|activation_checkpointing_kwargs.offload|activation_checkpointing.cpu_checkpointing");
    if (!*offloads) offloads = settings_.mentions("gradient_checkpointing", "offload");
    if (*offloads) offload("checkpoints", offloads.origin);
    draft_.lacks_if(settings_.mentions("activation_offloading", "disk"), "activations offloaded to disk");
    draft_.lacks_if(settings_.flag("selective_checkpointing"), "axolotl's selective checkpointing");
    draft_.lacks_if(settings_.flag("layer_offloading"), "offloaded layers");

    Sourced<bool> chunks = settings_.mentions("plugins", "cutcrossentropy");
    if (*chunks && !*settings_.flag("cut_cross_entropy", true)) chunks.value = false;
    for (const char* name : {"chunked_cross_entropy", "liger_fused_linear_cross_entropy", "script.is_trl"}) {
      if (!*chunks && settings_.has(name)) chunks = settings_.flag(name);
    }
    if (const auto liger = settings_.flag("use_liger_kernel"); *liger && !*chunks)
      chunks = {*settings_.flag("fused_linear_cross_entropy", true), liger.origin};
    draft_.set("software.chunked_loss", chunks);
    const Sourced<bool> tiles = settings_.flag("tiled_mlp|script.tiles_mlp");
    draft_.set("software.blockwise_ffn", tiles);
    if (*chunks) draft_.features.push_back(Feature::chunked_loss);
    if (*tiles) draft_.features.push_back(Feature::blockwise_ffn);
  }

  void optimizer() {
    const char* names = "optim|optimizer.type|optimizer";
    const auto named = [&](const char* part) { return settings_.mentions(names, part); };
    const Sourced<bool> muon = *named("muon") ? named("muon") : settings_.mentions("optimizer.type", "muon");
    if (*muon) draft_.set("software.optimizer", "muon", muon.origin);
    if (*named("8bit") || *named("fp8")) draft_.set("software.optimizer_state_bits", 8, named("").origin);
    if (*named("4bit") || *named("galore") || (settings_.has(names) && !*named("adam") && !*muon))
      draft_.lacks("an optimizer other than AdamW or Muon", named("").origin);
    if (const auto plain = settings_.word("optim|optimizer", {"adamw_torch", "adamw_hf"}, "other"); *plain != "other")
      draft_.set("software.fused_optimizer", false, plain.origin);
    const Sourced<std::int64_t> rank =
        is_axolotl_ && !settings_.has("adapter")
            ? Sourced<std::int64_t>{}
            : settings_.count("lora_r|r",
                              *settings_.flag("use_peft") ? 16 : (settings_.has("script.has_lora") ? 8 : 0));
    if (*rank == 0) return;
    draft_.set("software.lora_rank", rank);
    for (const auto& [name, bits] : {std::pair{"load_in_8bit", 8}, {"load_in_4bit", 4}}) {
      if (const Sourced<bool> narrow = settings_.flag(name); *narrow)
        draft_.set("software.weight_bits", bits, narrow.origin);
    }
    if (!*settings_.flag("lora_target_linear") &&
        !*settings_.mentions("target_modules|lora_target_modules", "all-linear") &&
        !*settings_.mentions("target_modules|lora_target_modules", "down_proj")) {
      draft_.lacks("adapters on only some of the linear layers", rank.origin);
    }
  }

  void attention_kernel() {
    const auto named = [&](const char* part) { return *settings_.mentions("attn_implementation", part); };
    const ValueOrigin origin = settings_.mentions("attn_implementation", "").origin;
    const Sourced<bool> old_flash = settings_.flag("flash_attention");
    if (named("flash")) {
      draft_.set("software.attention_kernel", named("3") ? "fa3" : (named("4") ? "fa4" : "fa2"), origin);
    } else if (*old_flash) {
      draft_.set("software.attention_kernel", "fa2", old_flash.origin);
    } else if (const Sourced<bool> plain = settings_.flag("script.no_cudnn"); *plain) {
      // PyTorch's own flash kernel is a copy of FlashAttention-2, and the preset for FSDP2 times it as that.
      draft_.set("software.attention_kernel", uses_deepspeed_ ? "torch" : "fa2", plain.origin);
    } else if (named("sdpa") || *settings_.flag("sdp_attention")) {
      draft_.assume("software.attention_kernel", "cudnn",
                    "PyTorch chooses as the job runs, and older releases take `torch`", origin);
    } else {
      draft_.assume("software.attention_kernel", "fa2", "the files name no kernel that ringsim has");
    }
    if (named("eager") || *settings_.flag("eager_attention")) draft_.lacks("attention that is not fused", origin);
  }

  void kernels() {
    attention_kernel();
    if (const auto liger = settings_.flag("use_liger_kernel|liger_rms_norm"); *liger)
      draft_.set("software.fused_elementwise", liger);
    if (const auto compiles = settings_.flag("torch_compile"); *compiles) draft_.set("software.compile", compiles);
    if (settings_.has_section("qat")) draft_.lacks("quantization-aware training", settings_.raw("qat")->origin);
    draft_.lacks_if(settings_.flag("lora_mlp_kernel"), "axolotl's fused LoRA kernels");
  }

  const JobReading& reading_;
  const JobSettings& settings_;
  JobDraft& draft_;
  bool is_axolotl_;
  Sourced<bool> trl_;  // whose defaults differ from Transformers'
  bool has_deepspeed_config_;
  bool uses_deepspeed_;
  Sourced<std::int64_t> ring_;
  std::int64_t gpus_ = 0;
  std::vector<std::string> offloaded_;
  ValueOrigin offload_origin_;
};

}  // namespace

void draft_trainer_job(const JobReading& reading) { TrainerJob(reading).draft(); }

}  // namespace ringsim
