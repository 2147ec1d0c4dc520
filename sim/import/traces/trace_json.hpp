#pragma once

// The JSON of a trace, one event at a time.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/import/traces/trace_files.hpp"

namespace ringsim {

/// Of one event, or of the blanks between two.
inline constexpr std::size_t max_trace_value_bytes = 16'000'000;
inline constexpr int max_trace_depth = 64;

/// The values that ringsim reads, as text; empty where absent.
struct EventFields {
  std::string_view phase;
  std::string_view category;
  std::string_view name;
  std::string_view process;
  std::string_view thread;
  std::string_view start_us;
  std::string_view duration_us;

  std::string_view correlation;
  std::string_view external_id;
  std::string_view collective;
  std::string_view elements_in;
  std::string_view elements_out;
  std::string_view element_type;
  std::string_view group_size;
  std::string_view group_name;
  std::string_view group_description;
  std::string_view group_ranks;
};

/// It lasts until the next one is read.
struct JsonEvent : EventFields {
  std::vector<std::pair<std::size_t, std::string_view>> input_dims;  // the input's place, and one of its sizes
  std::vector<std::string_view> input_types;
  std::vector<std::string_view> input_values;
  bool is_damaged = false;  // the values after the fault are missing
};

struct TraceMetadata {
  struct Device {
    std::string id;
    std::string name;
  };

  std::string rank;
  std::string world_size;
  std::vector<Device> devices;
  std::int64_t damaged_events = 0;
};

/// Throws InputError with the line, which it also adds to those of `on_event`.
TraceMetadata read_trace_json(const TextSource& source, const std::function<void(const JsonEvent&)>& on_event);

/// Exact, where a double would round a time since 1970 to a quarter of a microsecond. Nothing if the text is no
/// number, or is beyond a century.
std::optional<std::int64_t> nanoseconds_of(std::string_view microseconds);

/// Nothing if the text is not a whole number.
std::optional<std::int64_t> whole_number_of(std::string_view text);

}  // namespace ringsim
