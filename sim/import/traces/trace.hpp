#pragma once

// What ringsim keeps of a PyTorch profiler trace (docs/traces.md). Times are from the start of the first kernel.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/import/traces/kernel_class.hpp"
#include "sim/import/traces/trace_files.hpp"

namespace ringsim {

/// Of kernels, copies, launches, steps and operators together.
inline constexpr std::int64_t max_kept_trace_events = 40'000'000;
/// Of the distinct names and inputs.
inline constexpr std::int64_t max_trace_name_bytes = 256'000'000;

inline constexpr std::int64_t no_time_ns = std::numeric_limits<std::int64_t>::min();

struct TraceInterval {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;

  std::int64_t length_ns() const { return end_ns - start_ns; }
};

/// What a communication kernel did, as far as that is recorded.
struct TracedCollective {
  std::string name;
  std::string group;    // for people
  std::string members;  // the same text on all ranks of one group
  int ranks = 0;
  double bytes = 0;
};

/// Shared by the kernels of one name, and one collective.
struct KernelIdentity {
  std::string name;
  KernelClass kind = KernelClass::other;
  TracedCollective collective;
};

struct TracedKernel : TraceInterval {
  TraceInterval launch{no_time_ns, no_time_ns};  // the host's call
  std::int32_t identity = 0;
  std::int32_t call = -1;  // that of the trace's calls which launched it

  bool has_launch() const { return launch.start_ns != no_time_ns; }
};

struct StepMarker : TraceInterval {
  std::int64_t number = 0;
};

struct OperatorInput {
  std::vector<std::int64_t> dims;
  std::string type;   // c10::BFloat16, Scalar, ...; empty for None
  std::string value;  // of a scalar, where recorded
};

struct TracedOperator {
  std::string name;
  std::vector<OperatorInput> inputs;  // none without record_shapes
};

/// The work of one GPU.
struct Trace {
  std::optional<int> rank;
  std::optional<int> world_size;
  std::string gpu;
  bool has_shapes = false;
  bool has_stacks = false;
  std::int64_t graph_kernels = 0;  // that a CUDA or HIP graph launched

  std::vector<KernelIdentity> identities;
  std::vector<TracedKernel> kernels;  // at least one, by start
  std::vector<TraceInterval> copies;  // memcpy and memset, merged, by start
  std::vector<StepMarker> steps;      // by start; they do not overlap
  std::vector<TracedOperator> operators;
  std::vector<std::int32_t> calls;  // the operator of each
  std::vector<std::string> notes;

  const KernelIdentity& identity_of(const TracedKernel& kernel) const { return identities[kernel.identity]; }
};

class NoKernelsError : public InputError {
 public:
  using InputError::InputError;
};

/// Picks, by name, the host's operators whose calls are kept; none of those may call another. Null keeps none.
using OperatorFilter = std::function<bool(std::string_view)>;

Trace parse_trace(const TextSource& source, const OperatorFilter& wanted = nullptr);

/// Reads the files side by side, and calls `use` with each trace on the thread that read it. Errors name the file. It
/// passes over one from a folder that has no kernels, as a server's front end writes, unless all are so.
void read_traces(const std::vector<TraceFile>& files, const OperatorFilter& wanted, const Runtime& runtime,
                 const std::function<void(std::size_t index, const Trace&)>& use);

}  // namespace ringsim
