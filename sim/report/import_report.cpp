#include "sim/report/import_report.hpp"

#include <fmt/core.h>

#include "sim/report/text/table.hpp"
#include "sim/scenario/sections/cluster_section.hpp"

namespace ringsim {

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

std::string import_json(const Presets& presets, const ImportedCluster& imported, const Cluster& cluster,
                        const std::string& output) {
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
                                  {"cluster", write_cluster(presets, cluster)}}));
}

}  // namespace ringsim
