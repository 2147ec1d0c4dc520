#include "sim/report/text/preset_list.hpp"

#include <array>

#include "sim/report/text/table.hpp"

namespace ringsim {
namespace {

struct PresetGroup {
  PresetKind kind;
  const char* title;
};

constexpr std::array<PresetGroup, 4> preset_groups{{{PresetKind::model, "Models"},
                                                    {PresetKind::cluster, "Clusters"},
                                                    {PresetKind::gpu, "GPUs"},
                                                    {PresetKind::software, "Software"}}};

std::string preset_description(const Presets& presets, const Preset& preset) {
  const Node& document = presets.document(preset.file);
  const Node* description = document.find("description");
  return description == nullptr ? "" : description->scalar();
}

}  // namespace

std::string preset_list_text(const Presets& presets) {
  std::string text;
  for (const auto& [kind, title] : preset_groups) {
    std::vector<TableRow> rows;
    for (const Preset& preset : presets.all(kind)) rows.push_back({preset.name, preset_description(presets, preset)});
    text.append(text.empty() ? "" : "\n").append(title).append("\n").append(format_table(rows, "", 2));
  }
  return text + "\nTheir files are in " + presets.data_dir().string() + "\n";
}

std::string preset_list_json(const Presets& presets) {
  Node result = Node::mapping({{"format_version", Node::number(1)}});
  for (const auto& [kind, title] : preset_groups) {
    Node& group = result.set(lower_case(title), Node::list());
    for (const Preset& preset : presets.all(kind)) {
      group.children.push_back(Node::mapping(
          {{"name", Node::string(preset.name)}, {"description", Node::string(preset_description(presets, preset))}}));
    }
  }
  return json_text(result);
}

}  // namespace ringsim
