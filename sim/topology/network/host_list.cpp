#include "sim/topology/network/host_list.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <optional>

#include "sim/core/errors.hpp"

namespace ringsim {
namespace {

constexpr std::size_t max_host_digits = 15;
constexpr std::size_t max_host_length = 255;
constexpr std::string_view decimal_digits = "0123456789";

struct HostRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
  int width = 0;
};

/// Text, and then one number from any of the ranges if there are some.
struct HostPiece {
  std::string_view text;
  std::vector<HostRange> ranges;
};

std::optional<std::int64_t> host_number(std::string_view digits) {
  if (digits.empty() || digits.size() > max_host_digits) return std::nullopt;
  if (digits.find_first_not_of(decimal_digits) != std::string_view::npos) return std::nullopt;
  std::int64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

std::optional<HostRange> host_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::string_view first = text.substr(0, dash);
  const auto low = host_number(first);
  const auto high = dash == std::string_view::npos ? low : host_number(text.substr(dash + 1));
  if (!low || !high || *high < *low) return std::nullopt;
  return HostRange{*low, *high, static_cast<int>(first.size())};
}

/// At the commas and spaces that are outside brackets, without empty items.
std::vector<std::string_view> split_outside_brackets(std::string_view list) {
  std::vector<std::string_view> items;
  bool inside = false;
  for (std::size_t start = 0, at = 0; at <= list.size(); ++at) {
    if (at < list.size() && (list[at] == '[' || list[at] == ']')) inside = list[at] == '[';
    if (at < list.size() && (inside || (list[at] != ',' && list[at] != ' '))) continue;
    if (at > start) items.push_back(list.substr(start, at - start));
    if (items.size() > max_hosts) throw InputError("the list has over a million hosts");
    start = at + 1;
  }
  return items;
}

std::vector<HostPiece> host_pieces(std::string_view item) {
  if (const auto bare = host_range(item)) return {{"", {*bare}}};
  const auto malformed = [item] {
    return InputError(fmt::format("'{:.80}' is not a host name or a rising range such as gpu[001-016,020]", item));
  };
  std::vector<HostPiece> pieces;
  for (std::size_t length = 0; !item.empty();) {
    const std::size_t open = item.find('[');
    const std::size_t close = item.find(']');
    if ((open == std::string_view::npos) != (close == std::string_view::npos) || close < open) throw malformed();
    HostPiece& piece = pieces.emplace_back(HostPiece{item.substr(0, open)});
    length += piece.text.size() + 1;
    if (length > max_host_length) throw malformed();
    if (open == std::string_view::npos) break;
    for (const std::string_view text : split_outside_brackets(item.substr(open + 1, close - open - 1))) {
      const auto range = host_range(text);
      if (!range) throw malformed();
      piece.ranges.push_back(*range);
    }
    if (piece.ranges.empty()) throw malformed();
    item.remove_prefix(close + 1);
  }
  return pieces;
}

double host_count(const std::vector<HostPiece>& pieces) {
  double count = 1;
  for (const HostPiece& piece : pieces) {
    double numbers = piece.ranges.empty() ? 1 : 0;
    for (const HostRange& range : piece.ranges) numbers += range.last - range.first + 1;
    count *= numbers;
  }
  return count;
}

void append_hosts(const std::string& start, const std::vector<HostPiece>& pieces, std::size_t next,
                  std::vector<std::string>& hosts) {
  if (next == pieces.size()) return hosts.push_back(start);
  const std::string stem = start + std::string(pieces[next].text);
  if (pieces[next].ranges.empty()) append_hosts(stem, pieces, next + 1, hosts);
  for (const HostRange& range : pieces[next].ranges) {
    for (std::int64_t number = range.first; number <= range.last; ++number) {
      append_hosts(fmt::format("{}{:0{}}", stem, number, range.width), pieces, next + 1, hosts);
    }
  }
}

}  // namespace

std::vector<std::string> expand_hosts(std::string_view list) {
  const std::vector<std::string_view> items = split_outside_brackets(list);
  double count = 0;
  for (const std::string_view item : items) count += host_count(host_pieces(item));
  if (count > max_hosts) throw InputError(fmt::format("'{:.80}' has over a million hosts", list));
  std::vector<std::string> hosts;
  for (const std::string_view item : items) append_hosts("", host_pieces(item), 0, hosts);
  return hosts;
}

std::string compress_hosts(const std::vector<std::string>& hosts) {
  std::string list;
  for (std::size_t first = 0, end = 0; first < hosts.size(); first = end) {
    const std::size_t cut = hosts[first].find_last_not_of(decimal_digits) + 1;
    const std::string stem = hosts[first].substr(0, cut);
    const std::string digits = hosts[first].substr(cut);
    const auto number = host_number(digits);
    const auto continues = [&](std::size_t i) {
      return hosts[i] == fmt::format("{}{:0{}}", stem, *number + (i - first), digits.size());
    };
    end = first + 1;
    while (number && end < hosts.size() && continues(end)) ++end;
    if (!list.empty()) list += ',';
    if (end == first + 1) {
      list += hosts[first];
    } else {
      const std::string range = digits + "-" + hosts[end - 1].substr(cut);
      list += stem.empty() ? range : fmt::format("{}[{}]", stem, range);
    }
  }
  return list;
}

}  // namespace ringsim
