#include "validation/runner/measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "validation/runner/attention_check.hpp"
#include "validation/runner/launch.hpp"
#include "validation/runner/moe_program.hpp"

namespace ringsim::runner {
namespace {

/// The values of all processes in turn. Each gives as many, and none returns before all have called.
template <typename Value>
std::vector<Value> from_all_processes(Backend& backend, const std::vector<Value>& own, Memory& memory) {
  static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) % sizeof(float) == 0);
  if (backend.own_ranks().size() > 1 || own.empty()) return own;
  std::vector<int> members(backend.ranks());
  std::iota(members.begin(), members.end(), 0);
  const std::int64_t words = own.size() * (sizeof(Value) / sizeof(float));
  const Slab piece = memory.allocate(DataType::fp32, 1, 1, words);
  const Slab whole = memory.allocate(DataType::fp32, backend.ranks(), 1, words);
  backend.device().copy_and_wait(piece.data, own.data(), piece.bytes());
  const TaskList tasks{{"the exchange of results", RingStream::transfer, nullptr,
                        all_gather(members, backend.own_ranks()[0], piece, whole, backend.has_collectives())}};
  backend.run({&tasks}, Timing::end);
  std::vector<Value> all(own.size() * members.size());
  backend.device().copy_and_wait(all.data(), whole.data, whole.bytes());
  return all;
}

template <typename Value>
std::vector<Value> from_all_processes(Backend& backend, const std::vector<Value>& own) {
  Memory memory(backend.device());
  return from_all_processes(backend, own, memory);
}

std::vector<std::string> text_of_each_rank(Backend& backend, const std::string& own) {
  std::array<char, 256> padded{};
  own.copy(padded.data(), padded.size() - 1);
  std::vector<std::string> texts;
  for (const auto& text : from_all_processes(backend, std::vector(backend.own_ranks().size(), padded))) {
    texts.emplace_back(text.data());
  }
  return texts;
}

/// Ranks that disagree would wait for each other, or send blocks of the wrong size.
void require_one_job(const RunnerJob& job, const RunOptions& options, Backend& backend) {
  const std::size_t hash = std::hash<std::string>()(
      fmt::format("{} {} {} {}", format_job_file(job), options.check, options.warm_up_s, options.iterations));
  const std::vector<std::size_t> hashes = from_all_processes(backend, std::vector{hash});
  const auto other = std::ranges::find_if(hashes, [&](std::size_t theirs) { return theirs != hash; });
  if (other == hashes.end()) return;
  throw InputError(fmt::format("rank {} was given another job or other options", other - hashes.begin()));
}

std::map<std::string, double> judged(const std::vector<NamedDifference>& differences, DataType type, Backend& backend) {
  // bf16 rounds by up to 2^-9 each time that a value is stored, and a gradient is stored once for each rank.
  const double tolerance = type == DataType::fp32 ? 1e-4 : std::max(0.02, 0.0025 * std::sqrt(backend.ranks()));
  std::map<std::string, double> relative;
  for (const auto& [tensor, own] : differences) {
    Difference sum;
    for (const Difference& part : from_all_processes(backend, std::vector{own})) {
      sum.squared_error += part.squared_error;
      sum.squared_expected += part.squared_expected;
    }
    relative[tensor] = sum.squared_error == 0 ? 0 : std::sqrt(sum.squared_error / sum.squared_expected);
    if (!(relative[tensor] <= tolerance)) {
      throw CheckFailure(
          fmt::format("check failed: {} differs from the one-rank result by {:.3g} of its norm, and {} "
                      "is allowed",
                      tensor, relative[tensor], tolerance));
    }
  }
  return relative;
}

/// What differs between the ranks' spans.
struct SpanFigures {
  Interval interval;
  double sent_bytes = 0;
};

struct Iteration {
  double seconds = 0;
  std::vector<MeasuredSpan> layout;               // the names, which all ranks share
  std::vector<std::vector<SpanFigures>> figures;  // [own rank][span]; both are empty if no spans were taken
};

template <typename Program>
Iteration run_once(std::vector<Program>& programs, Backend& backend, Timing timing = Timing::end) {
  // Freeing GPU memory is slow, and between the barrier and the start it would set the ranks apart.
  Memory barrier_memory(backend.device());
  from_all_processes(backend, std::vector{0.0}, barrier_memory);
  backend.restart_clock();
  const std::vector<const char*> phases = programs[0].phases();
  std::vector<std::vector<const TaskList*>> lists(phases.size());
  std::vector<PassTimes> times;
  for (int phase = 0; phase < std::ssize(phases); ++phase) {
    for (Program& program : programs) lists[phase].push_back(&program.tasks(phase));
    times.push_back(backend.run(lists[phase], timing));
  }

  Iteration iteration{std::ranges::max(from_all_processes(backend, std::vector{times.back().end_s}))};
  if (times.back().spans.empty()) return iteration;
  iteration.figures.resize(programs.size());
  for (int phase = 0; phase < std::ssize(phases); ++phase) {
    std::map<std::string, int> steps;
    for (std::size_t index = 0; index < lists[phase][0]->size(); ++index) {
      const Task& task = (*lists[phase][0])[index];
      iteration.layout.push_back({task.name, phases[phase], steps[task.name]++, task.stream});
      for (std::size_t own = 0; own < programs.size(); ++own) {
        const Interval& interval = times[phase].spans[own][index];
        iteration.figures[own].push_back({interval, (*lists[phase][own])[index].transfer.sent_bytes()});
      }
    }
  }
  return iteration;
}

std::vector<MeasuredRank> ranks_of(const Iteration& iteration, Backend& backend) {
  std::vector<SpanFigures> own;
  for (const auto& figures : iteration.figures) own.insert(own.end(), figures.begin(), figures.end());
  const std::vector<SpanFigures> all = from_all_processes(backend, own);
  const std::vector<std::string> hosts = text_of_each_rank(backend, host_name());
  const std::vector<std::string> devices = text_of_each_rank(backend, backend.device().name());
  constexpr std::size_t most_spans = 200'000;  // about 40 MB of JSON
  const std::size_t spans = iteration.layout.size();
  std::vector<MeasuredRank> ranks;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    MeasuredRank& rank = ranks.emplace_back(MeasuredRank{hosts[index], devices[index]});
    for (std::size_t i = 0; i < spans; ++i) {
      const auto& [interval, sent_bytes] = all[index * spans + i];
      MeasuredSpan span = iteration.layout[i];
      span.start_s = interval.start_s;
      span.end_s = interval.end_s;
      span.sent_bytes = sent_bytes;
      rank.seconds = std::max(rank.seconds, span.end_s);
      rank.compute_s += span.stream == RingStream::compute ? span.end_s - span.start_s : 0;
      rank.sent_bytes += sent_bytes;
      if ((index + 1) * spans <= most_spans) rank.spans.push_back(std::move(span));
    }
  }
  return ranks;
}

template <typename Program, typename Layer>
Measurement measure_layer(const Layer& layer, DataType type, Backend& backend, const RunOptions& options,
                          Watchdog& watchdog) {
  std::vector<Program> programs;
  for (const int rank : backend.own_ranks()) programs.emplace_back(layer, rank, backend);
  HostWork host(watchdog, [&](const std::vector<double>& own) { return from_all_processes(backend, own); });
  const auto load_inputs = [&](bool for_check) {
    for (Program& program : programs) {
      watchdog.expect("making the inputs");
      program.load_inputs(for_check, host);
    }
    host.finish();
  };

  // The first run builds the kernels' plans and opens the connections, so it is never timed.
  Measurement measurement;
  load_inputs(options.check);
  run_once(programs, backend);
  if (options.check) {
    const std::vector<NamedDifference> differences = check_results(layer, programs, host);
    host.finish();
    measurement.check_differences = judged(differences, type, backend);
    load_inputs(false);
  }
  for (double warmed_s = 0; warmed_s < options.warm_up_s;) warmed_s += run_once(programs, backend).seconds;

  std::vector<Iteration> iterations;
  for (int i = 0; i < options.iterations; ++i) {
    measurement.iteration_seconds.push_back(iterations.emplace_back(run_once(programs, backend)).seconds);
  }
  std::ranges::stable_sort(iterations, {}, &Iteration::seconds);
  const Iteration& median = iterations[(iterations.size() - 1) / 2];
  measurement.seconds = median.seconds;
  measurement.ranks = ranks_of(median.figures.empty() ? run_once(programs, backend, Timing::spans) : median, backend);
  return measurement;
}

}  // namespace

Measurement measure(const RunnerJob& job, Backend& backend, const RunOptions& options, Watchdog& watchdog) {
  require_one_job(job, options, backend);
  Measurement measurement = job.attention
                                ? measure_layer<AttentionProgram>(*job.attention, job.attention->scheme.heads.type,
                                                                  backend, options, watchdog)
                                : measure_layer<MoeProgram>(*job.moe, job.moe->type, backend, options, watchdog);
  measurement.job = job;
  measurement.versions = backend.device().versions();
  return measurement;
}

}  // namespace ringsim::runner
