#include "sim/import/traces/trace_json.hpp"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace ringsim {
namespace {

using namespace std::string_view_literals;

/// Tells `Derived` of each key, scalar and start of a container. Depth 1 is directly within the value being parsed.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON's names
template <typename Derived>
struct ScalarHandler : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Derived> {
  int depth = 0;

  bool StartObject() { return StartArray(); }
  bool EndObject(rapidjson::SizeType count) { return EndArray(count); }
  bool StartArray() {
    static_cast<Derived*>(this)->on_container();
    return ++depth <= max_trace_depth;
  }
  bool EndArray(rapidjson::SizeType /*count*/) {
    --depth;
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    static_cast<Derived*>(this)->on_key({text, size});
    return true;
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {  // and numbers
    static_cast<Derived*>(this)->on_scalar({text, size});
    return true;
  }
  bool Bool(bool value) { return value ? String("True", 4, false) : String("False", 5, false); }
  bool Null() { return String("", 0, false); }

 private:
  friend Derived;
  ScalarHandler() = default;
};
// NOLINTEND(readability-identifier-naming)

struct NamedField {
  std::string_view key;
  std::string_view EventFields::* member;
};

constexpr std::array event_fields{
    NamedField{"ph", &EventFields::phase},       NamedField{"cat", &EventFields::category},
    NamedField{"name", &EventFields::name},      NamedField{"pid", &EventFields::process},
    NamedField{"tid", &EventFields::thread},     NamedField{"ts", &EventFields::start_us},
    NamedField{"dur", &EventFields::duration_us}};

constexpr std::array argument_fields{NamedField{"correlation", &EventFields::correlation},
                                     NamedField{"External id", &EventFields::external_id},
                                     NamedField{"external id", &EventFields::external_id},
                                     NamedField{"Collective name", &EventFields::collective},
                                     NamedField{"In msg nelems", &EventFields::elements_in},
                                     NamedField{"Out msg nelems", &EventFields::elements_out},
                                     NamedField{"dtype", &EventFields::element_type},
                                     NamedField{"Group size", &EventFields::group_size},
                                     NamedField{"Process Group Name", &EventFields::group_name},
                                     NamedField{"Process Group Description", &EventFields::group_description},
                                     NamedField{"Process Group Ranks", &EventFields::group_ranks}};

/// As ==, without a call for most keys.
inline bool is_same_key(std::string_view key, std::string_view known) {
  return key.size() == known.size() && key[0] == known[0] && std::memcmp(key.data(), known.data(), key.size()) == 0;
}

class EventHandler : public ScalarHandler<EventHandler> {
 public:
  JsonEvent event;

  void reset() {
    static_cast<EventFields&>(event) = {};
    event.input_dims.clear();
    event.input_types.clear();
    event.input_values.clear();
    event.is_damaged = is_in_arguments_ = is_in_dims_ = false;
    field_ = nullptr;
    list_ = nullptr;
    depth = 0;
  }

  void on_key(std::string_view key) {
    field_ = nullptr;
    list_ = nullptr;
    is_in_dims_ = false;
    if (depth == 1) {
      is_in_arguments_ = is_same_key(key, "args"sv);
      find_field(event_fields, key);
    } else if (depth == 2 && is_in_arguments_) {
      find_field(argument_fields, key);
      if (is_same_key(key, "Input type"sv)) list_ = &event.input_types;
      if (is_same_key(key, "Concrete Inputs"sv)) list_ = &event.input_values;
      is_in_dims_ = is_same_key(key, "Input Dims"sv) || is_same_key(key, "Input dims"sv);
      inputs_begun_ = 0;
    }
  }

  void on_container() {
    field_ = nullptr;
    if (depth == 3) ++inputs_begun_;
  }

  void on_scalar(std::string_view text) {
    if (field_ != nullptr) *field_ = text;
    if (list_ != nullptr && depth == 3) list_->push_back(text);
    if (is_in_dims_ && depth == 4) event.input_dims.emplace_back(inputs_begun_ - 1, text);
  }

 private:
  void find_field(std::span<const NamedField> fields, std::string_view key) {
    for (const NamedField& field : fields) {
      if (!is_same_key(key, field.key)) continue;
      field_ = &(event.*field.member);
      return;
    }
  }

  std::string_view* field_ = nullptr;
  std::vector<std::string_view>* list_ = nullptr;
  bool is_in_arguments_ = false;
  bool is_in_dims_ = false;
  std::size_t inputs_begun_ = 0;
};

/// Of one key or value of the outermost object.
struct MetadataHandler : ScalarHandler<MetadataHandler> {
  TraceMetadata* metadata = nullptr;
  std::string_view section;
  std::string_view key;
  std::string_view scalar;

  bool is_in_devices() const { return section == "deviceProperties" || section == "computeProperties"; }

  void on_key(std::string_view text) { key = text; }

  void on_container() const {
    constexpr std::size_t most_devices = 1024;
    if (depth == 1 && is_in_devices() && metadata->devices.size() < most_devices) metadata->devices.emplace_back();
  }

  void on_scalar(std::string_view text) {
    scalar = text;
    if (depth == 1 && section == "distributedInfo") {
      if (key == "rank") metadata->rank = text;
      if (key == "world_size") metadata->world_size = text;
    } else if (depth == 2 && is_in_devices()) {
      if (key == "id") metadata->devices.back().id = text;
      if (key == "name") metadata->devices.back().name = text;
    }
  }
};

std::int64_t count_line_ends(std::string_view text) {
  std::int64_t count = 0;
  for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

/// Holds a window on the text that is longer than any value may be, and has RapidJSON parse each value in place.
class TraceJsonReader {
 public:
  TraceJsonReader(const TextSource& source, const std::function<void(const JsonEvent&)>& on_event)
      : source_(source), on_event_(on_event) {}

  TraceMetadata read() {
    fill();
    if (text_.starts_with("\xEF\xBB\xBF")) at_ = 3;
    if (text_.starts_with(zstd_magic)) throw InputError("the trace is packed with zstd; unpack it with unzstd first");
    if (text_.substr(0, 4).find('\0') != std::string::npos) throw not_a_trace("binary or UTF-16 data");
    if (take('[')) {
      read_events();
    } else if (take('{')) {
      if (!read_sections()) return metadata_;
    } else {
      throw not_a_trace(is_at_end() ? "the file is empty" : "it is neither JSON nor gzipped JSON");
    }
    skip_blanks();
    if (!is_at_end()) throw error_here("more text follows the trace; give each trace as a file of its own");
    return metadata_;
  }

 private:
  /// How the profiler starts an event, and ends their list.
  static constexpr std::string_view event_line = "\n  {";
  static constexpr std::string_view last_line = "\n  ]";

  static InputError not_a_trace(std::string_view why) {
    return InputError{fmt::format("not a trace of PyTorch's profiler: {}; see docs/traces.md", why)};
  }

  InputError error_here(std::string_view problem) const {
    return InputError{
        fmt::format("line {}: {}", 1 + line_ends_ - count_line_ends(std::string_view(text_).substr(at_)), problem)};
  }

  InputError syntax_error(std::string_view problem) const {
    if (is_at_end()) return error_here("the trace is truncated; copy the file again, once it is written");
    return error_here(fmt::format("not valid JSON: {}", problem));
  }

  InputError past_value_limit(std::string_view what) const {
    return error_here(fmt::format("{} is longer than the limit of {:g} MB", what, max_trace_value_bytes / 1e6));
  }

  bool is_at_end() const { return at_ >= text_.size(); }

  void fill() {
    if (has_ended_ || text_.size() - at_ > max_trace_value_bytes + 1) return;
    const std::size_t dropped = at_ - std::min(at_, event_line.size());
    text_.erase(0, dropped);
    at_ -= dropped;
    std::array<char, 1 << 16> piece;
    while (!has_ended_ && text_.size() < 3 * max_trace_value_bytes) {
      const std::string_view more(piece.data(), source_(piece));
      text_ += more;
      line_ends_ += count_line_ends(more);
      has_ended_ = more.empty();
    }
  }

  void skip_blanks() {
    fill();
    const std::size_t count = std::strspn(&text_[at_], " \t\r\n");
    if (count > max_trace_value_bytes) throw past_value_limit("a run of blanks");
    at_ += count;
    fill();
  }

  bool take(char mark) {
    skip_blanks();
    if (text_[at_] != mark) return false;
    ++at_;
    return true;
  }

  /// What is wrong with the value, or null. It stops at the fault.
  template <typename Handler>
  const char* parse(Handler& handler) {
    constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseStopWhenDoneFlag |
                               rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
    rapidjson::InsituStringStream stream(&text_[at_]);
    const rapidjson::ParseResult result = parser_.Parse<flags>(stream, handler);
    if (stream.Tell() > max_trace_value_bytes) throw past_value_limit("one value");
    at_ = std::min(at_ + stream.Tell(), text_.size());
    if (handler.depth > max_trace_depth)
      throw error_here(fmt::format("the JSON is nested deeper than the limit of {} levels", max_trace_depth));
    return result.IsError() ? rapidjson::GetParseError_En(result.Code()) : nullptr;
  }

  /// False if it stopped early, at a fault after the events: the profiler puts its log there, without escaping it.
  bool read_sections() {
    bool has_events = false;
    for (bool has_more = !take('}'); has_more; has_more = take(',') || !take('}')) {
      const char* fault = read_section(has_events);
      if (fault == nullptr) continue;
      if (!has_events || is_at_end()) throw syntax_error(fault);
      for (; !has_ended_; fill()) at_ = text_.size();  // for the gzip stream's checksum
      return false;
    }
    if (!has_events) throw not_a_trace("this JSON has no traceEvents");
    return true;
  }

  const char* read_section(bool& has_events) {
    skip_blanks();
    MetadataHandler handler;
    handler.metadata = &metadata_;
    if (text_[at_] != '"') return "Missing a name for object member.";
    if (const char* fault = parse(handler)) return fault;
    const std::string section(handler.scalar);
    if (!take(':')) return "Missing a colon after a name of object member.";
    if (section == "traceEvents" && take('[')) {
      read_events();
      has_events = true;
    } else {
      skip_blanks();
      handler.section = section;
      if (const char* fault = parse(handler)) return fault;
    }
    skip_blanks();
    return text_[at_] == ',' || text_[at_] == '}' ? nullptr : "Missing a comma or '}' after an object member.";
  }

  void read_events() {
    EventHandler handler;
    while (!take(']')) {
      if (text_[at_] != '{') throw is_at_end() ? syntax_error("") : not_a_trace("its list holds more than events");
      const bool starts_line = std::string_view(text_).substr(0, at_ + 1).ends_with(event_line);
      handler.reset();
      const char* fault = parse(handler);
      std::size_t next = at_;
      if (fault != nullptr) {
        next = starts_line ? next_event_line() : std::string::npos;
        // Zeros are a hole in the file, which may have held any number of events.
        if (next == std::string::npos || std::memchr(&text_[at_], 0, next - at_) != nullptr) throw syntax_error(fault);
        handler.event.is_damaged = true;
        ++metadata_.damaged_events;
      }
      try {
        on_event_(handler.event);
      } catch (const InputError& error) {
        throw error_here(error.what());
      }
      at_ = next;
      if (fault == nullptr && !take(',') && text_[at_] != ']') throw syntax_error("Missing a comma after an event.");
    }
  }

  /// Released profilers write quotes unescaped, `inf`, and keys with no value. Their layout tells where to go on.
  std::size_t next_event_line() const {
    constexpr std::size_t longest_rest = 1 << 20;
    const std::size_t first = at_ - std::min(at_, event_line.size() - 1);
    const std::string_view rest = std::string_view(text_).substr(first, longest_rest);
    for (std::size_t at = rest.find('\n'); at != std::string_view::npos; at = rest.find('\n', at + 1)) {
      if (rest.substr(at).starts_with(event_line) || rest.substr(at).starts_with(last_line))
        return first + at + event_line.size() - 1;
    }
    return std::string::npos;
  }

  const TextSource& source_;
  const std::function<void(const JsonEvent&)>& on_event_;
  rapidjson::Reader parser_;
  TraceMetadata metadata_;
  std::string text_;
  std::size_t at_ = 0;
  std::int64_t line_ends_ = 0;  // up to the window's end
  bool has_ended_ = false;
};

}  // namespace

TraceMetadata read_trace_json(const TextSource& source, const std::function<void(const JsonEvent&)>& on_event) {
  return TraceJsonReader(source, on_event).read();
}

std::optional<std::int64_t> whole_number_of(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);  // as pandas writes a column with gaps
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> nanoseconds_of(std::string_view microseconds) {
  const bool is_negative = microseconds.starts_with('-');
  std::string_view digits = microseconds.substr(is_negative ? 1 : 0);
  std::int64_t shift = 3;
  if (const std::size_t mark = std::min(digits.find('e'), digits.find('E')); mark != std::string_view::npos) {
    const std::string_view power = digits.substr(mark + 1);
    const auto exponent = whole_number_of(power.substr(power.starts_with('+') ? 1 : 0));
    if (!exponent || *exponent > 30 || *exponent < -400) return std::nullopt;
    shift += *exponent;
    digits = digits.substr(0, mark);
  }
  const std::size_t point = std::min(digits.find('.'), digits.size());
  if (point == 0) return std::nullopt;
  for (std::size_t at = 0; at < digits.size(); ++at) {
    if (at != point && (digits[at] < '0' || digits[at] > '9')) return std::nullopt;
  }

  constexpr std::int64_t most_ns = 3'200'000'000'000'000'000;
  std::int64_t wanted = static_cast<std::int64_t>(point) + shift;  // digits before the nanoseconds' point
  std::int64_t ns = 0;
  for (std::size_t at = 0; wanted >= 0; ++at) {
    if (at == point) continue;
    const int digit = at < digits.size() ? digits[at] - '0' : 0;
    if (wanted > 0 && ns >= most_ns / 10) return std::nullopt;
    ns = wanted-- > 0 ? 10 * ns + digit : ns + (digit >= 5 ? 1 : 0);
  }
  return is_negative ? -ns : ns;
}

}  // namespace ringsim
