#include "sim/import/traces/time_split.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace ringsim {
namespace {

constexpr double seconds_of_ns(std::int64_t ns) { return ns / 1e9; }

/// Walks forward through a trace's time. All kernels of a part that have started are one interval up to their last end.
class TimeWalk {
 public:
  explicit TimeWalk(const Trace& trace) : trace_(trace) { busy_until_.fill(no_time_ns); }

  /// Windows must come in order, and not overlap.
  TimeSplit split(const TraceInterval& window) {
    ns_ = {};
    for (std::int64_t now = window.start_ns; now < window.end_ns;) {
      for (; next_ < trace_.kernels.size() && trace_.kernels[next_].start_ns <= now; ++next_) {
        const TracedKernel& kernel = trace_.kernels[next_];
        std::int64_t& until = busy_until_[part_of(trace_.identity_of(kernel).kind)];
        until = std::max(until, kernel.end_ns);
      }
      const TracedKernel* next = next_ < trace_.kernels.size() ? &trace_.kernels[next_] : nullptr;
      const std::int64_t end = next == nullptr ? window.end_ns : std::min(window.end_ns, next->start_ns);
      for (int part = attention; part <= communication; ++part) {
        const std::int64_t until = std::clamp(busy_until_[part], now, end);
        ns_[part] += until - now;
        if (part != communication) ns_[hidden] += std::clamp(busy_until_[communication], now, until) - now;
        now = until;
      }
      if (now < end) add_idle({now, end}, next);
      now = end;
    }
    const auto s = [&](Part part) { return seconds_of_ns(ns_[part]); };
    return {.start_s = seconds_of_ns(window.start_ns),
            .span_s = seconds_of_ns(window.length_ns()),
            .attention_s = s(attention),
            .products_s = s(products),
            .other_kernels_s = s(other_kernels),
            .exposed_communication_s = s(communication),
            .idle_s = seconds_of_ns(ns_[host] + ns_[copies] + ns_[waiting] + ns_[unknown]),
            .idle = {s(host), s(copies), s(waiting), s(unknown)},
            .hidden_communication_s = s(hidden)};
  }

 private:
  enum Part { attention, products, other_kernels, communication, hidden, host, copies, waiting, unknown, part_count };

  static Part part_of(KernelClass kind) {
    if (is_communication(kind)) return communication;
    if (kind == KernelClass::attention) return attention;
    return kind == KernelClass::gemm ? products : other_kernels;
  }

  void add_idle(const TraceInterval& gap, const TracedKernel* next) {
    if (next == nullptr) return add_unless_copying(host, gap);
    if (!next->has_launch()) return add_unless_copying(unknown, gap);
    const std::int64_t launched = std::clamp(next->launch.end_ns, gap.start_ns, gap.end_ns);
    add_unless_copying(host, {gap.start_ns, launched});
    add_unless_copying(waiting, {launched, gap.end_ns});
  }

  void add_unless_copying(Part part, const TraceInterval& gap) {
    const std::vector<TraceInterval>& all = trace_.copies;
    while (copy_ < all.size() && all[copy_].end_ns <= gap.start_ns) ++copy_;
    std::int64_t copying = 0;
    for (std::size_t i = copy_; i < all.size() && all[i].start_ns < gap.end_ns; ++i)
      copying += std::min(all[i].end_ns, gap.end_ns) - std::max(all[i].start_ns, gap.start_ns);
    ns_[copies] += copying;
    ns_[part] += gap.length_ns() - copying;
  }

  const Trace& trace_;
  std::size_t next_ = 0;  // the first kernel that has not started
  std::size_t copy_ = 0;  // the first copy that has not ended
  std::array<std::int64_t, communication + 1> busy_until_{};
  std::array<std::int64_t, part_count> ns_{};
};

void count_kernel(TimeSplit& split, const Trace& trace, const TracedKernel& kernel) {
  ++split.kernel_count;
  split.kernel_s[static_cast<std::size_t>(trace.identity_of(kernel).kind)] += seconds_of_ns(kernel.length_ns());
}

/// A kernel whose launch is missing goes with the one before it, and the first such were launched before the recording.
/// Where all launches are missing, its own start must do.
std::vector<std::int64_t> launch_times(const Trace& trace) {
  const bool has_launches = std::ranges::any_of(trace.kernels, &TracedKernel::has_launch);
  std::vector<std::int64_t> times;
  times.reserve(trace.kernels.size());
  std::int64_t time = no_time_ns;
  for (const TracedKernel& kernel : trace.kernels) {
    if (kernel.has_launch()) time = kernel.launch.start_ns;
    times.push_back(has_launches ? time : kernel.start_ns);
  }
  return times;
}

/// A step with under half the usual kernels was cut short. The first whole one pays for starting the profiler.
std::optional<std::size_t> choose_steady_steps(std::vector<TracedStep>& steps) {
  std::vector<std::int64_t> counts;
  for (const TracedStep& step : steps) {
    if (step.time.kernel_count > 0) counts.push_back(step.time.kernel_count);
  }
  if (counts.empty()) return std::nullopt;
  std::ranges::sort(counts);
  std::vector<std::pair<double, std::size_t>> steady;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (2 * steps[i].time.kernel_count >= counts[counts.size() / 2]) steady.emplace_back(steps[i].time.span_s, i);
  }
  if (steady.size() > 1 && steady.front().second == 0) steady.erase(steady.begin());
  for (const auto& [span_s, index] : steady) steps[index].is_steady = true;
  std::ranges::sort(steady);
  return steady[(steady.size() - 1) / 2].second;
}

/// Joins kernels to a lane's last span for as long as that stays within `resolution_ns`.
class TimelineLane {
 public:
  TimelineLane(std::int64_t start_ns, std::int64_t resolution_ns)
      : time_{start_ns, start_ns}, resolution_ns_(resolution_ns) {}

  void add(const KernelIdentity& identity, std::int64_t start_ns, std::int64_t end_ns) {
    start_ns = std::max(start_ns, time_.end_ns);
    if (end_ns <= start_ns) return;
    if (spans.empty() || end_ns - time_.start_ns > resolution_ns_) {
      spans.push_back({.is_communication = is_communication(identity.kind), .start_s = seconds_of_ns(start_ns)});
      time_.start_ns = start_ns;
      longest_ns_ = 0;
    }
    TracedSpan& span = spans.back();
    const std::int64_t length_ns = end_ns - start_ns;
    time_.end_ns = end_ns;
    span.kernel_s[static_cast<std::size_t>(identity.kind)] += seconds_of_ns(length_ns);
    span.kind = static_cast<KernelClass>(std::ranges::max_element(span.kernel_s) - span.kernel_s.begin());
    if (length_ns > longest_ns_) span.name = identity.name;
    longest_ns_ = std::max(longest_ns_, length_ns);
    span.end_s = seconds_of_ns(end_ns);
    span.busy_s += seconds_of_ns(length_ns);
    ++span.kernel_count;
  }

  std::vector<TracedSpan> spans;

 private:
  TraceInterval time_;  // of the last span
  std::int64_t resolution_ns_;
  std::int64_t longest_ns_ = 0;
};

}  // namespace

TraceInterval span_of(const Trace& trace) {
  return {0, std::ranges::max(trace.kernels, {}, &TracedKernel::end_ns).end_ns};
}

TimeSplit split_whole_trace(const Trace& trace) {
  TimeSplit split = TimeWalk(trace).split(span_of(trace));
  for (const TracedKernel& kernel : trace.kernels) count_kernel(split, trace, kernel);
  return split;
}

StepsOnGpu split_steps(const Trace& trace) {
  const std::vector<StepMarker>& markers = trace.steps;
  StepsOnGpu result;
  result.step_of_kernel.assign(trace.kernels.size(), -1);
  if (markers.empty()) return result;

  // The last end of the work that was launched before each step, and within it.
  std::vector<std::int64_t> earlier_end(markers.size(), no_time_ns);
  std::vector<std::int64_t> own_end(markers.size(), no_time_ns);
  const std::vector<std::int64_t> launches = launch_times(trace);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const std::size_t begun =
        std::ranges::upper_bound(markers, launches[i], {}, &StepMarker::start_ns) - markers.begin();
    const bool is_followed =
        begun > 0 && begun < markers.size() && markers[begun].number - 1 == markers[begun - 1].number;
    if (begun > 0 && (is_followed || launches[i] <= markers[begun - 1].end_ns)) {
      result.step_of_kernel[i] = begun - 1;
      own_end[begun - 1] = std::max(own_end[begun - 1], trace.kernels[i].end_ns);
    } else if (begun < markers.size()) {
      earlier_end[begun] = std::max(earlier_end[begun], trace.kernels[i].end_ns);
    }
  }

  TimeWalk walk(trace);
  std::int64_t end_ns = no_time_ns;
  for (std::size_t i = 0; i < markers.size(); ++i) {
    const StepMarker& marker = markers[i];
    const bool follows = i > 0 && marker.number - 1 == markers[i - 1].number;
    const std::int64_t start_ns = follows ? end_ns : std::max({end_ns, marker.start_ns, earlier_end[i]});
    end_ns = std::max({start_ns, marker.end_ns, own_end[i]});
    result.windows.push_back({start_ns, end_ns});
    result.steps.push_back({marker.number, seconds_of_ns(marker.length_ns()), false, walk.split({start_ns, end_ns})});
  }
  for (std::size_t i = 0; i < trace.kernels.size(); ++i) {
    if (const int step = result.step_of_kernel[i]; step >= 0)
      count_kernel(result.steps[step].time, trace, trace.kernels[i]);
  }
  result.typical = choose_steady_steps(result.steps);
  return result;
}

std::vector<TracedSpan> merged_timeline(const Trace& trace, const TraceInterval& window) {
  const auto is_shown = [&](const TracedKernel& kernel) {
    return kernel.end_ns > window.start_ns && kernel.start_ns < window.end_ns;
  };
  // Two neighbouring spans together are longer than the resolution, and there are two lanes.
  const bool fits = std::ranges::count_if(trace.kernels, is_shown) <= max_traced_spans;
  const std::int64_t resolution_ns = fits ? 0 : window.length_ns() / (max_traced_spans / 4 - 1) + 1;
  TimelineLane compute(window.start_ns, resolution_ns);
  TimelineLane communication = compute;
  for (const TracedKernel& kernel : trace.kernels) {
    if (!is_shown(kernel)) continue;
    const KernelIdentity& identity = trace.identity_of(kernel);
    (is_communication(identity.kind) ? communication : compute)
        .add(identity, kernel.start_ns, std::min(kernel.end_ns, window.end_ns));
  }
  compute.spans.insert(compute.spans.end(), communication.spans.begin(), communication.spans.end());
  return std::move(compute.spans);
}

}  // namespace ringsim
