#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/report/json/json_values.hpp"
#include "sim/report/trace/trace.hpp"

namespace ringsim {
namespace {

constexpr std::array<const char*, stream_count> track_names{
    "compute", "communication", "communication: outer ring or dispatch", "communication: weights",
    "offload", "host launches"};

class TraceWriter {
 public:
  /// Threads are numbered after the processes, or a viewer takes one for a main thread.
  explicit TraceWriter(int ranks) : thread_(ranks) {}

  void add_rank(const RankTracks& rank) {
    ++process_;
    add_label("process", process_, rank.name);
    add_track("passes", rank.passes);
    add_track("layers", rank.layers);
    for (const auto& [stream, slices] : rank.streams) add_track(track_names.at(static_cast<int>(stream)), slices);
    for (const MemorySample& sample : rank.memory) {
      add(fmt::format(R"("ph":"C","name":"memory","pid":{},"ts":{:.3f},"args":{{"bytes":{:.0f}}})", process_,
                      1e6 * sample.time_s, sample.bytes));
    }
  }

  std::string text() const {
    return fmt::format("{{\"format_version\":{},\"displayTimeUnit\":\"ms\",\"traceEvents\":[{}\n]}}\n",
                       result_format_version, events_);
  }

 private:
  static std::string string_of(const std::string& text) {
    return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  void add(const std::string& fields) { events_ += fmt::format("{}\n{{{}}}", events_.empty() ? "" : ",", fields); }

  void add_label(const char* what, int id, const std::string& name) {
    const std::string owner = fmt::format(R"("ph":"M","pid":{},"tid":{})", process_, id);
    add(fmt::format(R"({},"name":"{}_name","args":{{"name":{}}})", owner, what, string_of(name)));
    add(fmt::format(R"({},"name":"{}_sort_index","args":{{"sort_index":{}}})", owner, what, id));
  }

  /// Perfetto counts whole nanoseconds and drops a slice that overlaps the one before, however slightly.
  void add_track(const char* name, const std::vector<RankTracks::Slice>& slices) {
    if (slices.empty()) return;
    add_label("thread", ++thread_, name);
    double free_ns = 0;
    for (const RankTracks::Slice& slice : slices) {
      const double start_ns = std::max(std::round(1e9 * slice.start_s), free_ns);
      const double end_ns = std::max(std::round(1e9 * slice.end_s), start_ns);
      add(fmt::format(R"("ph":"X","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f})", string_of(slice.name),
                      process_, thread_, start_ns / 1e3, (end_ns - start_ns) / 1e3));
      free_ns = end_ns;
    }
  }

  std::string events_;
  int process_ = 0;
  int thread_;
};

}  // namespace

std::string trace_json(const std::vector<RankTracks>& ranks) {
  TraceWriter writer(ranks.size());
  for (const RankTracks& rank : ranks) writer.add_rank(rank);
  return writer.text();
}

}  // namespace ringsim
