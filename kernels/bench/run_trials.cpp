#include "kernels/bench/run_trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/bench/description.hpp"
#include "kernels/device/errors.hpp"
#include "sim/core/units.hpp"

namespace ringsim::bench {
namespace {

/// Sets the speed of each memory-bound kernel against that of the copy nearest in size.
class CopyBaseline {
 public:
  std::string speed_text(const KernelTiming& row) {
    const double bytes = std::get<MemoryShape>(row.shape).bytes;
    const double rate = bytes / row.seconds;
    if (row.op == "copy") rates_[bytes] = rate;
    if (row.op == "copy" || rates_.empty()) return format_bandwidth(rate);
    const auto distance = [&](const auto& copy) { return std::abs(std::log(copy.first / bytes)); };
    const double copy_rate = std::ranges::min_element(rates_, {}, distance)->second;
    return fmt::format("{}, {:.0f}% of a copy", format_bandwidth(rate), 100 * rate / copy_rate);
  }

 private:
  std::map<double, double> rates_;
};

std::string flop_rate_text(double flops_per_s) {
  return flops_per_s < 1e12 ? fmt::format("{:.3g} GFLOP/s", flops_per_s / 1e9)
                            : fmt::format("{:.4g} TFLOP/s", flops_per_s / 1e12);
}

class TrialRunner {
 public:
  TrialRunner(const Backend& backend, double seconds, const TextSink& write_line)
      : backend_(&backend), seconds_(seconds), write_line_(&write_line) {}

  Tally tally;

  /// Returns what became of the trial, in words.
  std::string run(const Trial& trial, const Description& description) {
    if (description.elements > backend_->most_elements || description.flops > backend_->most_flops) {
      return skip("too large for this back end");
    }
    try {
      return check_and_time(trial, description);
    } catch (const cuda::Unsupported& error) {
      return skip(error.what());
    } catch (const cuda::OutOfMemory& error) {
      return skip(error.what());
    } catch (const std::bad_alloc&) {
      return skip("too little host memory");
    }
  }

 private:
  std::string skip(const std::string& reason) {
    ++tally.skipped;
    return "skipped: " + reason;
  }

  std::string check_and_time(const Trial& trial, const Description& description) {
    const Runnable kernel = trial.prepare();
    kernel.launch();
    if (const double error = kernel.error ? kernel.error() : 0; !(error <= error_tolerance)) {
      ++tally.wrong;
      return fmt::format("WRONG: off the CPU reference by {:.3g}%, so not timed", 100 * error);
    }
    Timing timing =
        time_under_load([&](const BatchPlan& plan) { return backend_->run_batch(kernel.launch, plan); }, seconds_);
    const cuda::SensorReadings sensors = backend_->read_sensors();
    timing.details.clock_mhz = sensors.clock_mhz;
    timing.details.power_w = sensors.power_w;
    timing.details.power_limit_w = sensors.power_limit_w;
    KernelTiming row = trial.row;
    row.device = backend_->device;
    row.seconds = timing.median_s;
    row.sustained = seconds_ >= sustained_seconds;
    row.source = fmt::format("ringsim-bench {}, {}", RINGSIM_VERSION, backend_->versions);
    (*write_line_)(kernel_timing_line(row, timing.details));
    ++tally.timed;
    const bool memory_bound = std::holds_alternative<MemoryShape>(row.shape);
    return fmt::format("{}, {}", format_seconds(row.seconds),
                       memory_bound ? baseline_.speed_text(row) : flop_rate_text(description.flops / row.seconds));
  }

  const Backend* backend_;
  double seconds_;
  const TextSink* write_line_;
  CopyBaseline baseline_;
};

}  // namespace

Tally run_trials(const Backend& backend, double seconds, const TextSink& write_line, const TextSink& show_progress) {
  TrialRunner runner(backend, seconds, write_line);
  for (std::size_t i = 0; i < backend.trials.size(); ++i) {
    const Description description = describe(backend.trials[i].row);
    show_progress(fmt::format("[{}/{}] {}: ", i + 1, backend.trials.size(), description.text));
    show_progress(runner.run(backend.trials[i], description) + "\n");
  }
  return runner.tally;
}

}  // namespace ringsim::bench
