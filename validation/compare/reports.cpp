#include "validation/compare/reports.hpp"

#include <fmt/core.h>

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

std::string ring_command(const Job& job, const std::string& file, int ranks) {
  const NodeKind node = job.cluster.fabric.node;
  if (node == NodeKind::one_gpu) return fmt::format("ringsim-ring {} --backend local", file);
  return fmt::format("mpirun -n {} ringsim-ring {}{}", ranks, file,
                     node == NodeKind::shared_link ? " --backend cpu" : "");
}

Json figure_json(const std::optional<Figure>& figure, const std::string& unit) {
  if (!figure) return {};
  return {{"predicted_" + unit, figure->predicted},
          {"measured_" + unit, figure->measured},
          {"error", value_if(figure->measured > 0, figure->error())}};
}

}  // namespace

std::string export_text(const Job& job, const ExportedJob& exported, const std::string& file) {
  const bool on_cpu = job.cluster.fabric.node == NodeKind::shared_link;
  std::vector<TableRow> rows{{fmt::format("{} kernel shapes", shape_count(exported.kernels)),
                              fmt::format("ringsim-bench {}{} -o timings.csv", file, on_cpu ? " --backend cpu" : "")}};
  if (const auto& attention = exported.layers.attention) {
    rows.push_back({"an attention layer", ring_command(job, file, attention->ranks) + " --check -o measured.json"});
  }
  if (const auto& moe = exported.layers.moe) {
    rows.push_back({"an MoE layer", ring_command(job, file, moe->ranks) + " --layer moe --check"});
  }
  return fmt::format("{}\nWrote {}, with\n{}{}", job_line(job), file, format_table(rows, "", 2),
                     note_lines(exported.notes));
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
  return fmt::format("{}\n{}\n{} the tolerance of {:g}%.\n{}", job_line(comparison.job), format_table(rows, "lrrr"),
                     comparison.is_within(tolerance) ? "Within" : "Beyond", 100 * tolerance,
                     note_lines(comparison.notes));
}

std::string validation_json(const Presets& presets, const Validation& comparison, double tolerance) {
  Json json{
      {"format_version", result_format_version}, {"predicted_s", nullptr}, {"measured_s", nullptr}, {"error", nullptr}};
  if (comparison.seconds) json.update(figure_json(comparison.seconds, "s"));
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
