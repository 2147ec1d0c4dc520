#include "sim/import/traces/traced_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/core/printable.hpp"

namespace ringsim {
namespace {

/// Empty if the text names none. PyTorch writes "_allgather_base" and "all_to_allv", and NCCL "AllGather".
std::string collective_named_in(std::string_view text) {
  std::string letters = lower_case(text);
  std::erase(letters, '_');
  for (const char* name : {"reduce_scatter", "all_reduce", "all_gather", "all_to_all", "sendrecv", "broadcast"}) {
    std::string word = name;
    std::erase(word, '_');
    if (letters.find(word) != std::string::npos) return name;
  }
  return letters.find("crossdevicereduce") == std::string::npos ? "" : "all_reduce";
}

/// 0 if not known.
int bytes_of_scalar_type(std::string_view type) {
  if (type == "Double" || type == "Long" || type == "ComplexFloat") return 8;
  if (type == "Float" || type == "Int") return 4;
  if (type == "BFloat16" || type == "Half" || type == "Short") return 2;
  return type == "Byte" || type == "Char" || type == "Bool" || type.starts_with("Float8") ? 1 : 0;
}

}  // namespace

std::string shown_trace_text(std::string_view text) {
  constexpr std::size_t longest = 200;
  return printable(one_line(text.substr(0, longest))) + (text.size() > longest ? "..." : "");
}

TracedCollective collective_of(const EventFields& kernel) {
  TracedCollective collective;
  // A batch of operations is recorded as "coalesced", without their sizes.
  const bool is_recorded = !kernel.collective.empty() && kernel.collective != "coalesced";
  const std::string_view named = is_recorded ? kernel.collective : kernel.name;
  collective.name = collective_named_in(named);
  if (collective.name.empty()) collective.name = shown_trace_text(named);

  const bool is_described = !kernel.group_description.empty() && kernel.group_description != "undefined";
  collective.group = shown_trace_text(is_described ? kernel.group_description : kernel.group_name);
  if (!kernel.group_name.empty() || !kernel.group_ranks.empty())
    collective.members = fmt::format("{} {}", kernel.group_name, kernel.group_ranks);
  collective.ranks = std::clamp<std::int64_t>(whole_number_of(kernel.group_size).value_or(0), 0, 1 << 30);
  const std::int64_t elements = std::max({whole_number_of(kernel.elements_in).value_or(0),
                                          whole_number_of(kernel.elements_out).value_or(0), std::int64_t{0}});
  if (is_recorded) collective.bytes = 1.0 * elements * bytes_of_scalar_type(kernel.element_type);
  return collective;
}

}  // namespace ringsim
