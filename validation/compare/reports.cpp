#include "validation/compare/reports.hpp"

#include <fmt/core.h>

#include <numeric>

#include "sim/core/units.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/text/table.hpp"
#include "sim/scenario/scenario.hpp"

namespace ringsim {
namespace {

std::string job_line(const Job& job) {
  const Layout& layout = job.layout;
  return fmt::format("{} on {} x {}: {} of {} tokens, batch {}; tensor {}, ulysses {}, ring {}, pipeline {}\n",
                     job.model.name, job.gpus, job.cluster.gpu.name, name_of(job.workload.kind),
                     format_count(job.workload.context), job.workload.batch.value_or(1), layout.tensor, layout.ulysses,
                     layout.ring, layout.pipeline);
}

std::string note_lines(const std::vector<std::string>& notes) {
  std::string text = notes.empty() ? "" : "\n";
  for (const std::string& note : notes) text += "Note: " + note + "\n";
  return text;
}

std::size_t shape_count(const KernelRequests& kernels) {
  return kernels.attention.size() + kernels.merges.size() + kernels.gemms.size() + kernels.decodes.size() +
         kernels.experts.size() + kernels.scans.size();
}

/// A layer of a job file, and the options that run it.
struct ExportedLayer {
  const char* name;
  int ranks;
  const char* options;
};

std::vector<ExportedLayer> exported_layers(const RunnerJob& job) {
  std::vector<ExportedLayer> layers;
  if (job.attention) layers.push_back({"attention layer", job.attention->ranks, "--check -o measured.json"});
  if (job.moe) layers.push_back({"MoE layer", job.moe->ranks, "--layer moe --check -o moe.json"});
  return layers;
}

std::string torchrun_command(const Fabric& fabric, int ranks) {
  if (ranks <= fabric.gpus_per_node) return fmt::format("torchrun --nproc-per-node {}", ranks);
  // torchrun starts as many ranks on each node.
  const int each = std::gcd(ranks, fabric.gpus_per_node);
  return fmt::format("torchrun --nnodes {} --nproc-per-node {} --rdzv-backend c10d --rdzv-endpoint FIRST_NODE",
                     ranks / each, each);
}

std::string pytorch_commands(const Job& job, const ExportedJob& exported, const std::string& file) {
  std::vector<TableRow> rows;
  for (const ExportedLayer& layer : exported_layers(exported.layers)) {
    rows.push_back({layer.name, fmt::format("{} -m ringsim.ring {} {}",
                                            torchrun_command(job.cluster.fabric, layer.ranks), file, layer.options)});
  }
  rows.push_back({fmt::format("{} kernel shapes", shape_count(exported.kernels)),
                  fmt::format("python -m ringsim.bench {} -o timings.csv", file)});
  return format_table(rows, "", 2);
}

std::string native_commands(const Job& job, const ExportedJob& exported, const std::string& file) {
  const NodeKind node = job.cluster.fabric.node;
  const char* backend = node == NodeKind::shared_link ? " --backend cpu" : "";
  std::vector<TableRow> rows;
  for (const ExportedLayer& layer : exported_layers(exported.layers)) {
    rows.push_back({layer.name,
                    node == NodeKind::one_gpu
                        ? fmt::format("ringsim-ring {} --backend local {}", file, layer.options)
                        : fmt::format("mpirun -n {} ringsim-ring {}{} {}", layer.ranks, file, backend, layer.options)});
  }
  rows.push_back({fmt::format("{} kernel shapes", shape_count(exported.kernels)),
                  fmt::format("ringsim-bench {}{} -o timings.csv", file, backend)});
  return format_table(rows, "", 2);
}

std::string ran_line(const std::optional<Validation::Ran>& ran) {
  if (!ran) return "";
  const char* runner = ran->runner == RunnerKind::pytorch ? "PyTorch" : "native";
  if (const auto& moe = ran->layer.moe) {
    return fmt::format("The {} runner ran the MoE layer on {} rank(s), with {} tokens each.\n", runner, moe->ranks,
                       format_count(moe->tokens));
  }
  return fmt::format("The {} runner ran attention on {} rank(s).\n", runner, ran->layer.attention->ranks);
}

Json ran_json(const std::optional<Validation::Ran>& ran) {
  if (!ran) return {{"runner", nullptr}, {"layer", nullptr}, {"kernel", nullptr}};
  const auto& attention = ran->layer.attention;
  return {{"runner", name_of(ran->runner)},
          {"layer", attention ? "attention" : "moe"},
          {"kernel", attention ? Json(name_of(attention->kernel)) : Json()}};
}

Json figure_json(const std::optional<Figure>& figure, const std::string& unit) {
  if (!figure) return {};
  return {{"predicted_" + unit, figure->predicted},
          {"measured_" + unit, figure->measured},
          {"error", value_if(figure->measured > 0, figure->error())}};
}

}  // namespace

std::string export_text(const Job& job, const ExportedJob& exported, const std::string& file) {
  // Only the native runner puts several ranks on one GPU.
  const std::string with_pytorch = job.cluster.fabric.node == NodeKind::one_gpu
                                       ? ""
                                       : fmt::format("PyTorch:\n{}or with ", pytorch_commands(job, exported, file));
  return fmt::format("{}\nWrote {}. Run it with {}the native programs:\n{}{}", job_line(job), file, with_pytorch,
                     native_commands(job, exported, file), note_lines(exported.notes));
}

std::string export_json(const Presets& presets, const Job& job, const ExportedJob& exported, const std::string& file) {
  const auto ranks_of = [](const auto& layer) { return layer ? Json(layer->ranks) : Json(); };
  return json_document({{"format_version", result_format_version},
                        {"file", file},
                        {"kernel_shapes", shape_count(exported.kernels)},
                        {"attention_ranks", ranks_of(exported.layers.attention)},
                        {"moe_ranks", ranks_of(exported.layers.moe)},
                        {"notes", exported.notes},
                        {"scenario", scenario_json(presets, job)}});
}

std::string validation_text(const Validation& comparison, double tolerance) {
  std::vector<TableRow> rows{{"", "Predicted", "Measured", "Error"}};
  const auto add = [&](const char* name, const std::optional<Figure>& figure, auto spell, bool judged) {
    if (!figure) return;
    rows.push_back({name, spell(figure->predicted), spell(figure->measured),
                    judged ? fmt::format("{:+.1f}%", 100 * figure->error()) : ""});
  };
  add("Time", comparison.seconds, format_seconds, true);
  add("  compute", comparison.compute_s, format_seconds, false);
  add("  transfer not hidden", comparison.transfer_s, format_seconds, false);
  add("Sent by each rank", comparison.sent_bytes, format_bytes, false);
  add("Peak memory, allocated", comparison.peak_bytes, format_bytes, true);
  add("Peak memory, reserved", comparison.reserved_bytes, format_bytes, true);
  return fmt::format("{}{}\n{}\n{} the tolerance of {:g}%.\n{}", job_line(comparison.job), ran_line(comparison.ran),
                     format_table(rows, "lrrr"), comparison.is_within(tolerance) ? "Within" : "Beyond", 100 * tolerance,
                     note_lines(comparison.notes));
}

std::string validation_json(const Presets& presets, const Validation& comparison, double tolerance) {
  Json json{
      {"format_version", result_format_version}, {"predicted_s", nullptr}, {"measured_s", nullptr}, {"error", nullptr}};
  if (comparison.seconds) json.update(figure_json(comparison.seconds, "s"));
  json.update(ran_json(comparison.ran));
  json.update({{"compute", figure_json(comparison.compute_s, "s")},
               {"transfer", figure_json(comparison.transfer_s, "s")},
               {"sent", figure_json(comparison.sent_bytes, "bytes")},
               {"peak_memory", figure_json(comparison.peak_bytes, "bytes")},
               {"reserved_memory", figure_json(comparison.reserved_bytes, "bytes")},
               {"tolerance", tolerance},
               {"within_tolerance", comparison.is_within(tolerance)},
               {"notes", comparison.notes},
               {"scenario", scenario_json(presets, comparison.job)}});
  return json_document(json);
}

}  // namespace ringsim
