#include "sim/import/cluster/smi_words.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "sim/core/dump_text.hpp"
#include "sim/import/cluster/node_dump.hpp"

namespace ringsim {
namespace {

bool has_digit_at(std::string_view word, std::size_t at) {
  return at < word.size() && std::isdigit(static_cast<unsigned char>(word[at])) != 0;
}

/// The length of the cell that the word starts with, or 0. "NV120-23" is NV12 and the CPUs 0-23.
std::size_t leading_cell_length(std::string_view word) {
  for (const std::string_view cell : {"x", "pix", "pxb", "phb", "node", "sys", "soc"}) {
    if (word.starts_with(cell)) return cell.size();
  }
  if (!word.starts_with("nv") || !has_digit_at(word, 2)) return 0;
  if (!has_digit_at(word, 3) || word.substr(4).starts_with('-')) return 3;
  return has_digit_at(word, 4) && whole_number(word.substr(2, 2)) > max_nvlinks_per_gpu ? 3 : 4;
}

/// The word as cells, and then perhaps the start of the affinities. Empty if it is anything else.
std::vector<std::string> as_cells(std::string_view word, bool follows_cell) {
  std::vector<std::string> cells;
  while (const std::size_t length = leading_cell_length(word)) {
    cells.emplace_back(word.substr(0, length));
    word.remove_prefix(length);
  }
  if (word.empty()) return cells;
  const std::string_view cpus = word.substr(0, word.find_first_not_of("0123456789-"));
  const std::string_view rest = word.substr(cpus.size());
  // A host may be called node1.
  if ((cells.size() < 2 && !follows_cell) || (!rest.empty() && !rest.starts_with("n/a"))) return {};
  for (const std::string_view part : {cpus, rest}) {
    if (!part.empty()) cells.emplace_back(part);
  }
  return cells;
}

/// Where a device's name ends, after its number, because another name or a cell follows. Else the word's length.
std::size_t leading_name_length(std::string_view word) {
  constexpr std::size_t longest_name = 64;
  const std::string_view stem = word.substr(0, std::min(longest_name, word.find_first_of("0123456789")));
  for (std::size_t at = stem.size() + 1; stem.size() > 1 && at < std::min(word.size(), longest_name); ++at) {
    if (!has_digit_at(word, at - 1)) continue;
    const std::string_view rest = word.substr(at);
    const auto is_next = [&](std::string_view name) { return rest.starts_with(name); };
    if (is_next(stem) || std::ranges::any_of(std::array{"gpu", "nic", "mlx", "cpu", "numa"}, is_next)) return at;
    if (leading_cell_length(rest) > 0 && !as_cells(rest, true).empty()) return at;
  }
  return word.size();
}

}  // namespace

std::vector<std::string> smi_words(const std::string& line) {
  constexpr std::size_t longest_row = std::size_t{16} * max_dumped_devices;
  std::vector<std::string> words;
  for (const std::string& joined : dump_words(line)) {
    for (std::string_view word = joined; !word.empty();) {
      const bool follows_cell = !words.empty() && leading_cell_length(words.back()) == words.back().size();
      if (const std::vector<std::string> cells = as_cells(word, follows_cell); !cells.empty()) {
        words.insert(words.end(), cells.begin(), cells.end());
        break;
      }
      const std::size_t length = word.size() > longest_row ? word.size() : leading_name_length(word);
      words.emplace_back(word.substr(0, length));
      word.remove_prefix(length);
    }
  }
  return words;
}

}  // namespace ringsim
