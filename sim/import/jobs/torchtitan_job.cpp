// Names and defaults are those of torchtitan's JobConfig up to release 0.2, and of Trainer.Config from 0.3.
// scenarios/software/launch/torchtitan.yaml goes the other way.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/core/arithmetic.hpp"
#include "sim/import/jobs/torchtitan_model.hpp"
#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

/// The first releases kept these under [training] and [experimental].
std::string titan_spellings(const char* name) {
  return fmt::format("parallelism.{0}|training.{0}|experimental.{0}", name);
}

bool is_titan_before_0_3(const JobReading& reading) {
  const JobSettings& settings = reading.settings;
  if (const auto built = settings.word("log.built", {"old", "new"}); built.is_given()) return *built == "old";
  return !settings.has("python_config|module") && !settings.has_section("model_spec");
}

class TitanJob {
 public:
  explicit TitanJob(const JobReading& reading)
      : reading_(reading),
        settings_(reading.settings),
        draft_(reading.draft),
        is_old_(is_titan_before_0_3(reading)),
        has_config_(settings_.has_section("training|job|model") || settings_.has("python_config|training.max_norm")),
        has_logged_start_(settings_.has("log.initialized") && settings_.has("log.built")),
        model_(draft_model(reading, torchtitan_model_sketch(settings_))),
        tensor_(degree("tensor_parallel_degree")),
        ring_(degree("context_parallel_degree")),
        pipeline_(degree("pipeline_parallel_degree")),
        replicate_(degree("data_parallel_replicate_degree")),
        shard_(settings_.degree(titan_spellings("data_parallel_shard_degree") + "|training.data_parallel_degree")) {}

  void draft() {
    if (!has_config_ && !has_logged_start_)
      draft_.defaults_doubt = "the framework's default, since its config is not among the files";
    products();
    draft_cluster(reading_);
    const double others = static_cast<double>(*tensor_ * *ring_ * *pipeline_) * *replicate_;
    if (others * *shard_ > max_gpus) throw InputError("the degrees of parallelism multiply to over 1,000,000 GPUs");
    const auto ranks = static_cast<std::int64_t>(others);
    gpus_ = draft_gpus(reading_, {ranks * *shard_, shard_.origin});

    draft_.imply("software", "torchtitan", "by the files' kind");
    if (is_old_) draft_.imply("software.modules", "torchtitan_0_2", "the files are of a release before 0.3");
    layout();
    shard_.value = std::max<std::int64_t>(1, replicas_of(draft_) / *replicate_);
    workload();
    sharding();
    recomputation();
    kernels();
    precision();
    if (has_experts(model_)) experts();
    // A step's line has the tokens a second of one GPU.
    const auto drafted = [&](const char* key) {
      return draft_.find(key) == nullptr ? 0 : *number_of(draft_.find(key)->value);
    };
    if (reading_.record.runs.empty()) return;
    if (!has_logged_start_ && !has_config_) {
      throw InputError(
          "the log lacks its start, without which tokens a second give no step time; give the whole log, or the config "
          "too");
    }
    const double logged_gpus = draft_.find("gpus") == nullptr ? gpus_ : drafted("gpus");
    draft_measured(reading_, drafted("workload.batch") * drafted("workload.context") / logged_gpus);
  }

 private:
  Sourced<std::int64_t> degree(const char* name) const { return settings_.degree(titan_spellings(name)); }
  Sourced<std::int64_t> local_batch() const {
    return settings_.degree("training.local_batch_size|training.batch_size", 8);
  }

  /// Of a setting that only the config gives.
  void set_unlogged(const std::string& key, const DraftValue& value, const ValueOrigin& origin) {
    if (has_config_ || !origin.file.empty()) return draft_.set(key, value, origin);
    draft_.assume(key, value, "the framework's usual choice, which its log does not show; give the config too");
  }

  void workload() {
    draft_.set("workload.context", settings_.count("training.seq_len", 2048));
    const std::int64_t of_one_pass = *local_batch() * *replicate_ * *shard_;
    const Sourced<std::int64_t> batch = settings_.count("training.global_batch_size");
    batch.is_given() ? draft_.set("workload.batch", batch)
                     : draft_.set("workload.batch", of_one_pass, local_batch().origin,
                                  local_batch().is_given() ? "the local batch of each replica" : "");
    draft_.set("workload.micro_batch", local_batch());
    if (*pipeline_ > 1) {
      const Sourced<std::int64_t> count =
          settings_.degree("log.micro_batches|" + titan_spellings("pipeline_parallel_microbatches"));
      const Sourced<std::int64_t> size = degree("pipeline_parallel_microbatch_size");
      draft_.set("workload.micro_batch", count.is_given() && !size.is_given()
                                             ? Sourced<std::int64_t>{*local_batch() / *count, count.origin}
                                             : size);
      if (*batch > of_one_pass) draft_.lacks("a pipeline that drains several times in a step", batch.origin);
    }
    Sourced<bool> masks = settings_.mentions("model_args.attn_mask_type", "block_causal");
    // Without a log, by the models and flavors that have such a mask.
    for (const char* part : {"deepseek", "llama4", "flex", "varlen"}) {
      if (!*masks && !settings_.has("model_args.attn_mask_type"))
        masks = *settings_.mentions("model.name", part) ? settings_.mentions("model.name", part)
                                                        : settings_.mentions("model.flavor", part);
    }
    if (*masks || (!is_old_ && !reading_.record.launcher.has("new_torchtitan"))) {
      draft_.assume(
          "workload.documents", "",
          "attention stops at each document's end, and their lengths are not in the files; each sequence counts as one",
          masks.origin);
    }
  }

  /// Empty if the config leaves the cuts to torchtitan.
  Sourced<std::vector<int>> listed_chunks() const {
    Sourced<std::vector<int>> chunks;
    const RawSetting* parts = settings_.raw("parallelism.module_fqns_per_model_part.0");
    for (int part = 0; parts != nullptr && part < 10'000;) {
      chunks.origin = parts->origin;
      chunks.value.push_back(static_cast<int>(std::ranges::count(names_in(parts->text), "layers")));
      parts = settings_.raw(fmt::format("parallelism.module_fqns_per_model_part.{}", ++part));
    }
    const Sourced<std::string> cuts = settings_.text("cuts|" + titan_spellings("pipeline_parallel_split_points"));
    if (!cuts.is_given()) return chunks;
    chunks = {{}, cuts.origin};
    const auto layers = static_cast<int>(model_.layers.size());
    int start = 0;
    bool is_first = true;
    for (const std::string& word : names_in(*cuts)) {
      const double cut = number_of(word).value_or(-1);
      if (cut < 0 || cut > layers || (std::exchange(is_first, false) && cut == 0)) continue;
      chunks.value.push_back(static_cast<int>(cut) - std::exchange(start, static_cast<int>(cut)));
    }
    if (!settings_.has("cuts")) chunks.value.push_back(layers - start);
    return chunks;
  }

  /// The embedding and the head count as layers, and the first chunks take what is left over.
  Sourced<std::vector<int>> default_chunks(bool is_interleaved) const {
    const std::int64_t first = *settings_.count("parallelism.pipeline_parallel_first_stage_less_layers", 1);
    const std::int64_t last = *settings_.count("parallelism.pipeline_parallel_last_stage_less_layers", 1);
    const std::int64_t units = std::ssize(model_.layers) + first + last;
    const Sourced<std::int64_t> each = degree("pipeline_parallel_layers_per_stage");
    const std::int64_t count = *settings_.degree(
        "log.stages", each.is_given() ? ceil_div(units, *each) : *pipeline_ * (is_interleaved ? 2 : 1));
    if (count > units || count > 10'000)
      throw pipeline_.origin.error("the pipeline has more stages than the model has layers");
    std::vector<int> chunks;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t layers =
          units / count + (i < units % count ? 1 : 0) - (i == 0 ? first : 0) - (i == count - 1 ? last : 0);
      chunks.push_back(static_cast<int>(std::clamp<std::int64_t>(layers, 0, units - first - last)));
    }
    return {chunks, each.is_given() ? each.origin : pipeline_.origin};
  }

  void pipeline() {
    const auto schedule = settings_.word(
        titan_spellings("pipeline_parallel_schedule"),
        {"1f1b", "gpipe", "interleaved1f1b", "interleaved_1f1b", "zbvzerobubble", "interleavedzerobubble", "dualpipev"},
        "1f1b");
    if (holds_text(*schedule, "zerobubble")) draft_.set("layout.schedule", "zero_bubble", schedule.origin);
    if (*schedule == "dualpipev") draft_.set("layout.schedule", "dualpipe_v", schedule.origin);
    if (*schedule == "gpipe" || *schedule == "other")
      draft_.lacks("a pipeline schedule other than 1F1B, zero bubble or DualPipeV", schedule.origin);
    Sourced<std::vector<int>> chunks = listed_chunks();
    if (chunks.value.empty()) chunks = default_chunks(*schedule != "1f1b" && *schedule != "gpipe");
    draft_.set("layout.virtual_stages", std::ssize(*chunks) / *pipeline_, chunks.origin);
    if (std::ranges::min(*chunks) != std::ranges::max(*chunks)) draft_.set("layout.stage_layers", chunks);
  }

  void layout() {
    draft_.set("layout.tensor", tensor_);
    draft_.set("layout.ring", ring_);
    draft_.set("layout.pipeline", pipeline_);
    if (*pipeline_ > 1) pipeline();
    if (const auto splits = settings_.flag("parallelism.enable_sequence_parallel", true); !*splits)
      draft_.set("software.sequence_parallel", splits);
    draft_.set("software.overlap_tensor", settings_.flag("compile.enable_async_tensor_parallel|" +
                                                         titan_spellings("enable_async_tensor_parallel")));
    if (*tensor_ > 1)
      draft_.lacks_if(settings_.flag(titan_spellings("disable_loss_parallel")), "a loss on gathered logits");
    if (*ring_ == 1) return;
    const RawSetting* balancer = settings_.raw("parallelism.context_parallel_load_balancer");
    if (balancer != nullptr && !settings_.has("parallelism.context_parallel_load_balancer"))
      draft_.set("layout.tokens", "contiguous", balancer->origin);
    draft_.lacks_if(settings_.mentions("parallelism.context_parallel_load_balancer", "ptrr"), "the ptrr load balancer");
    if (const auto rotates = settings_.mentions(titan_spellings("context_parallel_rotate_method"), "alltoall");
        *rotates) {
      draft_.set("layout.exchange", "pass_kv", rotates.origin);
      draft_.features.push_back(Feature::pass_kv);
    }
  }

  void sharding() {
    const std::int64_t group = *shard_ * *ring_;
    const auto policy = settings_.word(titan_spellings("fsdp_reshard_after_forward"), {"always", "never"}, "other");
    const auto first_kind = settings_.word("training.data_parallel_type", {"ddp"});
    if (*first_kind == "ddp" || (group == 1 && *policy != "always" && *replicate_ > 1)) {
      draft_.set("software.zero", 0, *first_kind == "ddp" ? first_kind.origin : replicate_.origin,
                 "nothing is sharded");
    } else {
      const bool reshards = *policy == "other" ? *pipeline_ == 1 : *policy == "always";
      set_unlogged("software.zero", reshards ? 3 : 2, policy.origin);
      if (*replicate_ > 1) draft_.set("software.shard_group", group, replicate_.origin);
    }
    if (const auto offloads = settings_.flag("training.enable_cpu_offload"); *offloads)
      draft_.set("software.offload", "[optimizer, parameters]", offloads.origin);
    if (const auto narrow = settings_.mentions("optimizer.implementation", "bf16"); *narrow)
      draft_.set("software.optimizer_state_bits", 16, narrow.origin);
    if (const auto plain = settings_.mentions("optimizer.implementation", "for"); *plain)
      draft_.set("software.fused_optimizer", false, plain.origin);
    if (const auto muon = settings_.mentions("optimizer.name", "muon"); *muon)
      draft_.set("software.optimizer", "muon", muon.origin);
    if (const auto narrow = settings_.mentions("training.mixed_precision_reduce", "16"); *narrow)
      draft_.set("software.gradient_bits", 16, narrow.origin);
    draft_.lacks_if(settings_.flag("optimizer.early_step_in_backward"), "an update during the backward pass");
    const Sourced<std::int64_t> adapters =
        *settings_.mentions("converters", "lora") ? settings_.count("rank", 8) : settings_.count("log.lora_rank");
    if (*adapters > 0) draft_.set("software.lora_rank", adapters);
    if (*adapters == 0)
      draft_.lacks_if(settings_.mentions("training.dtype", "bfloat16"), "weights and optimizer state in bf16 alone");
  }

  Sourced<std::string> checkpoint_mode() const {
    const RawSetting* mode = settings_.raw("activation_checkpoint.mode");
    if (mode != nullptr)
      return {*settings_.word("activation_checkpoint.mode", {"full", "selective", "memory_budget"}, "none"),
              mode->origin};
    if (const RawSetting* config = settings_.raw("activation_checkpoint")) {
      const std::string text = lower_case(config->text);
      const bool is_section = text == section_text;
      if ((!is_section && !settings_.has("activation_checkpoint")) || text.ends_with(":none"))
        return {"none", config->origin};
      if (holds_text(text, "budget") || settings_.has("activation_checkpoint.memory_budget"))
        return {"memory_budget", config->origin};
      const bool is_selective =
          holds_text(text, "selective") || (is_old_ && is_section) ||
          (is_section && settings_.raw("activation_checkpoint.force_recompute_mm_shapes_by_fqns") != nullptr);
      return {is_selective ? "selective" : "full", config->origin};
    }

    return {"selective"};
  }

  void recomputation() {
    const Sourced<std::string> mode = checkpoint_mode();
    draft_.set("software.recompute", *mode == "memory_budget" ? "selective" : *mode, mode.origin);
    if (*mode == "memory_budget") draft_.lacks("recomputation by a memory budget", mode.origin);
    if (*mode != "selective" || !is_old_) return;
    Sourced<std::string> option = settings_.text("activation_checkpoint.selective_ac_option");
    if (!option.is_given() && !has_config_)
      return draft_.assume("software.recompute", "selective", "by operator; the log does not say if it is by layer",
                           mode.origin);
    if (!option.is_given()) option.value = "2";
    const double period = number_of(*option).value_or(0);
    if (period < 1) return;
    draft_.set("software.recompute", "full", option.origin);
    if (period == 1) return;
    const double chunks = *pipeline_ * draft_.count_at("layout.virtual_stages").value_or(1);
    draft_.set("software.recompute_layers", std::max(1.0, std::floor(model_.layers.size() / chunks / period)),
               option.origin, fmt::format("one layer in {}", period));
    draft_.features.push_back(Feature::recompute_layers);
  }

  void kernels() {
    Sourced<bool> compiles = settings_.flag("compile.enable|training.compile");
    if (settings_.has("compile.components") && !*settings_.mentions("compile.components", "model"))
      compiles.value = false;
    draft_.set("software.compile", compiles);
    const RawSetting* loss = settings_.raw("loss");
    if (is_old_) {
      draft_.imply("software.chunked_loss", false, "which came with release 0.3");
    } else if (loss != nullptr) {
      draft_.set("software.chunked_loss",
                 holds_text(loss->text, "Chunked") || (loss->text == section_text && settings_.has("loss.num_chunks")),
                 loss->origin);
    } else {
      draft_.assume("software.chunked_loss", true, "as in the recipes; the files do not say");
    }
    const bool may_capture =
        !is_old_ && !has_logged_start_ && *pipeline_ == 1 && *degree("expert_parallel_degree") == 1;
    const Sourced<bool> no_graphs = settings_.flag("training.disable_cuda_graphs", !may_capture);
    draft_.set("software.cuda_graphs", !*no_graphs, no_graphs.origin);
    draft_.lacks_if(settings_.flag("training.deterministic|debug.deterministic"), "deterministic kernels");
    draft_.lacks_if(settings_.flag("primus_turbo.enable_primus_turbo"), "Primus-Turbo's kernels");
    draft_.lacks_if(settings_.flag("fault_tolerance.enable"), "fault tolerance by TorchFT");
    draft_.lacks_if(settings_.mentions("training.mixed_precision_param", "float32"), "training in fp32");
  }

  void products() {
    const char* names = settings_.raw("log.converted") != nullptr ? "log.converted" : "model.converters|converters";
    draft_.set("workload.precision", "bf16", settings_.mentions("training.mixed_precision_param", "").origin);
    if (const auto old = settings_.flag("float8.enable_float8_linear|training.fp8_linear"); *old)
      draft_.set("workload.precision", "fp8", old.origin);
    for (const auto& [part, type] : {std::pair{"float8", "fp8"}, {"mx", "mxfp8"}, {"fp4", "fp4"}}) {
      if (const Sourced<bool> converts = settings_.mentions(names, part); *converts)
        draft_.set("workload.precision", type, converts.origin);
    }
  }

  void precision() {
    const auto gathers =
        settings_.flag("float8.enable_fsdp_float8_all_gather|quantize.linear.float8.enable_fsdp_float8_all_gather");
    const std::string type = draft_.find("workload.precision")->value;
    if (*gathers && type == "fp8") draft_.set("software.fp8_gathers", gathers);
    if (type == "fp8") {
      draft_.lacks_if(settings_.mentions("float8.recipe_name|quantize.linear.float8.recipe_name", "rowwise"),
                      "fp8 with a scale for each row");
    }
    // From release 0.2 the experts have a converter of their own.
    const auto converts = [&](const char* part) { return settings_.mentions("model.converters|converters", part); };
    if (type != "bf16" && has_experts(model_) && *converts("linear") != *converts("grouped"))
      draft_.lacks("narrow products in only one of the experts and the linear layers", converts("").origin);
  }

  void experts() {
    Sourced<std::int64_t> expert = degree("expert_parallel_degree");
    if (const auto shards = settings_.degree("log.shards_in_ep"); shards.is_given() && !expert.is_given()) {
      expert = {*shards * *ring_ * *tensor_, shards.origin};
      expert.origin.is_guess = *tensor_ > 1;
    }
    draft_.set("layout.expert", expert);
    draft_.set("layout.expert_tensor", *expert == 1 ? tensor_ : degree("expert_tensor_parallel_degree"));
    const auto backend =
        settings_.word("moe_comm_backend|parallelism.expert_parallel_comm_backend", {"deepep", "hybridep"}, "other");
    const DraftValue dispatcher = *backend == "other" ? "all_to_all" : *backend;
    *expert > 1 ? set_unlogged("software.dispatcher", dispatcher, backend.origin)
                : draft_.set("software.dispatcher", dispatcher, backend.origin);
    const auto forced = settings_.flag("debug.moe_force_load_balance|training.debug_moe_force_load_balance");
    if (*forced) draft_.set("workload.routing", "balanced", forced.origin);
  }

  const JobReading& reading_;
  const JobSettings& settings_;
  JobDraft& draft_;
  bool is_old_;
  bool has_config_;
  bool has_logged_start_;
  Model model_;
  Sourced<std::int64_t> tensor_;
  Sourced<std::int64_t> ring_;
  Sourced<std::int64_t> pipeline_;
  Sourced<std::int64_t> replicate_;
  Sourced<std::int64_t> shard_;
  std::int64_t gpus_ = 0;
};

}  // namespace

void draft_torchtitan_job(const JobReading& reading) { TitanJob(reading).draft(); }

}  // namespace ringsim
