#include "sim/import/traces/trace_timings.hpp"

#include <algorithm>
#include <map>

#include "sim/core/quantile.hpp"
#include "sim/import/traces/operator_shapes.hpp"

namespace ringsim {
namespace {

/// The kernels of one call of an operator.
struct CallOnGpu {
  std::int64_t busy_ns = 0;
  std::int64_t shared_ns = 0;  // with other kernels, once for each
  std::int64_t end_ns = 0;
  bool has_other_kernel = false;  // than a product
};

/// The latest end of the kernels so far, and that of the latest from another call.
class LatestEnds {
 public:
  std::int64_t other_than(std::int32_t call) const { return call == call_ ? second_ns_ : first_ns_; }

  void add(const TracedKernel& kernel) {
    if (kernel.call != call_) second_ns_ = std::max(second_ns_, std::min(first_ns_, kernel.end_ns));
    if (kernel.end_ns <= first_ns_) return;
    first_ns_ = kernel.end_ns;
    call_ = kernel.call;
  }

 private:
  std::int64_t first_ns_ = 0;
  std::int64_t second_ns_ = 0;
  std::int32_t call_ = -1;
};

/// With kernels of other calls that start while it runs.
std::int64_t ns_shared_with_later(const Trace& trace, std::size_t index) {
  constexpr std::size_t crowd = 64;
  const TracedKernel& kernel = trace.kernels[index];
  std::int64_t shared_ns = 0;
  for (std::size_t i = index + 1; i < trace.kernels.size() && trace.kernels[i].start_ns < kernel.end_ns; ++i) {
    const TracedKernel& later = trace.kernels[i];
    if (i > index + crowd) return kernel.length_ns();
    if (later.call != kernel.call) shared_ns += std::min(later.end_ns, kernel.end_ns) - later.start_ns;
  }
  return shared_ns;
}

std::vector<CallOnGpu> calls_on_gpu(const Trace& trace) {
  std::vector<CallOnGpu> calls(trace.calls.size());
  LatestEnds earlier;
  for (std::size_t i = 0; i < trace.kernels.size(); ++i) {
    const TracedKernel& kernel = trace.kernels[i];
    if (kernel.call >= 0) {
      CallOnGpu& call = calls[kernel.call];
      call.busy_ns += kernel.end_ns - std::clamp(call.end_ns, kernel.start_ns, kernel.end_ns);
      call.end_ns = std::max(call.end_ns, kernel.end_ns);
      const std::int64_t alone_from = std::clamp(earlier.other_than(kernel.call), kernel.start_ns, kernel.end_ns);
      call.shared_ns =
          std::min(call.shared_ns + alone_from - kernel.start_ns + ns_shared_with_later(trace, i), call.busy_ns);
      if (trace.identity_of(kernel).kind != KernelClass::gemm) call.has_other_kernel = true;
    }
    earlier.add(kernel);
  }
  return calls;
}

struct TimedCalls {
  std::vector<std::pair<KernelTiming, std::vector<double>>> seconds;  // of each operator
  std::map<std::string, int> left_out;
};

TimedCalls timed_calls(const Trace& trace) {
  if (!trace.has_shapes)
    throw InputError(
        "the trace has no shapes; profile with record_shapes=True, and ProfilerActivity.CPU among the activities");
  TimedCalls result;
  for (const TracedKernel& kernel : trace.kernels) {
    const KernelClass kind = trace.identity_of(kernel).kind;
    if (kernel.call >= 0) continue;
    if (kind == KernelClass::gemm)
      ++result.left_out["products from a CUDA graph, or from an operator that does not record their shape"];
    if (kind == KernelClass::attention)
      ++result.left_out["attention from a CUDA graph, or from an operator that does not record its lengths and mask"];
  }

  std::vector<std::variant<KernelTiming, std::string>> shapes;
  shapes.reserve(trace.operators.size());
  for (const TracedOperator& traced : trace.operators) shapes.push_back(shape_of_operator(traced));
  std::map<std::int32_t, std::vector<double>> seconds;
  const std::vector<CallOnGpu> calls = calls_on_gpu(trace);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const CallOnGpu& call = calls[i];
    if (call.busy_ns == 0) continue;
    // Neighbours on one stream overlap a little, by rounding or an early launch.
    constexpr double negligible_share = 0.02;
    const auto& shape = shapes[trace.calls[i]];
    if (const auto* reason = std::get_if<std::string>(&shape)) {
      ++result.left_out[*reason];
    } else if (call.has_other_kernel && std::holds_alternative<GemmShape>(std::get<KernelTiming>(shape).shape)) {
      ++result.left_out["products whose operator also ran other kernels, such as a copy"];
    } else if (call.shared_ns > negligible_share * call.busy_ns) {
      ++result.left_out["calls that ran beside other kernels"];
    } else {
      seconds[trace.calls[i]].push_back(call.busy_ns / 1e9);
    }
  }
  for (auto& [traced_operator, times] : seconds) {
    KernelTiming row = std::get<KernelTiming>(shapes[traced_operator]);
    row.device = trace.gpu;
    row.sustained = true;
    row.source = trace_source;
    result.seconds.emplace_back(std::move(row), std::move(times));
  }
  return result;
}

}  // namespace

KernelTimings read_trace_timings(const std::vector<std::filesystem::path>& paths, const Runtime& runtime) {
  const std::vector<TraceFile> files = find_trace_files(paths);
  std::vector<TimedCalls> of_file(files.size());
  read_traces(files, is_operator_with_shape, runtime,
              [&](std::size_t index, const Trace& trace) { of_file[index] = timed_calls(trace); });

  KernelTimings timings;
  std::map<std::string, std::pair<KernelTiming, std::vector<double>>> of_row;
  for (const TimedCalls& calls : of_file) {
    for (const auto& [reason, count] : calls.left_out) timings.unmodelled[reason] += count;
    for (const auto& [row, seconds] : calls.seconds) {
      auto& [kept, all] = of_row[kernel_timing_line(row)];
      kept = row;
      all.insert(all.end(), seconds.begin(), seconds.end());
    }
  }
  for (auto& [line, timed] : of_row) {
    timed.first.seconds = quantile(std::move(timed.second), 0.5);
    timings.rows.push_back(std::move(timed.first));
  }
  return timings;
}

}  // namespace ringsim
