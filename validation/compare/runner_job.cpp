#include "validation/compare/runner_job.hpp"

#include <algorithm>

#include "sim/core/arithmetic.hpp"
#include "sim/predict/prediction.hpp"
#include "sim/workload/layout/partition.hpp"

namespace ringsim {
namespace {

/// Between the numbers of two GPUs that are neighbours along the axis.
int rank_stride(const Layout& layout, int data, Axis axis) {
  const std::array sizes{layout.tensor, layout.ulysses, layout.ring, data, layout.pipeline};
  int stride = 1;
  for (auto inner = layout.order.begin(); *inner != axis; ++inner) stride *= sizes[static_cast<int>(*inner)];
  return stride;
}

std::vector<std::string> differences_from(const Job& job, const Partition& partition, const Attention& attention) {
  std::vector<std::string> notes;
  const auto note_if = [&](bool holds, const char* note) {
    if (holds) notes.emplace_back(note);
  };
  note_if(job.workload.kind != WorkloadKind::attention || partition.micro_batches > 1,
          "The runner runs one layer's attention for one micro-batch, without projections.");
  note_if(job.layout.pipeline > 1, "It runs the ranks of one pipeline stage.");
  note_if(!job.workload.document_samples.empty(), "Every replica takes the first draw of documents.");
  note_if(attention.latent && job.software.pass_latent, "The runner sends MLA's K and V expanded, not as latents.");
  note_if(attention.mixture && attention.mixture->sparse, "The runner computes every head of MoH.");
  note_if(job.software.attention_kernel != AttentionKernel::cudnn && job.cluster.fabric.node != NodeKind::shared_link,
          "The runner's attention kernel is cuDNN's, whatever the software's.");
  return notes;
}

}  // namespace

std::optional<RunnerAttention> runner_attention(const Job& job) {
  const Partition partition = partition_of(job);
  const auto has_attention = [](const Layer* layer) { return std::holds_alternative<Attention>(layer->mixer); };
  if (job.workload.kind == WorkloadKind::decode || std::ranges::none_of(partition.kinds, has_attention)) {
    return std::nullopt;
  }
  const Attention& attention = widest_attention(job.model);
  const AttentionScheme whole_job = attention_scheme(job, partition, attention);

  Job alone = job;
  alone.gpus = partition.stage_ranks;
  alone.model.layers = {
      Layer{Attention{attention.heads, attention.kv_heads, attention.dim_qk, attention.dim_v, attention.window}}};
  alone.workload = {.kind = WorkloadKind::attention,
                    .context = whole_job.sequence.cached + query_count(whole_job.sequence),
                    .micro_batch = static_cast<int>(partition.micro_batch),
                    .precision = whole_job.heads.type,
                    .mask = partition.mask,
                    .backward = runs_backward(job.workload),
                    .cached = whole_job.sequence.cached};
  if (whole_job.sequence.documents.size() > 1) alone.workload.documents = whole_job.sequence.documents;
  Layout& layout = alone.layout;
  layout.pipeline = layout.virtual_stages = layout.expert = layout.expert_tensor = 1;
  layout.stage_layers.clear();
  layout.exchange = partition.exchange;
  alone.software.ring_gradients = whole_job.gradients;
  alone.software.attention_kernel = AttentionKernel::cudnn;
  alone.software.fused_merge = true;
  // The runner launches from C++, without a framework's Python.
  alone.software.launch_time_s = std::min(job.software.launch_time_s, 10e-6);
  alone.software.ring_step_host_time_s = std::min(job.software.ring_step_host_time_s, 100e-6);
  alone.software.ring_step_stall_s = 0;
  alone.software.shard_group = 0;
  alone.software.offload.clear();

  const AttentionJob for_runner{attention_scheme(alone, partition_of(alone), widest_attention(alone.model)),
                                alone.workload.backward,
                                alone.gpus,
                                rank_stride(layout, partition.data, Axis::ring),
                                rank_stride(layout, partition.data, Axis::ulysses),
                                job.software.attention_kernel};
  return RunnerAttention{for_runner, std::move(alone), differences_from(job, partition, attention)};
}

std::optional<MoeJob> runner_moe(const Job& job) {
  if (job.workload.kind == WorkloadKind::attention) return std::nullopt;
  const Partition partition = partition_of(job);
  for (const Layer* layer : partition.kinds) {
    const auto* moe = std::get_if<Moe>(&layer->feed_forward);
    if (moe == nullptr || !moe->gated) continue;
    const ZeroComputationExperts free = moe->zero_computation.value_or(ZeroComputationExperts{});
    return MoeJob{.ranks = job.layout.expert,
                  .tokens = ceil_div(partition.tokens * job.layout.expert_tensor, job.layout.tensor),
                  .hidden = job.model.hidden,
                  .width = moe->width / job.layout.expert_tensor,
                  .top_k = moe->top_k,
                  .ffn_experts = moe->experts,
                  .zero_experts = free.zero,
                  .copy_experts = free.copy,
                  .constant_experts = free.constant};
  }
  return std::nullopt;
}

ExportedJob exported_job(const Job& job) {
  ExportedJob exported{{.moe = runner_moe(job)}, kernels_of(job)};
  if (const std::optional<RunnerAttention> attention = runner_attention(job)) {
    KernelRequests own = kernels_of(attention->for_simulator);
    exported.kernels.attention.merge(own.attention);
    exported.kernels.merges.merge(own.merges);
    exported.layers.attention = attention->for_runner;
    exported.notes = attention->notes;
  }
  return exported;
}

}  // namespace ringsim
