#include "sim/import/jobs/megatron_patterns.hpp"

#include <algorithm>

#include "sim/core/dump_text.hpp"
#include "sim/import/jobs/job_text.hpp"

namespace ringsim {
namespace {

/// The letters of `alphabet`, with each "x*3" and "(xy)*3" written out.
std::string expanded_layer_pattern(const Sourced<std::string>& pattern, std::string_view alphabet, const char* name) {
  constexpr std::size_t max_letters = 20'000;
  const auto refuse = [&] {
    return pattern.origin.error(std::string(name) + " is not a pattern that ringsim can read");
  };
  std::string letters;
  std::vector<std::size_t> opened;
  std::size_t last_item = 0;
  for (std::string_view rest = *pattern; !rest.empty();) {
    const std::string_view sign = rest.substr(0, 1);
    rest = without_spaces(rest.substr(1));
    if (holds_text(alphabet, sign)) {
      last_item = letters.size();
      letters += sign;
    } else if (holds_text("([", sign)) {
      opened.push_back(letters.size());
    } else if (holds_text(")]", sign) && !opened.empty()) {
      last_item = opened.back();
      opened.pop_back();
    } else if (sign == "*") {
      const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
      rest.remove_prefix(digits.size());
      const std::string item = letters.substr(last_item);
      const std::optional<int> times = whole_number(digits);
      if (!times || (item.size() + 1) * *times > max_letters) throw refuse();
      letters.resize(last_item);
      for (int i = 0; i < *times; ++i) letters += item;
    } else if (!holds_text(" ,+'\"\\", sign)) {
      throw refuse();
    }
    if (letters.size() > max_letters) throw refuse();
  }
  if (letters.empty() || !opened.empty()) throw refuse();
  return letters;
}

}  // namespace

std::vector<bool> layer_flags_of(const Sourced<std::string>& list) {
  std::vector<bool> flags;
  for (const char letter : expanded_layer_pattern(list, "01", "a list of layers")) flags.push_back(letter == '1');
  return flags;
}

std::vector<int> chunks_of_layout(const Sourced<std::string>& layout) {
  std::vector<int> chunks(1);
  for (const char letter : expanded_layer_pattern(layout, "EtmL|", "pipeline_model_parallel_layout")) {
    if (letter == '|') chunks.push_back(0);
    chunks.back() += static_cast<int>(letter == 't');
  }
  return chunks;
}

}  // namespace ringsim
