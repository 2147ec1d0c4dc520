// Names and defaults are those of Megatron-LM's arguments.py. scenarios/software/launch/megatron.yaml goes the other
// way.

#include <fmt/core.h>

#include <algorithm>

#include "sim/import/jobs/megatron_model.hpp"
#include "sim/workload/layers/counts.hpp"
#include "sim/workload/layout/job_traits.hpp"
#include "sim/workload/layout/recomputed_modules.hpp"

namespace ringsim {
namespace {

class MegatronJob {
 public:
  explicit MegatronJob(const JobReading& reading)
      : reading_(reading),
        settings_(reading.settings),
        draft_(reading.draft),
        model_(draft_model(reading, megatron_model_sketch(reading))),
        tensor_(settings_.degree("tensor_model_parallel_size")),
        pipeline_(settings_.degree("pipeline_model_parallel_size")),
        context_ranks_(settings_.degree("context_parallel_size")) {}

  void draft() {
    products();
    is_on_amd_ = is_amd(draft_cluster(reading_));
    draft_.imply("software", "megatron", "by the files' kind");
    draft_gpus(reading_, settings_.degree("world_size"));
    layout();
    workload();
    sharding();
    precision();
    recomputation();
    kernels();
    optimizer();
    if (has_experts(model_)) experts();
    lacked_settings();
    draft_measured(reading_);
  }

 private:
  /// The first that is on. A log has them all, so these cannot be spellings of one.
  Sourced<bool> any_flag(std::initializer_list<const char*> names) const {
    const auto* on = std::ranges::find_if(names, [&](const char* name) { return *settings_.flag(name); });
    return settings_.flag(on == names.end() ? *names.begin() : *on);
  }
  void lacks_if(const char* flag, const std::string& setting) { draft_.lacks_if(settings_.flag(flag), setting); }
  void lacks_unless(const char* flag, bool by_default, const std::string& setting) {
    if (const Sourced<bool> is_on = settings_.flag(flag, by_default); !*is_on) draft_.lacks(setting, is_on.origin);
  }

  void workload() {
    if (const auto context = settings_.count("seq_length|encoder_seq_length"); context.is_given())
      draft_.set("workload.context", context);
    const Sourced<std::int64_t> micro_batch = settings_.degree("micro_batch_size");
    const Sourced<std::int64_t> batch = settings_.count("global_batch_size", *micro_batch * replicas_of(draft_));
    draft_.set("workload.batch", batch);
    const LoggedRun* run = measured_run(reading_.record);
    if (run != nullptr && run->steps.back().batch > 0 && run->steps.back().batch != *batch) {
      if (batch.is_given() && !settings_.has("rampup_batch_size|step_batch_size_schedule") &&
          !*settings_.flag("decrease_batch_size_if_needed")) {
        draft_.notes.push_back(fmt::format("The global batch is {} in {}, but {} in the steps of {}. The log holds.",
                                           *batch, batch.origin.text(), run->steps.back().batch, run->file));
      }
      draft_.set("workload.batch", run->steps.back().batch, {run->file, run->steps.back().line},
                 "that of the last steps");
    }
    draft_.set("workload.micro_batch", micro_batch);
    // A byte for each pair of tokens, so a GiB for each sample at this context.
    if (const auto mask = settings_.flag("create_attention_mask_in_dataloader", true);
        *mask && draft_.count_at("workload.context") >= 32'768)
      draft_.lacks("a square attention mask from the data loader", mask.origin);
    if (const Sourced<bool> packs = any_flag({"sft", "hybrid_context_parallel", "dataloader_inter_document_masking"});
        *packs)
      draft_.assume("workload.documents", "",
                    "it packs samples, whose lengths are not in the files; each sequence counts as one", packs.origin);
  }

  void context_layout() {
    const Sourced<std::string> kinds = settings_.name("cp_comm_type");
    const bool is_hierarchical = holds_text(*kinds, "a2a+p2p");
    const bool gathers = holds_text(*kinds, "gather");
    if (*context_ranks_ > 1 && is_hierarchical) {
      const Sourced<std::string> sizes = settings_.text("hierarchical_context_parallel_sizes");
      const std::vector<std::string> words = names_in(*sizes);
      const auto size = [&](std::size_t i) { return words.size() == 2 ? number_of(words[i]).value_or(0) : 0; };
      if (size(0) * size(1) != *context_ranks_)
        throw kinds.origin.error(
            "a2a+p2p needs two hierarchical_context_parallel_sizes whose product is context_parallel_size");
      draft_.set("layout.ulysses", size(0), sizes.origin);
      draft_.set("layout.ring", size(1), sizes.origin);
    } else {
      draft_.set(*context_ranks_ > 1 && !gathers && holds_text(*kinds, "a2a") ? "layout.ulysses" : "layout.ring",
                 context_ranks_);
      if (*context_ranks_ > 1 && gathers) draft_.set("layout.exchange", "all_gather", kinds.origin);
    }
    const int used = static_cast<int>(gathers) + static_cast<int>(holds_text(*kinds, "a2a")) +
                     static_cast<int>(!is_hierarchical && holds_text(*kinds, "p2p"));
    if (*context_ranks_ > 1 && used > 1) draft_.lacks("a cp_comm_type for each layer", kinds.origin);
    if (const auto by_sample = settings_.flag("hybrid_context_parallel"); *by_sample)
      draft_.set("software.context_by_sample", by_sample);
  }

  void layout() {
    draft_.set("layout.tensor", tensor_);
    context_layout();
    if (const auto ranks = settings_.count("ds_sequence_parallel_size"); *ranks > 1)
      draft_.set("layout.ulysses", ranks);
    draft_.set("layout.pipeline", pipeline_);
    if (*pipeline_ > 1) {
      const auto chunks =
          megatron_chunks(settings_, static_cast<int>(model_.layers.size()), static_cast<int>(*pipeline_));
      const std::int64_t virtual_stages = std::ssize(*chunks) / *pipeline_;
      if (virtual_stages > 1) draft_.set("layout.virtual_stages", virtual_stages, chunks.origin);
      if (std::ranges::min(*chunks) != std::ranges::max(*chunks) || model_.mtp_layers > 0)
        draft_.set("layout.stage_layers", chunks);
      const Sourced<bool> overlaps = settings_.flag("overlap_p2p_comm", true);
      if (virtual_stages > 1 && !*overlaps) draft_.set("software.overlap_pipeline", overlaps);
    }
    if (const auto swapped = settings_.flag("use_tp_pp_dp_mapping"); *swapped)
      draft_.set("layout.order", "[tensor, ulysses, ring, pipeline, data]", swapped.origin);
    const Sourced<bool> splits_tokens = settings_.flag("sequence_parallel");
    if (*tensor_ > 1) draft_.set("software.sequence_parallel", splits_tokens);
    draft_.set("software.overlap_tensor", settings_.flag("tp_comm_overlap"));
  }

  void sharding() {
    const Sourced<bool> distributed = settings_.flag("use_distributed_optimizer");
    const Sourced<std::string> optimizer = settings_.word("optimizer", {"dist_muon"});
    zero_ = *optimizer == "dist_muon" ? Sourced<std::int64_t>{1, optimizer.origin}
                                      : Sourced<std::int64_t>{*distributed ? 1 : 0, distributed.origin};
    if (*settings_.flag("use_megatron_fsdp") || *settings_.flag("use_custom_fsdp")) {
      const std::vector<std::string_view> stages{"no_shard", "optim", "optim_grads", "optim_grads_params"};
      const auto strategy = settings_.word("data_parallel_sharding_strategy", stages, "optim_grads_params");
      zero_ = {std::ranges::find(stages, *strategy) - stages.begin(), strategy.origin};
      if (!strategy.is_given()) zero_.origin = settings_.flag("use_megatron_fsdp|use_custom_fsdp").origin;
      zero_.origin.is_guess |= !strategy.is_given();  // the default differs between releases
    }
    const Sourced<bool> fsdp2 = settings_.flag("use_torch_fsdp2");
    if (*fsdp2) {
      zero_ = {*settings_.flag("torch_fsdp2_reshard_after_forward", true) ? 3 : 2, fsdp2.origin};
      draft_.set("software.sharding", "fsdp2", fsdp2.origin);
    }
    if (const Sourced<bool> deepspeed = settings_.flag("deepspeed"); *deepspeed) {
      zero_ = settings_.count("zero_stage", 1);
      draft_.lacks("DeepSpeed's engine under Megatron, and its config", deepspeed.origin);
    }
    draft_.set("software.zero", zero_);
    if (const auto copies = settings_.degree("num_distributed_optimizer_instances"); *copies > 1)
      draft_.set("software.shard_group", replicas_of(draft_) * *context_ranks_ / *copies, copies.origin);
    const Sourced<bool> overlaps = settings_.flag("overlap_grad_reduce");
    if (!*fsdp2) draft_.set("software.overlap_data", overlaps);
    if (*overlaps && *zero_ == 1)
      lacks_unless("overlap_param_gather", false, "a gather of the weights that does not overlap");
    if (const auto bucket = settings_.count("ddp_bucket_size"); *bucket > 0)
      draft_.set("software.bucket_parameters", bucket);
  }

  void products() {
    const Sourced<bool> fp16 = settings_.flag("fp16");
    const Sourced<bool> bf16 = settings_.flag("bf16");
    if (!*fp16 && !*bf16) draft_.lacks("training in fp32", bf16.origin);
    draft_.set("workload.precision", *fp16 ? "fp16" : "bf16", (*fp16 ? fp16 : bf16).origin);
    if (const Sourced<bool> fp4 = settings_.flag("fp4"); *fp4) draft_.set("workload.precision", "fp4", fp4.origin);
    if (const Sourced<bool> fp8 = any_flag({"fp8", "fp8_hybrid", "fp8_e4m3"}); *fp8) {
      const Sourced<std::string> recipe = settings_.word("fp8_recipe", {"mxfp8", "blockwise"});
      draft_.set("workload.precision", *recipe == "mxfp8" ? "mxfp8" : "fp8", fp8.origin);
      if (*recipe == "blockwise") draft_.lacks("fp8 with a scale for each block", recipe.origin);
      lacks_if("first_last_layers_bf16", "first and last layers in bf16");
      lacks_unless("fp8_wgrad", true, "weights' gradients in bf16 beside fp8 products");
    }
  }

  void precision() {
    const std::string type = draft_.find("workload.precision")->value;
    // Only there could the flag have been given.
    if (type == "mxfp8" ? *zero_ == 1 : type == "fp8" && *zero_ > 0)
      draft_.set("software.fp8_gathers", settings_.flag("fp8_param_gather"));
    if (const auto narrow = settings_.flag("fp8_dot_product_attention"); *narrow)
      draft_.set("software.attention_precision", "fp8", narrow.origin);
    const Sourced<bool> narrow = settings_.flag("grad_reduce_in_bf16");
    const Sourced<bool> wide =
        settings_.flag("accumulate_allreduce_grads_in_fp32", !*settings_.flag("fp16") && !*narrow);
    if (!*wide || *narrow) draft_.set("software.gradient_bits", 16, *narrow ? narrow.origin : wide.origin);
  }

  void recomputation() {
    Sourced<std::string> granularity = settings_.word("recompute_granularity", {"full", "selective"}, "none");
    if (*granularity == "other") throw granularity.origin.error("recompute_granularity must be full or selective");
    if (const RawSetting* none = settings_.raw("recompute_granularity")) granularity.origin = none->origin;
    if (const auto old = settings_.flag("recompute_activations"); *old) granularity = {"selective", old.origin};
    if (const auto old = settings_.flag("checkpoint_activations"); *old) granularity = {"full", old.origin};
    draft_.set("software.recompute", *granularity == "full" ? "full" : "none", granularity.origin);
    const Sourced<std::int64_t> layers = settings_.count("recompute_num_layers", 1);
    if (*granularity == "full" && *settings_.word("recompute_method", {"block"}) == "block") {
      *layers > 0 ? draft_.set("software.recompute_layers", layers)
                  : draft_.set("software.recompute", "none", layers.origin);
    } else if (*granularity == "full" && *layers > 1) {
      draft_.lacks(fmt::format("checkpoints that span {} layers", *layers), layers.origin);
    }
    if (*granularity == "full" && *tensor_ > 1)
      lacks_if("distribute_saved_activations", "checkpoints split over tensor ranks");
    if (*granularity != "selective") return;
    Sourced<std::string> listed = settings_.text("recompute_modules");
    if (!listed.is_given()) listed = {"core_attn", granularity.origin};
    const std::vector<std::string> names = names_in(*listed);
    if (std::ranges::count(names, "core_attn") > 0)
      draft_.lacks("recomputing only the attention kernel (core_attn)", listed.origin);
    std::vector<std::string> modules;
    for (const RecomputedModule module : modules_of(model_)) {
      if (std::ranges::count(names, name_of(module)) > 0) modules.push_back(name_of(module));
    }
    Job selective{.model = model_};
    selective.software.recompute = Recompute::selective;
    if (std::ranges::equal(modules, recomputed_modules(selective), {}, {}, name_of<RecomputedModule>)) {
      draft_.set("software.recompute", "selective", listed.origin);
    } else if (!modules.empty()) {
      draft_.set("software.recompute_modules", modules, listed.origin);
    }
  }

  void attention_kernel() {
    Sourced<std::string> backend = settings_.word("attention_backend", {"fused", "flash"});
    if (const auto old = settings_.flag("use_flash_attn"); *old && settings_.raw("attention_backend") == nullptr)
      backend = {"flash", old.origin};
    const bool is_local = *settings_.word("transformer_impl", {"local"}) == "local" ||
                          (settings_.has("DDP_impl") && !settings_.has("transformer_impl"));
    if (*backend == "other" || (is_local && !*settings_.flag("use_flash_attn") && *backend != "flash"))
      draft_.lacks("attention that is not fused",
                   *backend == "other" ? backend.origin : settings_.text("transformer_impl|DDP_impl").origin);
    if (*backend == "fused") draft_.set("software.attention_kernel", "cudnn", backend.origin);
    if (is_on_amd_) return;  // where each choice is timed alike
    if (*backend == "flash") {
      draft_.assume("software.attention_kernel", "fa2", "or fa3, where that is installed", backend.origin);
    } else if (*backend != "fused") {
      draft_.assume("software.attention_kernel", "cudnn", "Transformer Engine chooses as the job runs");
    }
  }

  void kernels() {
    attention_kernel();
    const bool is_gated = std::ranges::any_of(model_.layers, [](const Layer& layer) {
      const auto* dense = find_part<DenseFfn>(layer);
      const auto* moe = find_part<Moe>(layer);
      return (dense != nullptr && dense->gated) || (moe != nullptr && moe->gated);
    });
    const Sourced<bool> activation = settings_.flag(is_gated ? "bias_swiglu_fusion" : "bias_gelu_fusion", true);
    const Sourced<bool> rotary = settings_.flag("apply_rope_fusion", true);
    // Megatron itself turns off the fusions that a model has no use for.
    const bool has_rope = *settings_.word("position_embedding_type", {"rope"}, "rope") == "rope";
    const bool splits_activation = !*activation && (is_gated || *settings_.flag("add_bias_linear", true));
    if (splits_activation && !*rotary && has_rope) {
      draft_.set("software.fused_elementwise", rotary);
    } else if (splits_activation) {
      draft_.set("software.fused_activation", activation);
    } else if (!*rotary && has_rope && !*settings_.flag("multi_latent_attention")) {
      draft_.lacks("a rotary embedding that is not fused", rotary.origin);
    }
    if (const auto fused = settings_.flag("cross_entropy_loss_fusion"); *fused)
      draft_.set("software.logit_bytes", *settings_.word("cross_entropy_fusion_impl", {"te"}) == "te" ? 2 : 10,
                 fused.origin);
    if (const auto fused = settings_.flag("gradient_accumulation_fusion", true); !*fused && *zero_ < 2)
      draft_.set("software.fused_accumulation", fused);
    const auto graphs = settings_.word("cuda_graph_impl", {});
    const Sourced<bool> old = any_flag({"enable_cuda_graph", "external_cuda_graph"});
    draft_.set("software.cuda_graphs", graphs.is_given() ? Sourced<bool>{true, graphs.origin} : old);
    if ((graphs.is_given() || *old) && !has_experts(model_) &&
        !*settings_.mentions("cuda_graph_scope", "full_iteration") &&
        !*settings_.mentions("cuda_graph_impl", "full_iteration"))
      draft_.lacks("a CUDA graph for each layer, in place of one for the step",
                   graphs.is_given() ? graphs.origin : old.origin);
  }

  void optimizer() {
    const auto rule = settings_.word("optimizer", {"adam", "muon", "dist_muon"}, "adam");
    if (rule.value.ends_with("muon")) draft_.set("software.optimizer", "muon", rule.origin);
    if (*rule == "other") draft_.lacks("an optimizer other than Adam or Muon", rule.origin);
    const auto moment =
        settings_.word("exp_avg_dtype", {"bf16", "fp16", "bfloat16", "float16", "fp8", "uint8"}, "other");
    if (*settings_.flag("use_precision_aware_optimizer") && *moment != "other")
      draft_.set("software.optimizer_state_bits", moment.value.ends_with("16") ? 16 : 8, moment.origin);
    std::vector<std::string> offloaded;
    const Sourced<std::int64_t> layers = settings_.count("cpu_offloading_num_layers");
    if (*layers > 0) offloaded.emplace_back("checkpoints");
    if (*layers > 0 && *layers + 1 < std::ssize(model_.layers))
      draft_.lacks("offloading only some layers' activations", layers.origin);
    const Sourced<bool> state = settings_.flag("optimizer_cpu_offload");
    if (*state) offloaded.emplace_back("optimizer");
    if (const auto share = settings_.number("optimizer_offload_fraction", 1); *state && *share < 1)
      draft_.lacks("offloading only a part of the optimizer", share.origin);
    if (!offloaded.empty()) draft_.set("software.offload", offloaded, *state ? state.origin : layers.origin);
  }

  void experts() {
    const Sourced<std::int64_t> expert = settings_.degree("expert_model_parallel_size");
    draft_.set("layout.expert", expert);
    draft_.set("layout.expert_tensor", settings_.degree("expert_tensor_parallel_size", *tensor_));
    const auto type = settings_.word("moe_token_dispatcher_type", {"allgather", "flex"}, "allgather");
    draft_.set("software.dispatcher", "all_to_all", type.origin);
    if (*type == "allgather" && *expert > 1) draft_.lacks("the allgather dispatcher", type.origin);
    if (*type == "flex" && is_on_amd_) {
      draft_.lacks("DeepEP on AMD's GPUs", type.origin);
    } else if (*type == "flex") {
      const bool is_hybrid = *settings_.word("moe_flex_dispatcher_backend", {"hybridep"}) == "hybridep";
      draft_.set("software.dispatcher", is_hybrid ? "hybridep" : "deepep", type.origin);
      if (const auto sms = settings_.count(is_hybrid ? "moe_hybridep_num_sms" : "moe_deepep_num_sms"); *sms > 0)
        draft_.set("software.dispatch_sms", sms);
    }
    draft_.set("software.overlap_dispatch", settings_.flag("overlap_moe_expert_parallel_comm"));
    if (const auto forced = settings_.flag("moe_router_force_load_balancing"); *forced)
      draft_.set("workload.routing", "balanced", forced.origin);
    if (const auto capacity = settings_.number("moe_expert_capacity_factor"); *capacity > 0) {
      *settings_.flag("moe_pad_expert_input_to_capacity")
          ? draft_.set("workload.capacity_factor", capacity)
          : draft_.lacks("dropping tokens without padding the experts", capacity.origin);
    }
    lacks_unless("moe_grouped_gemm", false, "experts that run one by one (no moe_grouped_gemm)");
    lacks_if("moe_use_legacy_grouped_gemm", "the legacy grouped products of experts");
    if (draft_.find("software.fused_elementwise") == nullptr)
      lacks_unless("moe_permute_fusion", false, "a permutation of tokens that is not fused");
    lacks_if("moe_shared_expert_overlap", "shared experts that overlap the dispatch");
    if (const auto again = settings_.flag("moe_layer_recompute"); *again)
      draft_.set("software.recompute_modules", "[moe]", again.origin);
  }

  void lacked_settings() {
    for (const char* name : {"hidden_dropout", "attention_dropout"}) {
      if (const auto share = settings_.number(name, 0.1); *share > 0) draft_.lacks("dropout", share.origin);
    }
    if (const auto code = settings_.word("transformer_impl", {"local"}); *code == "local")
      draft_.lacks("layers without Transformer Engine", code.origin);
    lacks_if("use_legacy_models", "the legacy model code");
    lacks_if("deterministic_mode", "deterministic kernels");
    lacks_if("fine_grained_activation_offloading", "offloading single modules' activations");
    lacks_if("fp32_residual_connection", "a residual stream in fp32");
    lacks_if("defer_embedding_wgrad_compute", "a deferred gradient of the embedding");
    lacks_if("use_sharp", "SHARP in the network's switches");
    lacks_if("nccl_ub|use_nccl_ub", "NCCL's registered buffers");
    lacks_if("standalone_embedding_stage", "a stage of the embedding alone");
    lacks_if("patch_zero_bubble", "Primus's zero-bubble schedule");
    lacks_if("enable_primus_turbo", "Primus-Turbo's kernels");
    lacks_if("freeze_all_layers", "frozen layers");
    lacks_if("perform_rl_step", "reinforcement learning, with its further passes");
    lacks_if("skip_train", "evaluation alone (skip_train)");
    if (const auto shards = settings_.count("tensor_parallel_num_weight_shards"); *shards > *tensor_)
      draft_.lacks("weights that are split further than the tensor degree", shards.origin);
    if (const auto outer = settings_.word("outer_dp_sharding_strategy", {"optim"}); *outer == "optim")
      draft_.lacks("an optimizer that is sharded between the shard groups too", outer.origin);
    lacks_if("lora_rank|adapter_dim", "LoRA under Megatron");
    lacks_if("empty_unused_memory_level", "emptying the allocator's cache in each step");
  }

  const JobReading& reading_;
  const JobSettings& settings_;
  JobDraft& draft_;
  Model model_;
  bool is_on_amd_ = false;

  Sourced<std::int64_t> tensor_;
  Sourced<std::int64_t> pipeline_;
  Sourced<std::int64_t> context_ranks_;
  Sourced<std::int64_t> zero_;
};

}  // namespace

void draft_megatron_job(const JobReading& reading) {
  if (const Sourced<bool> is_whole = reading.settings.flag("dump", true); !*is_whole)
    throw is_whole.origin.error("the log ends inside Megatron's arguments; give the whole log");
  if (!reading.settings.has("micro_batch_size")) {
    throw InputError(
        "the files lack Megatron's arguments (there is no micro_batch_size); give the start of the first node's log, "
        "or the command line, too");
  }
  for (const char* name :
       {"heterogeneous_layers_config_path", "heterogeneous_layers_config_encoded_json", "decoder_seq_length"}) {
    if (reading.settings.has(name))
      throw reading.settings.raw(name)->origin.error(
          fmt::format("a model with {} cannot be imported; write its scenario by hand", name));
  }
  MegatronJob(reading).draft();
}

}  // namespace ringsim
