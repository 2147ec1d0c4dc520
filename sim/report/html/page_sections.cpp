#include "sim/report/html/page_sections.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sim/core/units.hpp"
#include "sim/predict/advice/validated.hpp"
#include "sim/report/budget_report.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/launch/launch_settings.hpp"
#include "sim/report/topology_report.hpp"
#include "sim/report/wording.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

std::string spaced_name(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string network_phrase(const Fabric& fabric) {
  if (fabric.network == NetworkKind::none) return "none between nodes";
  std::string text =
      fmt::format("{}, {} links", spaced_name(name_of(fabric.network)), format_bandwidth(fabric.nic_bytes_per_s));
  if (fabric.network != NetworkKind::torus) text += fmt::format(", {} a node", fabric.nics_per_node);
  if (fabric.oversubscription != 1) text += fmt::format(", oversubscribed {:g}:1", fabric.oversubscription);
  if (fabric.background_load > 0)
    text += fmt::format(", {} taken by other jobs", format_percent(fabric.background_load));
  text += describe_sites(fabric.sites);
  return text + (fabric.faults.empty() ? "; no faults" : fmt::format("; faults: {}", fabric.faults.size()));
}

std::string node_phrase(const Fabric& fabric) {
  const bool is_pcie = fabric.node == NodeKind::pcie;
  if (fabric.gpus_per_node == 1) return "one GPU";
  std::string text =
      fmt::format("{} GPUs joined by {} at {} each way", fabric.gpus_per_node, spaced_name(name_of(fabric.node)),
                  format_bandwidth(is_pcie ? fabric.pcie_bytes_per_s : fabric.nvlink_bytes_per_s));
  if (fabric.nodes_per_nvlink_domain > 1) text += fmt::format(", in domains of {} nodes", domain_sizes_text(fabric));
  return text;
}

std::string workload_phrase(const Workload& workload) {
  std::string text = fmt::format("{} in {}, {} mask", name_of(workload.kind), name_of(workload.precision),
                                 *workload.mask == Mask::causal ? "causal" : "no");
  if (!workload.documents.empty() || !workload.document_samples.empty())
    text += is_padded(workload) ? ", padded batches" : ", packed documents";
  if (workload.cached > 0) text += fmt::format(", {} tokens already cached", format_count(workload.cached));
  return text;
}

std::string kernel_bases_phrase(const Prediction& prediction) {
  std::string text;
  for (int category = 0; category < kernel_category_count; ++category) {
    if (const auto basis = prediction.kernel_bases[category]) {
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ",
                          spaced_name(name_of(static_cast<KernelCategory>(category))), name_of(*basis));
    }
  }
  return text;
}

std::string likely_phrase(const Prediction& prediction) {
  const auto range = likely_seconds(prediction.job, prediction.step_s);
  if (!range) return "a lower bound, under ideal software";
  const std::string ends = fmt::format("{} to {}", format_seconds(range->front()), format_seconds(range->back()));
  return prediction.outside_validation.empty() ? "likely " + ends : "error not known; a validated job's gives " + ends;
}

std::string unvalidated_phrase(const Prediction& prediction) {
  if (prediction.outside_validation.empty()) return "nothing";
  return fmt::format("{}; the error may exceed the range", fmt::join(prediction.outside_validation, ", "));
}

std::vector<TableRow> assumptions_of(const Prediction& prediction) {
  const Job& job = prediction.job;
  const std::vector<TableRow> hardware = hardware_facts(job.cluster);
  const std::string choices = describe_choices(job);
  return {
      {"error range", fmt::format("{} {}{}: {}", step_name(job.workload.kind), format_seconds(prediction.step_s),
                                  prediction.fits ? "" : " if it did fit", likely_phrase(prediction))},
      {"beyond the published runs", unvalidated_phrase(prediction)},
      {"model", fmt::format("{}: {:.3g} billion parameters, {} layers", job.model.name, parameters(job.model) / 1e9,
                            job.model.layers.size())},
      {"workload", workload_phrase(job.workload)},
      {"batch",
       fmt::format("{} x {} tokens a step", format_count(*job.workload.batch), format_count(job.workload.context))},
      {"layout", describe_layout(job)},
      {"software", job.software.name + (choices.empty() ? "" : ": " + choices)},
      hardware[0],
      hardware[1],
      hardware[2],
      {"memory",
       fmt::format("{}: {} allocated, {} reserved, {} needed", label_of(prediction.verdict()),
                   format_bytes(prediction.memory.tensor_bytes()), format_bytes(prediction.memory.reserved_bytes()),
                   format_bytes(prediction.memory.needed_bytes()))},
      {"memory headroom", fmt::format("a search leaves {} of each GPU free", format_percent(job.software.headroom))},
      {"kernel times", kernel_bases_phrase(prediction)}};
}

}  // namespace

std::vector<Page::Tile> prediction_tiles(const Prediction& prediction) {
  const Memory& memory = prediction.memory;
  const Page::Tile needed{
      "memory that the fullest GPU needs", format_bytes(memory.needed_bytes()),
      fmt::format("of {} available; {} allocated to tensors, {} reserved with the allocator's cache",
                  format_bytes(memory.limit_bytes), format_bytes(memory.tensor_bytes()),
                  format_bytes(memory.reserved_bytes()))};
  if (!prediction.fits) return {needed};
  return {{step_name(prediction.job.workload.kind), format_seconds(prediction.step_s), likely_phrase(prediction)},
          {"tokens a second", format_token_rate(prediction.tokens_per_s()),
           fmt::format("{} a GPU; {} of peak compute (MFU)",
                       format_token_rate(prediction.tokens_per_s() / prediction.job.gpus),
                       format_percent(prediction.mfu()))},
          needed};
}

BarChart time_bars(const std::vector<LabelledPrediction>& cases, const std::vector<double>& scales, ChartAxis axis) {
  BarChart chart{std::move(axis)};
  for (int part = 0; part < std::ssize(enum_names<TimePart>); ++part)
    chart.parts.push_back({label_of(static_cast<TimePart>(part)), part});
  for (std::size_t bar = 0; bar < cases.size(); ++bar) {
    chart.bars.push_back(cases[bar].label);
    for (BarChart::Part& part : chart.parts)
      part.values.push_back(scales[bar] * cases[bar].prediction->time.seconds[part.colour]);
  }
  return chart;
}

BarChart memory_bars(const std::vector<LabelledMemory>& cases) {
  constexpr std::array<int, enum_names<MemoryItem>.size()> colours{0, 1, 6, 5, 2, 8, 4, 9, 7, 10};
  constexpr int overhead_colour = 3;
  BarChart chart{{"", Measure::bytes}};
  for (std::size_t item = 0; item < colours.size(); ++item)
    chart.parts.push_back({label_of(static_cast<MemoryItem>(item)), colours[item]});
  chart.parts.push_back({"beyond the tensors", overhead_colour});
  for (const auto& [label, held] : cases) {
    const Memory& memory = *held;
    chart.bars.push_back(label);
    chart.limits.push_back(memory.limit_bytes);
    for (std::size_t item = 0; item < colours.size(); ++item)
      chart.parts[item].values.push_back(memory.item_bytes[item]);
    chart.parts.back().values.push_back(memory.fragmentation_bytes + memory.outside_bytes());
  }
  return chart;
}

void add_memory_chart(Page& page, const std::vector<LabelledPrediction>& cases, Page::Width width) {
  std::vector<LabelledMemory> memories;
  memories.reserve(cases.size());
  for (const auto& [label, prediction] : cases) memories.push_back({label, &prediction->memory});
  page.add_chart("Memory", "The fullest GPU at its peak. The black mark is what it has.", memory_bars(memories), width);
}

void add_budgets(Page& page, const std::vector<LabelledPrediction>& cases) {
  std::vector<TableRow> rows;
  std::string notes;
  for (const auto& [label, prediction] : cases) {
    if (!prediction->budget) continue;
    TableRow header{""};
    TableRow row{label};
    for (const auto& [name, value] : budget_cells(*prediction)) {
      if (name == "GPUs") continue;
      header.push_back(name);
      row.push_back(value);
    }
    if (rows.empty()) {
      page.start_section(budget_title(*prediction));
      rows.push_back(header);
    }
    rows.push_back(row);
    if (notes.find(energy_note(*prediction)) == std::string::npos) notes += energy_note(*prediction);
  }
  if (rows.empty()) return;
  page.add_table(rows, "l" + std::string(rows.front().size(), 'r'));
  page.add_lines(notes);
}

std::vector<TableRow> hardware_facts(const Cluster& cluster) {
  const Gpu& gpu = cluster.gpu;
  return {{"GPU", fmt::format("{}: {:g} TFLOP/s dense in 16 bits, {} at {}", gpu.name, gpu.peak_flops_per_s / 1e12,
                              format_bytes(gpu.memory_bytes), format_bandwidth(gpu.memory_bytes_per_s))},
          {"node", node_phrase(cluster.fabric)},
          {"network", network_phrase(cluster.fabric)}};
}

void start_assumptions(Page& page) {
  page.start_section("Assumptions and error range");
  page.add_paragraph(
      "These figures are simulated, not measured. They are for steady work: start-up, data loading, checkpoints and "
      "failures take no time in a step. An error range is that of published runs of the same kind of workload, and "
      "does not cover a job unlike all of them. A calibration narrows it near its own runs. Throughput and cost are as "
      "uncertain as the time.");
}

void add_assumptions(Page& page, const std::vector<LabelledPrediction>& cases) {
  start_assumptions(page);
  std::vector<std::vector<TableRow>> facts;
  facts.reserve(cases.size());
  for (const LabelledPrediction& one : cases) facts.push_back(assumptions_of(*one.prediction));
  std::vector<TableRow> shared;
  std::vector<TableRow> differing{{""}};
  for (const LabelledPrediction& one : cases) differing.front().push_back(one.label);
  for (std::size_t term = 0; term < facts.front().size(); ++term) {
    const TableRow& first = facts.front()[term];
    if (std::ranges::all_of(facts, [&](const std::vector<TableRow>& other) { return other[term] == first; })) {
      shared.push_back(first);
      continue;
    }
    TableRow& row = differing.emplace_back(TableRow{first.front()});
    for (const std::vector<TableRow>& one : facts) row.push_back(one[term].back());
  }
  if (differing.size() > 1) page.add_table(differing);
  if (!shared.empty()) page.add_facts(shared);
}

void add_reproduction(const Presets& presets, Page& page, const std::string& command,
                      const std::vector<LabelledPrediction>& cases) {
  page.add_command(command);
  for (const auto& [label, prediction] : cases) {
    page.add_folded_code(fmt::format("Every input of {}, as a file for ringsim run", label),
                         json_document(scenario_json(presets, prediction->job)));
    if (const std::string launch = launch_text(presets, *prediction); !launch.empty())
      page.add_folded_code(fmt::format("{} settings for {}", prediction->job.software.name, label), launch.substr(1));
  }
}

}  // namespace ringsim
