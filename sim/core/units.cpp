#include "sim/core/units.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "sim/core/errors.hpp"
#include "sim/core/names.hpp"

namespace ringsim {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

struct Quantity {
  double number;
  std::string unit;
};

constexpr std::array<Unit, 9> byte_units{{{"B", 1},
                                          {"kB", 1e3},
                                          {"MB", 1e6},
                                          {"GB", 1e9},
                                          {"TB", 1e12},
                                          {"KiB", kib},
                                          {"MiB", mib},
                                          {"GiB", gib},
                                          {"TiB", 1024 * gib}}};
constexpr std::span<const Unit> decimal_byte_units(byte_units.data(), 5);
constexpr std::array<Unit, 9> time_units{{{"ns", 1e-9},
                                          {"us", 1e-6},
                                          {"ms", 1e-3},
                                          {"s", 1},
                                          {"min", 60},
                                          {"h", 3600},
                                          {"d", 86400},
                                          {"sec", 1},
                                          {"µs", 1e-6}}};
constexpr std::array<Unit, 4> flop_units{{{"FLOP", 1}, {"GFLOP", 1e9}, {"TFLOP", 1e12}, {"PFLOP", 1e15}}};
constexpr std::array<Unit, 5> count_units{{{"", 1}, {"K", kib}, {"M", mib}, {"Ki", kib}, {"Mi", mib}}};

InputError not_a(std::string_view text, std::string_view expected) {
  return InputError{fmt::format("'{:.60}' is not {}", text, expected)};
}

Quantity split_quantity(std::string_view text, std::string_view expected) {
  std::string plain(text);
  std::erase(plain, '_');
  plain.erase(0, plain.find_first_not_of(" +"));
  double number = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  constexpr double largest = 1e24;
  if (error == std::errc::result_out_of_range || number > largest) throw not_a(text, "within range");
  if (error != std::errc() || !(number >= 0)) throw not_a(text, expected);
  std::string unit(end);
  std::erase(unit, ' ');
  return {number, unit};
}

double scale_of(std::string_view unit, std::span<const Unit> units, std::string_view text, std::string_view expected) {
  for (const Unit& known : units) {
    if (lower_case(known.name) == lower_case(unit)) return known.scale;
  }
  throw not_a(text, expected);
}

bool strip_suffix(std::string& unit, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (lower_case(unit).ends_with(suffix)) {
      unit.resize(unit.size() - suffix.size());
      return true;
    }
  }
  return false;
}

/// In the largest unit that leaves a number of at least 1.
std::string rounded(double value, std::span<const Unit> units) {
  Unit chosen = units.front();
  for (const Unit& unit : units) {
    if (std::abs(value) >= unit.scale) chosen = unit;
  }
  const double number = value / chosen.scale;
  const double size = std::abs(number);
  const int decimals = size == 0 ? 0 : static_cast<int>(size < 100) + static_cast<int>(size < 10);
  return fmt::format("{:.{}f} {}", number, decimals, chosen.name);
}

/// The shortest spelling that parses back to the same value.
std::string exact(double value, std::span<const Unit> units) {
  std::optional<std::string> best;
  for (const Unit& unit : units) {
    const double number = value / unit.scale;
    if (number * unit.scale != value || ((number < 1 || number > 1e15) && unit.scale != 1)) continue;
    std::string text = fmt::format("{}{}", number, unit.name);
    if (!best || text.size() < best->size()) best = std::move(text);
  }
  return *best;
}

}  // namespace

double parse_number(std::string_view text) {
  constexpr std::string_view expected = "a number of zero or more, such as 1.5";
  const Quantity quantity = split_quantity(text, expected);
  if (!quantity.unit.empty()) throw not_a(text, expected);
  return quantity.number;
}

std::int64_t parse_count(std::string_view text) {
  constexpr std::string_view expected = "a whole number such as 16384, 16_384, 16K or 1M";
  const Quantity quantity = split_quantity(text, expected);
  // "16.000" is sixteen thousand in much of the world.
  if (const auto dot = text.find('.'); quantity.unit.empty() && dot != text.npos && text.substr(dot) == ".000") {
    throw not_a(text, expected);
  }
  const double count = quantity.number * scale_of(quantity.unit, count_units, text, expected);
  if (count > 0x1p53) throw not_a(text, "within range");
  if (quantity.unit.empty() && count != std::floor(count)) throw not_a(text, expected);
  return std::llround(count);
}

double parse_bytes(std::string_view text) {
  constexpr std::string_view expected = "a size with its unit, such as 96GB or 64MiB";
  const Quantity quantity = split_quantity(text, expected);
  return quantity.number * scale_of(quantity.unit, byte_units, text, expected);
}

double parse_bandwidth(std::string_view text) {
  constexpr std::string_view expected = "a bandwidth with its unit, such as 450GB/s (bytes) or 400Gb/s (bits)";
  auto [number, unit] = split_quantity(text, expected);
  const bool spelt_bps = unit.ends_with("bps");
  if (!strip_suffix(unit, {"/s", "ps", "/sec"})) throw not_a(text, expected);
  const bool spelt_bit = strip_suffix(unit, {"bit", "bits"});
  if (spelt_bit) unit += 'b';
  // Only the letter case tells bits from bytes, and "gb/s" does not show that the writer used it.
  if (!spelt_bps && !spelt_bit && unit == lower_case(unit)) throw not_a(text, expected);
  return number * scale_of(unit, byte_units, text, expected) / (unit.ends_with('b') ? 8 : 1);
}

double parse_seconds(std::string_view text) {
  constexpr std::string_view expected = "a time with its unit, such as 5us, 60s or 2min";
  const Quantity quantity = split_quantity(text, expected);
  return quantity.number * scale_of(quantity.unit, time_units, text, expected);
}

double parse_flop_rate(std::string_view text) {
  constexpr std::string_view expected = "a rate with its unit, such as 989TFLOP/s";
  auto [number, unit] = split_quantity(text, expected);
  strip_suffix(unit, {"s/s", "/s", "s"});
  return number * scale_of(unit, flop_units, text, expected);
}

std::string format_count(std::int64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string format_tokens(std::int64_t tokens) {
  if (tokens >= mib) return fmt::format("{:.4g}M", tokens / mib);
  return tokens >= kib ? fmt::format("{:.4g}K", tokens / kib) : fmt::to_string(tokens);
}

std::string format_bytes(double bytes) {
  return rounded(bytes, std::array{byte_units[0], byte_units[5], byte_units[6], byte_units[7], byte_units[8]});
}

std::string format_bandwidth(double bytes_per_s) { return rounded(bytes_per_s, decimal_byte_units) + "/s"; }

std::string format_seconds(double seconds) {
  constexpr double minute_s = 60;
  constexpr double hour_s = 3600;
  constexpr double day_s = 86400;
  const double size = std::abs(seconds);
  if (size >= 2 * day_s) return rounded(seconds, std::array{Unit{"days", day_s}});
  if (size >= 1000) return rounded(seconds, std::array{Unit{"min", minute_s}, Unit{"h", hour_s}});
  return seconds == 0 ? "0 s" : rounded(seconds, std::span(time_units).subspan(1, 3));
}

std::string exact_bytes(double bytes) { return exact(bytes, byte_units); }
std::string exact_bandwidth(double bytes_per_s) { return exact(bytes_per_s, decimal_byte_units) + "/s"; }
std::string exact_seconds(double seconds) { return exact(seconds, std::span(time_units).first(4)); }
std::string exact_flop_rate(double flops_per_s) { return exact(flops_per_s, flop_units) + "/s"; }

}  // namespace ringsim
