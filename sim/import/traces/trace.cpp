#include "sim/import/traces/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <unordered_map>

#include "sim/core/parallel.hpp"
#include "sim/core/units.hpp"
#include "sim/import/traces/trace_json.hpp"
#include "sim/import/traces/traced_names.hpp"

namespace ringsim {
namespace {

enum class EventKind { kernel, copy, launch, host, other };

/// Older traces have Kernel, Memcpy, Memset, Runtime and Operator.
EventKind kind_of_category(std::string_view category) {
  const std::string name = lower_case(category);
  if (name == "kernel") return EventKind::kernel;
  if (name == "gpu_memcpy" || name == "gpu_memset" || name == "memcpy" || name == "memset") return EventKind::copy;
  if (name.ends_with("runtime") || name.ends_with("_driver")) return EventKind::launch;
  if (name == "cpu_op" || name == "operator" || name == "user_annotation") return EventKind::host;
  return EventKind::other;
}

/// Numbers the distinct texts in the order that they come.
class TextNumbers {
 public:
  /// And whether it is new.
  std::pair<std::int32_t, bool> number_of(std::string_view text) {
    if (const auto known = numbers_.find(text); known != numbers_.end()) return {known->second, false};
    constexpr int bytes_beside_text = 300;
    bytes_ += text.size() + bytes_beside_text;
    if (bytes_ > max_trace_name_bytes) {
      throw InputError(
          fmt::format("the distinct names take more than the limit of {:g} MB", max_trace_name_bytes / 1e6));
    }
    const auto number = static_cast<std::int32_t>(texts_.size());
    numbers_.emplace(texts_.emplace_back(text), number);
    return {number, true};
  }

  const std::string& text(std::int32_t number) const { return texts_[number]; }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, std::int32_t> numbers_;
  std::int64_t bytes_ = 0;
};

/// Events come in any order, so all are collected before they are joined. Deques grow without a second copy.
class TraceBuilder {
 public:
  explicit TraceBuilder(const OperatorFilter& wanted) : wanted_(wanted) {}

  void add(const JsonEvent& event) {
    if (!event.phase.empty() && event.phase != "X") return;
    if (event.category != category_) {
      category_ = event.category;
      kind_ = kind_of_category(category_);
      trace_.has_stacks = trace_.has_stacks || category_ == "python_function";
    }
    if (event.is_damaged && category_.empty() && event.name.empty()) throw InputError("an event is not valid JSON");
    if (kind_ == EventKind::other) return;
    const bool is_step = kind_ == EventKind::host && event.name.starts_with("ProfilerStep");
    if (kind_ == EventKind::host) {
      trace_.has_shapes = trace_.has_shapes || !event.input_dims.empty();
      if (!is_step && !(wanted_ && wanted_(event.name))) return;
    }
    const std::optional<TraceInterval> time = interval_of(event);
    if (!time && is_step) throw InputError("a step's ts or dur is not a time in microseconds");
    if (!time) return;
    if (++kept_events_ > max_kept_trace_events) {
      throw InputError(fmt::format("more than the limit of {} kernels and launches; record fewer steps",
                                   format_count(max_kept_trace_events)));
    }
    const std::int64_t correlation = whole_number_of(event.correlation).value_or(0);
    if (kind_ == EventKind::kernel) {
      // In older traces a kernel's external id only repeats its correlation.
      const std::int64_t external_id = whole_number_of(event.external_id).value_or(0);
      kernels_.push_back({*time, correlation, external_id == correlation ? 0 : external_id, identity_of(event),
                          devices_.number_of(event.process).first});
    } else if (kind_ == EventKind::copy) {
      copies_.push_back({*time, devices_.number_of(event.process).first});
    } else if (kind_ == EventKind::launch) {
      const bool is_graph = event.name.find("GraphLaunch") != std::string_view::npos;
      if (correlation != 0) launches_.push_back({*time, correlation, thread_of(event), is_graph});
    } else if (is_step) {
      trace_.steps.push_back({*time, whole_number_of(event.name.substr(event.name.find('#') + 1)).value_or(-1)});
    } else {
      calls_.push_back({*time, whole_number_of(event.external_id).value_or(0), thread_of(event), operator_of(event)});
    }
  }

  Trace finish(const TraceMetadata& metadata) {
    if (kernels_.empty()) {
      throw NoKernelsError(
          "the trace has no GPU kernels; record it with ProfilerActivity.CUDA among the activities, on AMD too");
    }
    const std::int32_t device = busiest_device();
    describe(metadata, devices_.text(device));
    drop_stray_kernels();
    join_kernels();
    merge_copies(device);
    order_steps();
    return std::move(trace_);
  }

 private:
  struct KernelEvent : TraceInterval {
    std::int64_t correlation;
    std::int64_t external_id;
    std::int32_t identity;
    std::int32_t device;
  };
  struct CopyEvent : TraceInterval {
    std::int32_t device;
  };
  struct LaunchEvent : TraceInterval {
    std::int64_t correlation;
    std::int32_t thread;
    bool is_graph;
  };
  struct CallEvent : TraceInterval {
    std::int64_t external_id;
    std::int32_t thread;
    std::int32_t traced_operator;
  };

  /// No recording is this long. A profiler that lacks an event's time writes 0.
  static constexpr std::int64_t day_ns = 86'400'000'000'000;

  std::optional<TraceInterval> interval_of(const JsonEvent& event) {
    const auto start_ns = nanoseconds_of(event.start_us);
    const auto length_ns = nanoseconds_of(event.duration_us);
    if (start_ns && length_ns && *length_ns >= 0 && *length_ns < day_ns) return {{*start_ns, *start_ns + *length_ns}};
    if (kind_ != EventKind::kernel) return std::nullopt;
    if (event.is_damaged) throw InputError("a kernel's event is not valid JSON");
    if (!start_ns) throw InputError("a kernel's ts is not a time in microseconds");
    ++untimed_kernels_;
    return std::nullopt;
  }

  std::int32_t thread_of(const JsonEvent& event) { return wanted_ ? threads_.number_of(event.thread).first : 0; }

  std::int32_t identity_of(const JsonEvent& event) {
    key_ = event.name;
    if (!event.collective.empty()) {
      for (const std::string_view part : {event.collective, event.elements_in, event.elements_out, event.element_type,
                                          event.group_name, event.group_ranks})
        key_.append(1, '\n').append(part);
    }
    const auto [number, is_new] = identities_.number_of(key_);
    if (is_new) {
      const KernelClass kind = classify_kernel(event.name);
      trace_.identities.push_back(
          {shown_trace_text(event.name), kind, is_communication(kind) ? collective_of(event) : TracedCollective()});
    }
    return number;
  }

  std::int32_t operator_of(const JsonEvent& event) {
    constexpr std::size_t most_inputs = 64;
    const std::size_t count = event.is_damaged || event.input_types.size() > most_inputs ? 0 : event.input_types.size();
    TracedOperator traced{std::string(event.name), std::vector<OperatorInput>(count)};
    key_ = event.name;
    for (std::size_t i = 0; i < count; ++i) {
      OperatorInput& input = traced.inputs[i];
      input.type = event.input_types[i];
      if (event.input_values.size() == count) input.value = event.input_values[i];
      key_.append(1, '\n').append(input.type).append(1, '=').append(input.value);
    }
    for (const auto& [place, size] : event.input_dims) {
      if (place >= count) break;
      traced.inputs[place].dims.push_back(whole_number_of(size).value_or(0));
      key_.append(1, '\n').append(std::to_string(place)).append(1, ' ').append(size);
    }
    const auto [number, is_new] = operators_.number_of(key_);
    if (is_new) trace_.operators.push_back(std::move(traced));
    return number;
  }

  /// The kernels of the others are dropped.
  std::int32_t busiest_device() {
    std::map<std::int32_t, double> kernel_ns;
    for (const KernelEvent& kernel : kernels_) kernel_ns[kernel.device] += kernel.length_ns();
    const auto ns_of = [](const auto& device) { return device.second; };
    const std::int32_t busiest = std::ranges::max_element(kernel_ns, {}, ns_of)->first;
    if (kernel_ns.size() > 1) {
      std::erase_if(kernels_, [&](const KernelEvent& kernel) { return kernel.device != busiest; });
      trace_.notes.push_back(fmt::format("The file has kernels of {} GPUs. These figures are of the busiest, GPU {}.",
                                         kernel_ns.size(), shown_trace_text(devices_.text(busiest))));
    }
    return busiest;
  }

  void describe(const TraceMetadata& metadata, const std::string& device_id) {
    const auto count_of = [](const std::string& text) {
      const std::int64_t number = whole_number_of(text).value_or(-1);
      return number >= 0 && number < (1 << 30) ? std::optional<int>(number) : std::nullopt;
    };
    trace_.rank = count_of(metadata.rank);
    trace_.world_size = count_of(metadata.world_size);
    // ROCm numbers its kernels' devices after the CPUs, so an id may match no device or another of the same kind.
    const auto device = std::ranges::find(metadata.devices, device_id, &TraceMetadata::Device::id);
    if (!metadata.devices.empty())
      trace_.gpu = shown_trace_text(device == metadata.devices.end() ? metadata.devices.front().name : device->name);
    if (metadata.damaged_events > 0) {
      trace_.notes.push_back(fmt::format("Events that are not valid JSON were read up to the fault: {}.",
                                         format_count(metadata.damaged_events)));
    }
  }

  void drop_stray_kernels() {
    const auto is_earlier = [](const KernelEvent& a, const KernelEvent& b) {
      return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : a.correlation < b.correlation;
    };
    std::sort(kernels_.begin(), kernels_.end(), is_earlier);
    const std::int64_t middle_ns = kernels_[kernels_.size() / 2].start_ns;
    for (; middle_ns - kernels_.front().start_ns > day_ns; ++untimed_kernels_) kernels_.pop_front();
    for (; kernels_.back().start_ns - middle_ns > day_ns; ++untimed_kernels_) kernels_.pop_back();
    origin_ns_ = kernels_.front().start_ns;
    if (untimed_kernels_ > 0) {
      trace_.notes.push_back(
          fmt::format("Kernels without a usable time were left out: {}.", format_count(untimed_kernels_)));
    }
  }

  TraceInterval from_origin(const TraceInterval& time) const {
    return {time.start_ns - origin_ns_, time.end_ns - origin_ns_};
  }

  bool is_stray(const TraceInterval& time) const { return std::abs(time.start_ns - origin_ns_) > 3 * day_ns; }

  /// -1 if none. The calls are by thread and start.
  std::int32_t call_around(const LaunchEvent& launch) const {
    const auto place_of = [](const CallEvent& call) { return std::pair(call.thread, call.start_ns); };
    auto call = std::ranges::upper_bound(calls_, std::pair(launch.thread, launch.start_ns), {}, place_of);
    if (call == calls_.begin()) return -1;
    --call;
    // Whole microseconds can put a launch at the very end of the call before its own.
    const bool is_within = call->thread == launch.thread && launch.end_ns <= call->end_ns;
    return is_within ? call - calls_.begin() : -1;
  }

  void join_kernels() {
    std::erase_if(launches_, [&](const LaunchEvent& launch) { return is_stray(launch); });
    std::sort(launches_.begin(), launches_.end(), [](const LaunchEvent& a, const LaunchEvent& b) {
      return a.correlation != b.correlation ? a.correlation < b.correlation : a.start_ns < b.start_ns;
    });
    std::ranges::sort(calls_, {},
                      [](const CallEvent& call) { return std::tuple(call.thread, call.start_ns, -call.end_ns); });
    std::unordered_map<std::int64_t, std::int32_t> call_of_id;
    for (const CallEvent& call : calls_) {
      if (call.external_id != 0) call_of_id[call.external_id] = trace_.calls.size();
      trace_.calls.push_back(call.traced_operator);
    }

    trace_.kernels.reserve(kernels_.size());
    for (; !kernels_.empty(); kernels_.pop_front()) {
      const KernelEvent& event = kernels_.front();
      TracedKernel kernel{from_origin(event)};
      kernel.identity = event.identity;
      const auto launch =
          std::lower_bound(launches_.begin(), launches_.end(), event.correlation,
                           [](const LaunchEvent& one, std::int64_t id) { return one.correlation < id; });
      if (launch != launches_.end() && launch->correlation == event.correlation) {
        kernel.launch = from_origin(*launch);
        kernel.call = call_around(*launch);
        if (launch->is_graph) ++trace_.graph_kernels;
      }
      // Some versions give a launch another thread's id than its operator.
      if (const auto call = call_of_id.find(event.external_id); kernel.call < 0 && call != call_of_id.end()) {
        const TraceInterval& time = calls_[call->second];
        const std::int64_t launch_ns = kernel.launch.start_ns;
        if (!kernel.has_launch() || (launch_ns >= time.start_ns - origin_ns_ && launch_ns <= time.end_ns - origin_ns_))
          kernel.call = call->second;
      }
      trace_.kernels.push_back(kernel);
    }
  }

  void merge_copies(std::int32_t device) {
    std::vector<TraceInterval> copies;
    for (const CopyEvent& copy : copies_) {
      if (copy.device == device && !is_stray(copy)) copies.push_back(from_origin(copy));
    }
    std::ranges::sort(copies, {}, &TraceInterval::start_ns);
    for (const TraceInterval& copy : copies) {
      if (trace_.copies.empty() || copy.start_ns > trace_.copies.back().end_ns) trace_.copies.push_back(copy);
      trace_.copies.back().end_ns = std::max(trace_.copies.back().end_ns, copy.end_ns);
    }
  }

  /// A marker that starts in the first half of another repeats it, from another thread or category.
  void order_steps() {
    std::vector<StepMarker> markers = std::exchange(trace_.steps, {});
    std::erase_if(markers, [&](const StepMarker& marker) { return is_stray(marker); });
    std::ranges::sort(markers, {}, &StepMarker::start_ns);
    for (const StepMarker& marker : markers) {
      const StepMarker step{from_origin(marker), marker.number < 0 ? std::ssize(trace_.steps) : marker.number};
      if (!trace_.steps.empty()) {
        StepMarker& before = trace_.steps.back();
        if (step.start_ns <= before.start_ns + before.length_ns() / 2) continue;
        before.end_ns = std::min(before.end_ns, step.start_ns);
      }
      trace_.steps.push_back(step);
    }
  }

  const OperatorFilter& wanted_;
  Trace trace_;
  std::deque<KernelEvent> kernels_;
  std::deque<CopyEvent> copies_;
  std::deque<LaunchEvent> launches_;
  std::vector<CallEvent> calls_;
  TextNumbers identities_;
  TextNumbers operators_;
  TextNumbers devices_;
  TextNumbers threads_;
  std::string category_;  // of the last event
  EventKind kind_ = EventKind::other;
  std::string key_;
  std::int64_t kept_events_ = 0;
  std::int64_t untimed_kernels_ = 0;
  std::int64_t origin_ns_ = 0;
};

}  // namespace

Trace parse_trace(const TextSource& source, const OperatorFilter& wanted) {
  TraceBuilder builder(wanted);
  return builder.finish(read_trace_json(source, [&](const JsonEvent& event) { builder.add(event); }));
}

void read_traces(const std::vector<TraceFile>& files, const OperatorFilter& wanted, const Runtime& runtime,
                 const std::function<void(std::size_t, const Trace&)>& use) {
  std::atomic<std::size_t> passed_over = 0;
  run_in_parallel(runtime, files.size(), [&](int index, const Runtime& own) {
    const TraceFile& file = files[index];
    try {
      use(index, parse_trace(open_trace_file(file.path, own), wanted));
    } catch (const InputError& error) {
      const bool has_no_kernels = dynamic_cast<const NoKernelsError*>(&error) != nullptr;
      if (has_no_kernels && file.is_from_folder && ++passed_over < files.size()) return;
      throw InputError(fmt::format("{}: {}", file.path.string(), error.what()));
    }
  });
}

}  // namespace ringsim
