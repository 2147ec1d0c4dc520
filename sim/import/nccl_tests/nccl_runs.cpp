#include "sim/import/nccl_tests/nccl_runs.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

namespace ringsim {
namespace {

const NcclRow& fastest_row(const NcclTable& table) {
  return *std::ranges::max_element(table.rows, {}, &NcclRow::algbw_bytes_per_s);
}

/// Whether busbw over algbw is what this collective has on these ranks, to the two decimals that both are printed with.
bool has_bus_ratio_of(const NcclTable& table, Collective collective, int ranks) {
  const NcclRow& row = fastest_row(table);
  const double rounding = 0.016e9 + (table.has_derived_algbw ? 1e-3 * row.algbw_bytes_per_s : 0);
  return std::abs(row.algbw_bytes_per_s * sent_per_byte(collective, ranks) - row.busbw_bytes_per_s) <= rounding;
}

void check_reduction(const NcclRun& run) {
  const std::string& reduction = run.table.reduction;
  if (reduction.empty() || run.collective == Collective::sendrecv) return;
  const bool reduces = run.collective == Collective::all_reduce || run.collective == Collective::reduce_scatter;
  if (reduces != (reduction == "none")) return;
  throw InputError(fmt::format("{}: this is no table of {}: its redop is '{:.12}'; check --op", run.place,
                               name_of(run.collective), reduction));
}

std::vector<int> nodes_of_hosts(const std::vector<std::string>& hosts) {
  std::map<std::string, int> numbers;
  std::vector<int> nodes;
  nodes.reserve(hosts.size());
  for (const std::string& host : hosts) nodes.push_back(numbers.try_emplace(host, numbers.size()).first->second);
  return nodes;
}

std::vector<int> nodes_of_ranks(const NcclRun& run, const NcclHints& hints) {
  const NcclTable& table = run.table;
  const int listed = static_cast<int>(table.hosts.size());
  if (listed > 0 && has_bus_ratio_of(table, run.collective, listed)) return nodes_of_hosts(table.hosts);
  const auto contradiction = [&](int ranks, const char* advice) {
    return InputError(fmt::format("{}: busbw is {:.3f} times algbw, but {} on {} ranks gives {:.3f}; {}", run.place,
                                  fastest_row(table).busbw_bytes_per_s / fastest_row(table).algbw_bytes_per_s,
                                  name_of(run.collective), ranks, sent_per_byte(run.collective, ranks), advice));
  };
  if (hints.gpus == 0 || hints.gpus_per_node == 0) {
    if (listed > 0) {
      throw contradiction(listed, "check --op or, if the list of ranks was shortened, give --gpus and --gpus-per-node");
    }
    throw InputError(run.place + ": the log does not list all its ranks; give --gpus and --gpus-per-node");
  }
  if (!has_bus_ratio_of(table, run.collective, hints.gpus)) throw contradiction(hints.gpus, "check --op and --gpus");
  std::vector<int> nodes(hints.gpus);
  for (int rank = 0; rank < hints.gpus; ++rank) nodes[rank] = rank / hints.gpus_per_node;
  return nodes;
}

}  // namespace

Collective parse_collective(const std::string& text) {
  if (const auto collective = collective_named(text)) return *collective;
  try {
    return parse_enum<Collective>(text);
  } catch (const InputError& problem) {
    throw InputError(std::string("--op: ") + problem.what());
  }
}

std::vector<NcclRun> nccl_runs_of(std::vector<NcclTable> tables, const std::string& file, const NcclHints& hints,
                                  std::vector<std::string>& notes) {
  std::vector<NcclRun> runs;
  std::map<std::string, int> unmodelled;
  for (NcclTable& table : tables) {
    const std::string place = table.line > 0 ? fmt::format("{}:{}", file, table.line) : file;
    const std::optional<Collective> collective = table.test.empty() ? hints.collective : collective_named(table.test);
    if (table.test.empty() ? table.has_root : !collective) {
      ++unmodelled[table.test.empty() ? "a collective with a root" : table.test];
      continue;
    }
    if (!table.damage.empty()) {
      notes.push_back(fmt::format("{}: skipped: {}", place, table.damage));
      continue;
    }
    if (!collective) {
      throw InputError(place +
                       ": the log does not name its collective; give --op with one of sendrecv, all_reduce, "
                       "all_gather, reduce_scatter and all_to_all");
    }
    NcclRun run{place, *collective, {}, std::move(table)};
    check_reduction(run);
    run.node_of_rank = nodes_of_ranks(run, hints);
    if (run.ranks() == 1) {
      notes.push_back(place + ": skipped: it has one rank, so nothing crosses a link");
      continue;
    }
    if (run.table.broken_rows > 0) {
      notes.push_back(fmt::format("{}: left out {} of its rows: cut off, or mixed with other output", place,
                                  run.table.broken_rows));
    }
    runs.push_back(std::move(run));
  }
  std::string names;
  for (const auto& [name, count] : unmodelled)
    names += fmt::format("{}{} ({})", names.empty() ? "" : ", ", name, count);
  if (!names.empty()) notes.push_back(fmt::format("{}: skipped tables that ringsim does not model: {}", file, names));
  return runs;
}

}  // namespace ringsim
