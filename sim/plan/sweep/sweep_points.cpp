#include "sim/plan/sweep/sweep_points.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "sim/core/units.hpp"
#include "sim/scenario/presets/presets.hpp"

namespace ringsim {
namespace {

std::string without_margins(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

std::vector<std::string> split_values(const std::string& list) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  bool is_escaped = false;
  char previous = ',';  // spaces aside
  for (const char letter : list) {
    if (quote != 0) {
      if (letter == quote && !is_escaped) quote = 0;
      is_escaped = quote == '"' && letter == '\\' && !is_escaped;
    } else if ((letter == '"' || letter == '\'') && std::string_view(",:[{'").find(previous) != std::string::npos) {
      quote = letter;
    } else if (letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
    if (letter != ' ') previous = letter;
    if (letter == ',' && depth == 0 && quote == 0) {
      values.emplace_back();
    } else {
      values.back() += letter;
    }
  }
  if (depth != 0 || quote != 0) throw InputError("a bracket or a quote is not closed");
  std::ranges::transform(values, values.begin(), without_margins);
  return values;
}

SweepAxis parse_axis(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) throw InputError("expected KEY=a,b,c, such as workload.context=128K,1M");
  return {without_margins(text.substr(0, equals)), split_values(text.substr(equals + 1))};
}

/// `shown`: how a message names the axis that `make` returns.
template <typename Make>
void add_axis(std::vector<SweepAxis>& axes, const std::string& shown, const Make& make) {
  try {
    SweepAxis axis = make();
    for (const char* key : {"context", "batch", "batch_tokens", "kind", "precision"}) {
      if (axis.key == key) axis.key.insert(0, "workload.");
    }
    if (axis.key.starts_with("traffic") || axis.key.starts_with("prefill_pool"))
      throw InputError("this command times one step, which does not depend on that key; use `ringsim serving`");
    if (axis.values.empty()) throw InputError("it has no values");
    std::set<std::string> seen;
    for (const std::string& value : axis.values) {
      if (value.empty()) throw InputError("a value is empty; write null to leave the key unset");
      if (value.size() == 3 && value[0] == '0' && value.find_first_not_of("0123456789") == std::string::npos) {
        throw InputError("commas separate values here; write 1024, not 1,024");
      }
      if (!seen.insert(value).second) throw InputError(fmt::format("'{:.60}' is listed twice", value));
    }
    if (std::ranges::count(axes, axis.key, &SweepAxis::key) > 0) throw InputError("that key is already varied");
    if (point_count(axes) * std::ssize(axis.values) > max_sweep_points) {
      throw InputError(fmt::format("a sweep has at most {} points", format_count(max_sweep_points)));
    }
    axes.push_back(std::move(axis));
  } catch (const InputError& error) {
    throw InputError(fmt::format("--vary {:.200}: {}", shown, error.what()));
  }
}

bool is_below(const std::string& key, const std::string& parent) {
  return key.starts_with(parent + ".") || key.starts_with(parent + "[");
}

Scenario scenario_with(const SweepPoints& points, const std::vector<std::string>& values) {
  std::vector<Setting> settings = points.settings;
  const auto is_above_axes = [&](const Setting& setting) {
    return std::ranges::none_of(points.axes, [&](const SweepAxis& axis) { return is_below(setting.key, axis.key); });
  };
  const auto early = std::stable_partition(settings.begin(), settings.end(), is_above_axes) - settings.begin();
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    const std::string& key = points.axes[axis].key;
    settings.push_back({key, values[axis], fmt::format("--vary {:.100}={:.100}", key, values[axis])});
  }
  const auto depth_of = [](const Setting& setting) {
    return std::ranges::count(setting.key, '.') + std::ranges::count(setting.key, '[');
  };
  std::ranges::stable_sort(settings.begin() + early, settings.end(), {}, depth_of);
  return scenario_from_document(points.presets, points.document, settings);
}

/// Of a point that can be read. Where the first cannot, each value of each axis gets a turn, in changing company.
std::vector<std::string> readable_values(const SweepPoints& points) {
  constexpr int most_tries = 1000;
  constexpr std::int64_t prime_stride = 1'000'003;
  const int count = point_count(points.axes);
  std::string first_problem;
  for (int attempt = 0; attempt < std::min(count, most_tries); ++attempt) {
    std::vector<std::string> values = values_at(points.axes, attempt * prime_stride % count);
    try {
      scenario_with(points, values);
      return values;
    } catch (const InputError& error) {
      if (attempt == 0) first_problem = error.what();
    }
  }
  throw InputError(first_problem);
}

/// 64-bit FNV-1a, which is the same on every machine.
class Digest {
 public:
  void add(std::string_view text) {
    for (const unsigned char byte : text) mix(byte);
    mix(text.size());
  }
  void add_file(const std::filesystem::path& file) {
    std::ostringstream bytes;
    bytes << std::ifstream(file, std::ios::binary).rdbuf();
    add(bytes.view());
  }
  std::string text() const { return fmt::format("{:016x}", value_); }

 private:
  void mix(std::uint64_t part) { value_ = (value_ ^ part) * 0x100000001b3; }

  std::uint64_t value_ = 0xcbf29ce484222325;
};

void add_presets(Digest& digest, const Presets& presets) {
  std::set<std::filesystem::path> files;
  for (const PresetKind kind : preset_kinds) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(presets.folder(kind), absent)) {
      if (entry.path().extension() == ".yaml") files.insert(entry.path());
    }
  }
  for (const std::filesystem::path& file : files) digest.add_file(file);
}

/// Empty where the values cannot be read, since the message names a path that may differ between machines.
std::string resolved_text(const SweepPoints& points, const std::vector<std::string>& values) {
  try {
    const Scenario scenario = scenario_with(points, values);
    std::string text = scenario_json(points.presets, scenario.job).dump();
    for (const auto& [key, origin] : scenario.origins) text += " " + key;  // what is set is not searched for
    return text;
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

std::vector<SweepAxis> parse_axes(const std::vector<std::string>& texts) {
  std::vector<SweepAxis> axes;
  for (const std::string& text : texts) add_axis(axes, text, [&] { return parse_axis(text); });
  return axes;
}

std::vector<SweepAxis> checked_axes(const std::vector<SweepAxis>& axes) {
  std::vector<SweepAxis> checked;
  for (const SweepAxis& axis : axes) add_axis(checked, axis.key, [&] { return axis; });
  return checked;
}

Shard parse_shard(const std::string& text) {
  const auto number_in = [](const std::string& part) {
    return static_cast<int>(std::min<std::int64_t>(parse_count(part), max_sweep_points + 1));
  };
  const std::size_t slash = text.find('/');
  const Shard shard{number_in(text.substr(0, slash)),
                    slash == std::string::npos ? 0 : number_in(text.substr(slash + 1))};
  check_shard(shard);
  return shard;
}

void check_shard(const Shard& shard) {
  if (shard.number < 1 || shard.number > shard.count || shard.count > max_sweep_points) {
    throw InputError("expected NUMBER/COUNT, numbered from 1, such as 3/16");
  }
}

std::string describe_point(const std::vector<SweepAxis>& axes, int point) {
  const std::vector<std::string> values = values_at(axes, point);
  std::string text;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    text += fmt::format("{}{}={}", axis == 0 ? "" : " ", axes[axis].key, values[axis]);
  }
  return text;
}

Scenario SweepPoints::scenario_at(int point) const { return scenario_with(*this, values_at(axes, point)); }

std::string SweepPoints::identity(std::string_view build) const {
  const std::vector<std::string> anchor = readable_values(*this);
  Digest digest;
  digest.add(build);
  add_presets(digest, presets);
  digest.add(resolved_text(*this, anchor));
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    digest.add(axes[axis].key);
    std::vector<std::string> values = anchor;
    for (const std::string& value : axes[axis].values) {
      digest.add(value);
      values[axis] = value;
      // A plain number names no file, so it can only mean what it says.
      if (value.find_first_not_of("0123456789._KM") != std::string::npos) digest.add(resolved_text(*this, values));
    }
  }
  return digest.text();
}

}  // namespace ringsim
