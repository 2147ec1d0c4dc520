#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <set>

#include "sim/core/units.hpp"
#include "sim/explain/job_settings.hpp"
#include "sim/explain/suspects.hpp"
#include "sim/workload/layers/routing.hpp"
#include "sim/workload/layout/refusals.hpp"
#include "sim/workload/precision.hpp"

namespace ringsim {
namespace {

class SuspectList {
 public:
  explicit SuspectList(const Job& job) : job_(job) {}

  void start(const char* name, double rarity, const char* check) { all_.push_back({{name, rarity, check}, {}}); }

  /// A variation of the latest suspect, unless the job is like that already.
  void add(bool applies, const std::string& finding, const std::function<void(Job&)>& change) {
    if (!applies) return;
    Variation variation{.job = job_, .finding = finding};
    change(variation.job);
    variation.settings = settings_between(job_, variation.job);
    if (!variation.settings.empty()) all_.back().variations.push_back(std::move(variation));
  }

  std::vector<SettingSuspect> take() {
    std::erase_if(all_, [](const SettingSuspect& suspect) { return suspect.variations.empty(); });
    return std::move(all_);
  }

 private:
  const Job& job_;
  std::vector<SettingSuspect> all_;
};

void add_recomputation(SuspectList& list, const Job& job, bool is_slower) {
  const Software& software = job.software;
  if (job.workload.kind != WorkloadKind::train) return;
  list.start("recompute", 0, "Read the job's setting for activation checkpointing.");
  const auto add = [&](Recompute recompute, const std::string& finding) {
    const bool has_all_layers = software.recompute_layers == 0 && software.recompute_modules.empty();
    const bool is_more = recompute > software.recompute || (recompute == software.recompute && !has_all_layers);
    list.add((is_more && recompute != Recompute::none) == is_slower, finding, [&](Job& changed) {
      changed.software.recompute = recompute;
      changed.software.recompute_layers = 0;
      changed.software.recompute_modules.clear();
    });
  };
  add(Recompute::none, "the job recomputes nothing");
  for (const auto& [recompute, feature] : recompute_features) {
    if (offers(software, feature))
      add(recompute, fmt::format("the job runs with {} recomputation", name_of(recompute)));
  }
}

void add_batches(SuspectList& list, const Job& job, double ratio) {
  list.start(
      "batch", 1.5,
      "Count the sequences in one timed step over all ranks. A batch for each rank, or gradient accumulation, is "
      "easily taken for the whole.");
  const double times = std::max(ratio, 1 / ratio);
  const std::int64_t batch = *job.workload.batch;
  // With any factor at all, some batch would match every gap.
  const std::set<double> factors{std::exp2(std::floor(std::log2(times))), std::exp2(std::ceil(std::log2(times))),
                                 1.0 * *job.layout.data};
  for (const double factor : factors) {
    const double other = ratio > 1 ? batch * factor : batch / factor;
    if (times < std::numbers::sqrt2 || factor < 2 || other != std::round(other) || other > max_batch) continue;
    list.add(true, fmt::format("a step has a batch of {}, not {}", format_count(other), format_count(batch)),
             [&](Job& changed) { changed.workload.batch = other; });
  }
}

void add_overlaps(SuspectList& list, const Job& job, bool overlaps) {
  list.start("overlap", 0.5,
             "Read the job's overlap flags and CUDA_DEVICE_MAX_CONNECTIONS. A trace shows how much communication runs "
             "beside other kernels.");
  const char* verb = overlaps ? "run beside compute" : "do not overlap compute";
  std::vector<bool Software::*> used;
  const auto add = [&](bool applies, const char* what, bool Software::* overlap) {
    if (!applies || job.software.*overlap == overlaps) return;
    used.push_back(overlap);
    list.add(true, fmt::format("{} {}", what, verb), [&](Job& changed) { changed.software.*overlap = overlaps; });
  };
  const bool trains = job.workload.kind == WorkloadKind::train;
  add(trains && job.gpus > 1, "the transfers of weights and gradients", &Software::overlap_data);
  add(job.layout.tensor > 1, "tensor collectives", &Software::overlap_tensor);
  add(job.layout.ring > 1, "the ring's transfers", &Software::overlap_ring);
  add(job.layout.expert > 1, "dispatch and combine", &Software::overlap_dispatch);
  list.add(used.size() > 1, overlaps ? "all transfers run beside compute" : "no transfer overlaps compute",
           [&](Job& changed) {
             for (const auto overlap : used) changed.software.*overlap = overlaps;
           });
}

void add_kernel_choices(SuspectList& list, const Job& job, bool is_slower) {
  const Software& software = job.software;
  list.start("attention_kernel", 0.5, "Look in the log, or at a trace's kernel names, for the attention back end.");
  const bool is_old =
      software.attention_kernel == AttentionKernel::fa2 || software.attention_kernel == AttentionKernel::torch;
  list.add(is_old != is_slower,
           is_slower ? "attention runs on FlashAttention-2" : "attention runs on cuDNN or as fast a kernel",
           [&](Job& changed) {
             changed.software.attention_kernel = is_slower ? AttentionKernel::fa2 : AttentionKernel::cudnn;
           });

  list.start("precision", 1, "Read the job's precision, and look for fp8 in the names of a trace's products.");
  list.add(is_narrow(job.workload.precision) == is_slower && has_units_for(job.cluster.gpu, DataType::fp8),
           is_slower ? "the products run in 16 bits" : "the products run in fp8",
           [&](Job& changed) { changed.workload.precision = is_slower ? DataType::bf16 : DataType::fp8; });

  list.start("fusion", 1, "See whether the job uses torch.compile or fused kernels, and whether it logs graph breaks.");
  list.add(software.fuses() == is_slower,
           is_slower ? "the elementwise kernels are not fused" : "the elementwise kernels are fused",
           [&](Job& changed) {
             changed.software.compile = !is_slower;
             if (is_slower) changed.software.fused_elementwise = false;
           });

  list.start("cuda_graphs", 0.5, "Look in the log for the capture of CUDA graphs, and for the sizes that they cover.");
  list.add(is_slower || offers(software, Feature::cuda_graphs),
           is_slower ? "the job runs without CUDA graphs" : "the job runs under CUDA graphs",
           [&](Job& changed) { changed.software.cuda_graphs = !is_slower; });
}

void add_experts(SuspectList& list, const Job& job, bool is_slower) {
  if (job.layout.expert == 1) return;
  list.start("dispatcher", 1, "Read the job's setting for the token dispatcher.");
  list.add(
      is_slower || (job.software.dispatcher == Dispatcher::all_to_all && offers(job.software, Feature::deepep)),
      is_slower ? "tokens are dispatched by NCCL's all-to-all" : "tokens are dispatched by DeepEP",
      [&](Job& changed) { changed.software.dispatcher = is_slower ? Dispatcher::all_to_all : Dispatcher::deepep; });
  list.start("balanced_routing", 0, "See whether the job forces balanced routing, as benchmarks often do.");
  list.add((job.workload.routing_skew == 0) == is_slower,
           is_slower ? "the experts' loads are as uneven as a trained router's" : "the experts' loads are even",
           [&](Job& changed) { changed.workload.routing_skew = is_slower ? natural_routing_skew : 0; });
}

}  // namespace

std::vector<SettingSuspect> setting_suspects(const Job& job, double ratio) {
  const bool is_slower = ratio > 1;
  SuspectList list(job);
  add_recomputation(list, job, is_slower);
  add_batches(list, job, ratio);
  add_overlaps(list, job, !is_slower);
  add_kernel_choices(list, job, is_slower);
  add_experts(list, job, is_slower);

  const Workload& workload = job.workload;
  list.start("unmasked_documents", 0.5, "See whether the attention kernel is given the documents' boundaries.");
  list.add(is_slower && !workload.padded, "attention runs over whole sequences, across their documents",
           [](Job& changed) {
             changed.workload.documents.clear();
             changed.workload.document_samples.clear();
             changed.workload.document_counts.clear();
           });
  return list.take();
}

}  // namespace ringsim
