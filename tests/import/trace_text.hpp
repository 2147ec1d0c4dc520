#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace ringsim::test {

/// Writes a trace in the profiler's layout. Times are in microseconds.
class TraceText {
 public:
  TraceText& event(const std::string& category, const std::string& name, int thread, double start, double length,
                   const std::string& arguments = "", int process = 0) {
    events_ += fmt::format(
        "{}\n  {{\n    \"ph\": \"X\", \"cat\": \"{}\", \"name\": \"{}\", \"pid\": {}, \"tid\": {},\n"
        "    \"ts\": {:.3f}, \"dur\": {:.3f},\n    \"args\": {{\n      {}\n    }}\n  }}",
        events_.empty() ? "" : ",", category, name, process, thread, start, length, arguments);
    return *this;
  }

  /// With a launch of one microsecond.
  TraceText& kernel(const std::string& name, double launch, double start, double length, const std::string& more = "") {
    const std::string correlation = fmt::format("\"correlation\": {}", ++launches_);
    event("kernel", name, 7, start, length, correlation + more);
    return event("cuda_runtime", "cudaLaunchKernel", 1, launch, 1, correlation);
  }

  TraceText& step(int number, double start, double length) {
    return event("user_annotation", fmt::format("ProfilerStep#{}", number), 1, start, length);
  }

  std::string text(int rank = 0, int world_size = 1) const {
    return fmt::format(
        "{{\n  \"schemaVersion\": 1,\n  \"deviceProperties\": [{{\"id\": 0, \"name\": \"NVIDIA H100 80GB HBM3\"}}],\n"
        "  \"distributedInfo\": {{\"rank\": {}, \"world_size\": {}, \"pg_config\": [{{\"rank\": 99}}]}},\n"
        "  \"traceEvents\": [{}\n  ],\n  \"traceName\": \"x\"\n}}",
        rank, world_size, events_);
  }

 private:
  std::string events_;
  std::int64_t launches_ = 0;
};

}  // namespace ringsim::test
