#include "sim/report/import_report.hpp"

#include <fmt/core.h>

#include "sim/report/text/table.hpp"
#include "sim/scenario/sections/cluster_section.hpp"

namespace ringsim {
namespace {

std::string inline_scalar(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '/' || c == '_' || c == '-';
  };
  const bool is_special = text.empty() || text.starts_with('-') || lower_case(text) == "null";
  if (std::ranges::all_of(text, is_plain) && !is_special) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted.append(letter == '\'' ? 2 : 1, letter);
  return quoted + "'";
}

/// On one line, where yaml_of would give each key its own.
std::string inline_yaml(const Node& node) {
  if (node.is_scalar()) return inline_scalar(node.text);
  if (node.is_null()) return "null";
  std::string items;
  for (const Node& child : node.children) {
    items.append(items.empty() ? "" : ", ")
        .append(node.is_mapping() ? child.name + ": " : "")
        .append(inline_yaml(child));
  }
  return node.is_list() ? "[" + items + "]" : "{" + items + "}";
}

bool is_long_list(const Node& value) {
  constexpr std::size_t most_on_one_line = 8;
  const bool is_flat = std::ranges::all_of(value.children, &Node::is_scalar);
  return value.is_list() && (!is_flat || value.children.size() > most_on_one_line);
}

}  // namespace

std::string imported_cluster_yaml(const ImportedCluster& imported) {
  std::string yaml =
      "# Written by 'ringsim topology import'. The files did not give the values marked ASSUMED: check them.\n"
      "# Keys that are not here come from the base.\n";
  for (std::string note : imported.notes) {
    std::ranges::replace_if(note, [](unsigned char c) { return c < ' '; }, ' ');
    yaml += "# " + note + "\n";
  }
  yaml += "format_version: 1\nbase: " + inline_yaml(imported.base) + "\n";
  for (const auto& [key, value, source, is_assumed] : imported.values) {
    const std::string entry = key + ":" + (is_long_list(value) ? "" : " " + inline_yaml(value));
    yaml += fmt::format("{:<28}  # {}{}\n", entry, is_assumed ? "ASSUMED: " : "", source);
    if (!is_long_list(value)) continue;
    for (const Node& item : value.children) yaml += "  - " + inline_yaml(item) + "\n";
  }
  return yaml;
}

std::string import_text(const ImportedCluster& imported, const std::string& output) {
  std::vector<TableRow> read;
  std::vector<TableRow> assumed;
  for (const auto& [key, value, source, is_assumed] : imported.values) {
    std::string shown = is_long_list(value) ? fmt::format("{} listed", value.children.size()) : inline_yaml(value);
    if (value.is_mapping()) shown = fmt::format("{} keys", value.children.size());
    (is_assumed ? assumed : read).push_back({key, shown, source});
  }
  std::string text = "Read from the files\n" + format_table(read, "", 2);
  text += "Assumed, so check them\n" + format_table(assumed, "", 2);
  for (const std::string& note : imported.notes) text += note + "\n";
  return text + fmt::format("\nWrote {0}. Use it with --cluster {0}\n", output);
}

std::string import_json(const ImportedCluster& imported, const Cluster& cluster, const std::string& output) {
  Node values = Node::list();
  for (const auto& [key, value, source, is_assumed] : imported.values) {
    values.children.push_back(Node::mapping({{"key", Node::string(key)},
                                             {"value", value},
                                             {"source", Node::string(source)},
                                             {"assumed", Node::flag(is_assumed)}}));
  }
  Node notes = Node::list();
  for (const std::string& note : imported.notes) notes.children.push_back(Node::string(note));
  return json_text(Node::mapping({{"format_version", Node::number(1)},
                                  {"output", Node::string(output)},
                                  {"base", imported.base},
                                  {"values", values},
                                  {"notes", notes},
                                  {"cluster", write_cluster(cluster)}}));
}

}  // namespace ringsim
