#include "sim/import/jobs/config_files.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "sim/core/dump_text.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {
namespace {

/// Returns the value's text: a list's items', or section_text.
std::string add_config_values(const Node& node, const std::string& name, const std::string& file, SettingSource& into) {
  std::string text = node.is_mapping() && !node.children.empty() ? std::string(section_text) : node.text;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const Node& child = node.children[i];
    const std::string part = node.is_list() ? std::to_string(i) : child.name;
    const std::string item =
        add_config_values(child, name.empty() ? part : fmt::format("{}.{}", name, part), file, into);
    if (node.is_list()) text += (i == 0 ? "" : " ") + item;
  }
  into.set(name, {text, {file, node.line}});
  return text;
}

Node node_of_toml(const toml::node& value, const std::string& file, int depth) {
  Node node{.kind = Node::Kind::scalar, .line = static_cast<int>(value.source().begin.line)};
  if (depth > max_document_depth) throw dump_error(file, node.line, "nested over 16 deep");
  if (const auto* table = value.as_table()) {
    node.kind = Node::Kind::mapping;
    for (const auto& [key, child] : *table) {
      node.children.push_back(node_of_toml(child, file, depth + 1));
      node.children.back().name = key.str().substr(0, 100);
    }
  } else if (const auto* array = value.as_array()) {
    node.kind = Node::Kind::list;
    for (const toml::node& child : *array) node.children.push_back(node_of_toml(child, file, depth + 1));
  } else if (const auto* flag = value.as_boolean()) {
    node.text = flag->get() ? "true" : "false";
  } else if (const auto* text = value.as_string()) {
    node.text = text->get();
  } else if (const auto* whole = value.as_integer()) {
    node.text = std::to_string(whole->get());
  } else if (const auto* real = value.as_floating_point()) {
    node.text = fmt::format("{}", real->get());
  }
  return node;
}

SettingSource config_of(const Node& root, const std::string& file) {
  SettingSource source(Authority::config);
  add_config_values(root, "", file, source);
  return source;
}

}  // namespace

SettingSource read_yaml_config(const JobText& file) {
  Node root;
  try {
    root = document_of(file.joined(), {"file"});
  } catch (const InputError& error) {
    const char* cause = "not valid YAML or JSON, cut short, or beyond the limits of a scenario's file";
    if (holds_text(error.what(), "repeated key")) cause = "a key is set twice";
    if (holds_text(error.what(), "not tabs")) cause = "not valid YAML or JSON; indent with spaces, not tabs";
    throw dump_error(file.name, static_cast<int>(number_after(error.what(), "file:").value_or(0)), cause);
  }
  return config_of(root, file.name);
}

SettingSource read_toml_config(const JobText& file) {
  for (std::size_t i = 0; i < file.lines.size(); ++i) {
    // The parser recurses on each part of a dotted key.
    if (std::ranges::count(file.lines[i], '.') > 1000)
      throw dump_error(file.name, static_cast<int>(i) + 1, "over 1,000 dots in a line");
  }
  try {
    return config_of(node_of_toml(toml::parse(file.joined()), file.name, 0), file.name);
  } catch (const toml::parse_error& error) {
    throw dump_error(file.name, static_cast<int>(error.source().begin.line), "not valid TOML, or a key is set twice");
  }
}

}  // namespace ringsim
