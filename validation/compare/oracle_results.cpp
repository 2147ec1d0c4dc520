#include "validation/compare/oracle_results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "sim/workload/memory/reserved_memory.hpp"

namespace ringsim {
namespace {

double total_of(const SentBytes& sent) { return std::accumulate(sent.begin(), sent.end(), 0.0); }

OracleCaseResult oracle_case_result(const Presets& presets, OracleCase recorded, const std::vector<Setting>& changes) {
  const Scenario scenario = scenario_from_document(presets, recorded.scenario, changes);
  OracleCaseResult result{.job = scenario.job};
  const Job& job = result.job;
  if (recorded.stage >= job.layout.pipeline)
    throw recorded.scenario.error(fmt::format("its pipeline lacks stage {}, which was recorded", recorded.stage));
  scenario.locating_errors([&] {
    const Partition partition = partition_of(job);
    Machine machine(job);
    result.memory = peak_memory(job, partition);
    result.memory.cached_bytes = cached_bytes(job, partition, result.memory);
    result.sent_bytes = sent_bytes_of(build_step(job, partition, machine), recorded.stage);
  });
  const Memory& memory = result.memory;
  result.figures = {{OracleQuantity::allocated, {memory.tensor_bytes(), recorded.allocated_bytes}},
                    {OracleQuantity::reserved, {memory.reserved_bytes(), recorded.reserved_bytes}},
                    {OracleQuantity::needed, {memory.needed_bytes() - memory.outside_bytes(), recorded.least_bytes}}};
  if (const Figure sent{total_of(result.sent_bytes), total_of(recorded.sent_bytes)}; sent.predicted + sent.measured > 0)
    result.figures[OracleQuantity::collectives] = sent;
  result.recorded = std::move(recorded);
  return result;
}

OracleSummaries oracle_summaries(const std::vector<const OracleCaseResult*>& cases) {
  OracleSummaries summaries;
  std::map<OracleQuantity, std::vector<double>> errors;
  for (const OracleCaseResult* result : cases) {
    for (const auto& [quantity, figure] : result->figures) {
      const double error = errors[quantity].emplace_back(result->error(quantity));
      if (OracleSummary& summary = summaries[quantity]; std::abs(error) >= std::abs(summary.worst)) {
        summary.worst = error;
        summary.worst_case = result->recorded.id;
      }
    }
  }
  for (auto& [quantity, summary] : summaries) summary.errors = summary_of(errors.at(quantity));
  return summaries;
}

void add_misses(OracleResults& results, OracleQuantity quantity, const std::vector<const OracleCaseResult*>& cases) {
  if (!results.pooled.contains(quantity)) return;
  if (const double median = results.pooled.at(quantity).errors.median; median > oracle_median_target) {
    results.misses.push_back(fmt::format("{}: the median error is {:.1f}%, against a target of {:g}%",
                                         name_of(quantity), 100 * median, 100 * oracle_median_target));
  }
  std::string beyond;
  for (const OracleCaseResult* result : cases) {
    if (result->figures.contains(quantity) && std::abs(result->error(quantity)) > oracle_worst_target)
      beyond += (beyond.empty() ? "" : ", ") + result->recorded.id;
  }
  if (beyond.empty()) return;
  results.misses.push_back(
      fmt::format("{}: over {:g}% off in {}", name_of(quantity), 100 * oracle_worst_target, beyond));
}

}  // namespace

double OracleCaseResult::error(OracleQuantity quantity) const {
  const Figure& figure = figures.at(quantity);
  if (quantity != OracleQuantity::collectives) return figure.error();
  double apart = 0;
  for (std::size_t kind = 0; kind < sent_bytes.size(); ++kind)
    apart += std::abs(sent_bytes[kind] - recorded.sent_bytes[kind]);
  return figure.measured > 0 ? std::copysign(apart / figure.measured, figure.error()) : 1;
}

SentBytes sent_bytes_of(const Step& step, int stage) {
  SentBytes sent{};
  const auto add = [&](const BlockList& blocks) {
    for (const BlockRun& run : blocks) {
      for (const Operation& operation : step.blocks[run.block].operations) {
        if (operation.pattern < 0) continue;
        const Pattern& pattern = step.patterns[operation.pattern];
        sent[static_cast<int>(pattern.collective)] +=
            run.repeats * operation.bytes * sent_per_byte(pattern.collective, pattern.group.size);
      }
    }
  };
  for (const Turn& turn : step.schedule.turns(stage)) {
    add(step.work(turn).blocks);
    for (const Task& task : turn) {
      if (const std::optional<Pass> direction = step.schedule.direction_of(task))
        sent[static_cast<int>(Collective::sendrecv)] += step.sent_bytes(stage, *direction);
    }
  }
  add(step.stages[stage].opening);
  add(step.stages[stage].closing);
  add(step.stages[stage].update);
  return sent;
}

OracleResults run_oracle(const Presets& presets, std::vector<OracleRecord> records, const std::vector<Setting>& changes,
                         const Runtime& runtime) {
  OracleResults results;
  for (OracleRecord& record : records) {
    FrameworkResult& framework = results.frameworks.emplace_back();
    for (OracleCase& recorded : std::exchange(record.cases, {})) {
      runtime.report(results.frameworks.size() - 1, records.size());
      framework.cases.push_back(oracle_case_result(presets, std::move(recorded), changes));
    }
    framework.record = std::move(record);
  }
  std::vector<const OracleCaseResult*> all;
  for (FrameworkResult& framework : results.frameworks) {
    for (const OracleCaseResult& result : framework.cases) all.push_back(&result);
    framework.summaries = oracle_summaries({all.end() - std::ssize(framework.cases), all.end()});
  }
  results.pooled = oracle_summaries(all);
  add_misses(results, OracleQuantity::allocated, all);
  add_misses(results, OracleQuantity::collectives, all);
  return results;
}

}  // namespace ringsim
