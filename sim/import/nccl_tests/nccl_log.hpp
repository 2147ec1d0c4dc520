#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/collectives.hpp"

namespace ringsim {

/// The out-of-place half of a row.
struct NcclRow {
  double size_bytes = 0;
  double seconds = 0;
  double algbw_bytes_per_s = 0;
  double busbw_bytes_per_s = 0;
};

/// One run of an nccl-tests program, with only what its log says.
struct NcclTable {
  int line = 0;                    // of its header; 0 in JSON
  std::string test;                // as in "alltoall"; empty if the log does not name it
  std::vector<std::string> hosts;  // by rank; empty if the list of ranks is missing or has gaps
  std::string device;
  int gpus_per_thread = 1;
  int gpus_per_process = 1;
  std::string reduction;           // such as "sum" or "none"; empty if it is not printed
  bool has_root = false;           // as a broadcast does
  bool has_derived_algbw = false;  // it is size over time, since the log has another figure there
  std::vector<NcclRow> rows;       // without those of size 0
  int broken_rows = 0;             // cut off, or mixed with other output
  std::string damage;              // why the rows cannot be trusted; empty if they can
};

/// The tables in nccl-tests' output, as text or as JSON. Throws InputError, which starts with `file`, if there is none
/// or if several jobs wrote at once.
std::vector<NcclTable> parse_nccl_log(std::string_view text, const std::string& file);

/// Of the file that nccl-tests' -J option writes.
NcclTable parse_nccl_json(std::string_view text, const std::string& file);

/// "alltoall" from a line that has "alltoall_perf". Empty if it names no test, or several.
std::string nccl_test_named_in(std::string_view line);

/// From ringsim's spelling or nccl-tests', in any letter case.
std::optional<Collective> collective_named(std::string_view name);

}  // namespace ringsim
