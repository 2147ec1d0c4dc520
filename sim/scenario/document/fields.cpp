#include "sim/scenario/document/fields.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/units.hpp"

namespace ringsim {
namespace {

std::optional<double> if_bounded(double max) { return max < as::unbounded ? std::optional(max) : std::nullopt; }

using Speller = std::string (*)(double);

std::string spell_number(double value) { return fmt::format("{}", value); }

double within(const Node& node, double value, double min, double max, Speller spell) {
  if (value >= min && value <= max) return value;
  throw node.error(fmt::format(
      "'{:.60}' is out of range; it must be {}", node.text,
      max < as::unbounded ? fmt::format("from {} to {}", spell(min), spell(max)) : "at least " + spell(min)));
}

Format<double> quantity_format(double (*parser)(std::string_view), Speller spell, double min, double max) {
  return {[=](const Node& node) { return within(node, node.parse(parser), min, max, spell); },
          [=](const double& value) { return Node::string(spell(value)); },
          pattern_schema("^[+]?[0-9._]+([eE][-+]?[0-9]+)? *[A-Za-zµ][A-Za-z/ ]*$")};
}

template <typename Whole>
Format<Whole> whole_format(Whole min, Whole max) {
  return {[=](const Node& node) {
            // YAML reads [131,072] as two numbers, and its older version reads 010 as eight.
            if (node.scalar().starts_with('0') && node.text.find_first_of("0123456789", 1) == 1) {
              throw node.error(fmt::format("write '{:.60}' with no leading zero or thousands separator", node.text));
            }
            return static_cast<Whole>(within(node, node.parse(parse_count), min, max, spell_number));
          },
          [](const Whole& value) { return Node::number(value); }, range_schema("integer", min, if_bounded(max))};
}

}  // namespace

void check_keys(const Node& mapping, const std::vector<std::string>& known) {
  for (const Node& entry : mapping.entries()) {
    if (std::ranges::find(known, entry.name) == known.end()) {
      throw entry.error("unknown key; " + suggestion(entry.name, known));
    }
  }
}

std::size_t index_of_name(const Node& node, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, lower_case(node.scalar()));
  if (found == names.end())
    throw node.error(fmt::format("'{:.60}' is not one of {}", node.text, fmt::join(names, ", ")));
  return found - names.begin();
}

namespace as {

Format<std::string> text() {
  return {[](const Node& node) { return node.scalar(); }, Node::string, type_schema("string")};
}

Format<bool> flag() {
  return {[](const Node& node) {
            const std::string word = lower_case(node.scalar());
            if (word == "true" || word == "yes" || word == "on") return true;
            if (word == "false" || word == "no" || word == "off") return false;
            throw node.error(fmt::format("'{:.60}' is not true or false", node.text));
          },
          Node::flag, type_schema("boolean")};
}

Format<int> integer(int min, int max) { return whole_format(min, max); }
Format<std::int64_t> count(std::int64_t min, std::int64_t max) { return whole_format(min, max); }

Format<int> one_of(const std::vector<int>& choices) {
  Node offered = Node::list();
  for (const int value : choices) offered.children.push_back(Node::number(value));
  const std::string all = fmt::format("{}", fmt::join(choices, ", "));
  return {[=](const Node& node) {
            const auto found = std::ranges::find(choices, node.parse(parse_count));
            if (found == choices.end()) throw node.error(fmt::format("'{:.60}' is not one of {}", node.text, all));
            return *found;
          },
          [](const int& value) { return Node::number(value); }, Node::mapping({{"enum", offered}})};
}

Format<double> number(double min, double max) {
  const auto parse_signed = [](std::string_view word) {
    return word.starts_with('-') ? -parse_number(word.substr(1)) : parse_number(word);
  };
  return {[=](const Node& node) { return within(node, node.parse(parse_signed), min, max, spell_number); },
          Node::number, range_schema("number", min, if_bounded(max))};
}

Format<double> bytes(double min, double max) { return quantity_format(parse_bytes, exact_bytes, min, max); }
Format<double> bandwidth(double min, double max) { return quantity_format(parse_bandwidth, exact_bandwidth, min, max); }
Format<double> seconds(double min, double max) { return quantity_format(parse_seconds, exact_seconds, min, max); }
Format<double> flop_rate(double min, double max) { return quantity_format(parse_flop_rate, exact_flop_rate, min, max); }

}  // namespace as
}  // namespace ringsim
