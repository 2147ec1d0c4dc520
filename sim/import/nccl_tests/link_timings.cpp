#include "sim/import/nccl_tests/link_timings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "sim/core/units.hpp"
#include "sim/records/delimited_text.hpp"

namespace ringsim {
namespace {

double link_figure(const DelimitedRow& row, const char* column, double least, double most) {
  try {
    const double value = parse_number(row.cell(column));
    if (value < least || value > most) throw InputError(fmt::format("must be from {:g} to {:g}", least, most));
    return value;
  } catch (const InputError& problem) {
    throw InputError(fmt::format("{}: {}", column, problem.what()));
  }
}

int link_ranks(const DelimitedRow& row, const char* column, int least) {
  const double value = link_figure(row, column, least, 1e6);
  if (value != std::floor(value)) throw InputError(fmt::format("{}: must be a whole number", column));
  return static_cast<int>(value);
}

}  // namespace

std::vector<NcclRun> parse_link_timings(std::string_view text, const std::string& file) {
  constexpr std::size_t most_runs = 1000;
  std::vector<NcclRun> runs;
  std::map<std::tuple<Collective, int, int>, std::size_t> places;
  for_each_delimited_row(text, file, "time_us", [&](const DelimitedRow& row) {
    for (const char* column : {"op", "gpus", "gpus_per_node", "size_bytes"}) {
      if (!row.columns->contains(column)) throw InputError(fmt::format("the header above has no column {}", column));
    }
    const std::optional<Collective> collective = collective_named(row.cell("op"));
    if (!collective) {
      throw InputError(fmt::format("op: '{:.60}' is not sendrecv, all_reduce, all_gather, reduce_scatter or all_to_all",
                                   row.cell("op")));
    }
    const int gpus = link_ranks(row, "gpus", 2);
    const int gpus_per_node = link_ranks(row, "gpus_per_node", 1);
    const auto [place, is_new] = places.try_emplace({*collective, gpus, gpus_per_node}, runs.size());
    if (is_new) {
      if (runs.size() == most_runs) throw InputError(fmt::format("the file has over {} runs", most_runs));
      NcclRun& run = runs.emplace_back(NcclRun{fmt::format("{}:{}", file, row.line), *collective});
      for (int rank = 0; rank < gpus; ++rank) run.node_of_rank.push_back(rank / gpus_per_node);
    }
    const double size_bytes = link_figure(row, "size_bytes", 1, 1e16);
    const double seconds = link_figure(row, "time_us", 1e-3, 1e16) * 1e-6;
    const double bytes_per_s = size_bytes / seconds;
    runs[place->second].table.rows.push_back(
        {size_bytes, seconds, bytes_per_s, bytes_per_s * sent_per_byte(*collective, gpus)});
  });
  if (runs.empty()) throw InputError(file + ": the file has no timings");
  for (NcclRun& run : runs) std::ranges::stable_sort(run.table.rows, {}, &NcclRow::size_bytes);
  return runs;
}

}  // namespace ringsim
