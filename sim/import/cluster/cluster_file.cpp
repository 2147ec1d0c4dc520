#include "sim/import/cluster/cluster_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/scenario/presets/bases.hpp"
#include "sim/scenario/sections/cluster_section.hpp"
#include "sim/scenario/settings.hpp"

namespace ringsim {
namespace {

std::string inline_scalar(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '/' || c == '_' || c == '-';
  };
  const bool is_special = text.empty() || text.starts_with('-') || lower_case(text) == "null";
  return std::ranges::all_of(text, is_plain) && !is_special ? text : single_quoted(text);
}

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

/// A file's path starts from `folder`, where the file that names it will be.
Node base_reference(const Presets& presets, const std::string& given, const Cluster& base,
                    const std::filesystem::path& folder) {
  if (given.starts_with('{') || !names_file(presets, PresetKind::cluster, Node::string(given)))
    return write_cluster(presets, base);
  const std::filesystem::path path = std::filesystem::proximate(given, folder);
  return Node::string(path.has_parent_path() ? path.string() : "./" + path.string());
}

}  // namespace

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

ClusterFile import_cluster_file(const Presets& presets, const ClusterImportRequest& request) {
  const auto cluster_named = [&](const std::string& given) {
    return cluster_from_settings(presets, {named_setting("cluster", given, fmt::format("--cluster {:.200}", given))});
  };
  const bool has_racks = request.base && cluster_named(*request.base).fabric.nodes_per_nvlink_domain > 1;
  const ClusterDumps dumps = read_cluster_dumps(request.files, {request.hosts, request.topology, has_racks});
  const std::string given = request.base ? *request.base : nearest_cluster_preset(presets, dumps);
  const Cluster base = cluster_named(given);
  ClusterFile file{import_cluster(presets, dumps, base, request.base.has_value())};

  // The file is read back before it is written, so that none is left that does not load.
  file.imported.base = base_reference(presets, given, base, ".");
  file.cluster = read_cluster(presets, parse_document(imported_cluster_yaml(file.imported), "the imported cluster"));
  file.imported.base = base_reference(presets, given, base, request.folder);
  file.yaml = imported_cluster_yaml(file.imported);
  if (std::ssize(file.yaml) > max_document_bytes) {
    throw InputError("the imported cluster is over the 1 MB limit of a cluster file; pick a part of it with --hosts");
  }
  return file;
}

}  // namespace ringsim
