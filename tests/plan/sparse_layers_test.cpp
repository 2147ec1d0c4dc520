// Whole layers of sparse attention, as an engine ran them. No coefficient is fitted to these rows.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "sim/core/files.hpp"
#include "sim/core/quantile.hpp"
#include "sim/records/delimited_text.hpp"
#include "tests/plan/jobs.hpp"

namespace ringsim::test {
namespace {

struct TimedModel {
  int heads;
  const char* sizes;
  const char* indexer;
  const char* compression = nullptr;
};

const std::map<std::string, TimedModel> timed_models{
    {"dsv3.2",
     {128, "hidden: 7168, head_dim: 192, value_dim: 128, latent: {q_rank: 1536, kv_rank: 512, rope_dim: 64}",
      "heads: 64, top_k: 2048"}},
    {"glm5",
     {64, "hidden: 6144, head_dim: 256, latent: {q_rank: 2048, kv_rank: 512, rope_dim: 64}", "heads: 32, top_k: 2048"}},
    {"dsv4-flash",
     {64, "hidden: 4096, head_dim: 512, kv_heads: 1, window: 128", "heads: 64, top_k: 512",
      "q_rank: 1024, output_groups: 8"}},
    {"dsv4-pro",
     {128, "hidden: 7168, head_dim: 512, kv_heads: 1, window: 128", "heads: 64, top_k: 1024",
      "q_rank: 1536, output_groups: 16"}}};

Job layer_job(const std::string& cluster, const TimedModel& model, std::string_view op, bool is_fp8) {
  std::string keys = fmt::format("layers: 1, vocab: 0, heads: {}, {}, pattern: {}", model.heads, model.sizes,
                                 model.compression != nullptr ? "W" : "A");
  if (op != "hca_layer") keys += fmt::format(", indexer: {{dim: 128, {}}}", model.indexer);
  if (model.compression != nullptr)
    keys += fmt::format(", compression: {{output_rank: 1024, {}, ratio: {}}}", model.compression,
                        op == "hca_layer" ? 128 : 4);
  Job job = job_with(
      fmt::format("model={{{}}}; cluster={}; workload={{kind: prefill, precision: {}}}; software={{kv_cache: fp8, "
                  "weight_bits: {}}}",
                  keys, cluster, is_fp8 ? "fp8" : "bf16", is_fp8 ? 8 : 16));
  if (op == "dsa_reuse_layer") std::get<Attention>(job.model.layers[0].mixer).indexer.value().shared = true;
  return job;
}

/// Of the kernels between the layer's norm and its residual sum.
double mixer_seconds(const Job& job) {
  const Partition partition = partition_of(job);
  Machine machine(job);
  const Step step = build_step(job, partition, machine, Detail::with_kernel_list);
  double seconds = 0;
  for (const Operation& operation : std::ranges::find(step.blocks, "layer forward", &Block::name)->operations) {
    for (const Kernel& kernel : step.kernels_of(operation, {}))
      seconds += group_of(kernel.role) == OpGroup::norms ? 0 : kernel.seconds;
  }
  return seconds;
}

TEST(SparseLayers, TakeAsLongAsAnEnginesOwn) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, std::string> clusters{
      {"H100-SXM", "dgx-h100"}, {"H200", "dgx-h200"}, {"B200", "dgx-b200"}};
  std::map<std::string, Job> jobs;
  std::map<std::string, std::vector<double>> errors;
  const auto file = shared_data() / "kernels-2026/sparse_attention.csv";
  for_each_delimited_row(read_text_file(file), file.string(), "time_us", [&](const DelimitedRow& row) {
    const auto text = [&](const char* column) { return std::string(row.cell(column)); };
    const auto count = [&](const char* column) { return std::stoll(text(column)); };
    const bool decodes = text("pass") == "decode";
    // A short prefill was launched eagerly, so its time is the host's.
    if (!text("op").ends_with("_layer") || !clusters.contains(text("device")) || (!decodes && count("q_len") < 2048))
      return;
    const TimedModel& model = timed_models.at(text("model"));
    const auto [known, is_new] = jobs.try_emplace(text("device") + text("model") + text("op") + text("dtype"));
    if (is_new) known->second = layer_job(clusters.at(text("device")), model, text("op"), text("dtype") != "bf16");
    Job job = known->second;
    job.gpus = job.layout.tensor = model.heads / count("heads_q");
    job.workload.kind = decodes ? WorkloadKind::decode : WorkloadKind::prefill;
    job.workload.batch = job.workload.micro_batch = count("batch");
    job.workload.context = count("kv_len");
    job.workload.cached = decodes ? 0 : count("kv_len") - count("q_len");
    const double seconds = mixer_seconds(job);
    errors[text("device") + (decodes ? " decode" : " prefill")].push_back(
        std::abs(1e6 * seconds / std::stod(text("time_us")) - 1));
  });
  // docs/architectures.md has the medians, and says where they come from.
  const std::map<std::string, double> most{{"H100-SXM prefill", 0.15}, {"H200 prefill", 0.15}, {"B200 prefill", 0.25},
                                           {"H100-SXM decode", 0.25},  {"H200 decode", 0.25},  {"B200 decode", 0.25}};
  for (const auto& [group, limit] : most) {
    const double median = quantile(errors.at(group), 0.5);
    fmt::print("{}: {} rows, median error {:.1f}%\n", group, errors.at(group).size(), 100 * median);
    EXPECT_LT(median, limit) << group;
  }
}

}  // namespace
}  // namespace ringsim::test
