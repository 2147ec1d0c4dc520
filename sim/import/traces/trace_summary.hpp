#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/runtime.hpp"
#include "sim/import/traces/kernel_class.hpp"
#include "sim/import/traces/trace_files.hpp"

// Where the time of a PyTorch profiler trace went. Times are from the start of the file's first kernel.
// Every string is printable, on one line, and of bounded length, but is still the user's text.

namespace ringsim {

/// Why no kernel ran. The parts add up to the idle time.
struct IdleCauses {
  double host_s = 0;     // the host had not yet launched the next kernel
  double copies_s = 0;   // a memcpy or memset ran
  double waiting_s = 0;  // the next kernel was launched: the gap between kernels, or a wait for an event
  double unknown_s = 0;  // the trace lacks the next kernel's launch
};

/// A stretch of the GPU's time. Each instant counts once, for the first of the five parts that applies to it.
struct TimeSplit {
  double start_s = 0;
  double span_s = 0;  // the sum of the next five
  double attention_s = 0;
  double products_s = 0;
  double other_kernels_s = 0;
  double exposed_communication_s = 0;  // with any wait for peers
  double idle_s = 0;
  IdleCauses idle;
  double hidden_communication_s = 0;  // beside other kernels, so no part of the sum

  std::int64_t kernel_count = 0;
  std::array<double, enum_names<KernelClass>.size()> kernel_s{};  // summed by class; overlapping kernels all count

  double busy_s() const { return span_s - idle_s; }
  double kernel_s_of(KernelClass kind) const { return kernel_s.at(static_cast<std::size_t>(kind)); }
};

/// A ProfilerStep. On the GPU it lasts from the end of the step before until both the host and the kernels that it
/// launched are done.
struct TracedStep {
  std::int64_t number = 0;
  double host_s = 0;       // the marker's own duration
  bool is_steady = false;  // false for what may be warm-up or cut short
  TimeSplit time;
};

struct KernelTotal {
  std::string name;
  KernelClass kind = KernelClass::other;
  std::int64_t count = 0;
  double total_s = 0;
};

/// The communication kernels of one name, size and group.
struct CollectiveTotal {
  std::string name;   // all_reduce, all_gather, reduce_scatter, all_to_all, sendrecv, broadcast, ...; else the kernel's
  std::string group;  // the process group's description or name; empty if not recorded
  int ranks = 0;      // 0: not recorded
  double bytes = 0;   // the larger of a rank's input and output; 0: not recorded
  std::int64_t count = 0;
  double total_s = 0;
  double shortest_s = 0;  // the call with the least wait for peers
};

/// Neighbouring kernels of a lane, merged. Those of one lane are in order and do not overlap.
struct TracedSpan {
  bool is_communication = false;          // the lane
  KernelClass kind = KernelClass::other;  // that with the most time
  std::string name;                       // of the longest kernel
  double start_s = 0;
  double end_s = 0;
  double busy_s = 0;  // less than its length where gaps were merged
  std::int64_t kernel_count = 0;
  std::array<double, enum_names<KernelClass>.size()> kernel_s{};  // busy_s by class
};

inline constexpr int max_traced_spans = 2000;

/// One rank's file.
struct TraceSummary {
  std::filesystem::path file;
  std::optional<int> rank;
  std::optional<int> world_size;
  std::string gpu;           // as the driver names it; may be empty
  bool runs_graphs = false;  // CUDA or HIP graphs launched most of its kernels

  TimeSplit whole;                           // from the first kernel's start to the last one's end
  std::vector<TracedStep> steps;             // empty if none is marked
  std::optional<std::size_t> typical_step;   // in `steps`: the steady one of median length
  std::vector<KernelTotal> top_kernels;      // of the whole file: at most 20, the longest first
  std::vector<CollectiveTotal> collectives;  // likewise
  std::vector<TracedSpan> timeline;          // of typical(), in at most max_traced_spans
  std::vector<std::string> notes;            // sentences on what limits these figures

  /// What to set beside a predicted step. Without marked steps it may hold any number of them.
  const TimeSplit& typical() const { return typical_step ? steps.at(*typical_step).time : whole; }
};

/// Of the collectives that were matched across the ranks given.
struct RankWait {
  int rank = 0;
  double waited_s = 0;       // by this rank, for later ones
  double caused_wait_s = 0;  // by each of the others on average, where this rank came last
  std::int64_t times_last = 0;
};

struct Straggler {
  enum class Verdict { found, none_clear, too_few_ranks, no_matched_collectives };

  Verdict verdict = Verdict::too_few_ranks;
  std::optional<int> rank;  // if found
  double wait_s = 0;        // if found: how much longer a typical other rank waited, in all the steps compared
  double wait_share = 0;    // that over the length of those steps
  std::int64_t matched_collectives = 0;
  std::vector<RankWait> ranks;
  std::string finding;  // a sentence or two for any verdict, with the caveat if ranks are missing
};
template <>
inline constexpr auto enum_names<Straggler::Verdict> =
    std::array{"found", "none_clear", "too_few_ranks", "no_matched_collectives"};

struct TracedJob {
  std::vector<TraceSummary> ranks;  // at least one, by rank
  Straggler straggler;
};

/// Reads files, and the traces in folders, with progress. Throws InputError with the file and the cause.
TracedJob summarise_traces(const std::vector<std::filesystem::path>& paths, const Runtime& runtime);

}  // namespace ringsim
