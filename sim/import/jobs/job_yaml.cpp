#include "sim/import/jobs/job_yaml.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/printable.hpp"

namespace ringsim {
namespace {

std::string scalar_yaml(const std::string& text) {
  const auto is_plain = [](char letter) { return is_name_letter(letter) || holds_text(" ./+-()", {&letter, 1}); };
  const bool needs_quotes = text.empty() || !std::ranges::all_of(text, is_plain) || !is_name_letter(text.front()) ||
                            text.back() == ' ' || lower_case(text) == "null";
  return needs_quotes ? single_quoted(one_line(text)) : text;
}

std::string commented_line(const std::string& text, const std::string& comment) {
  return comment.empty() ? text + "\n" : fmt::format("{:<35} # {}\n", text, comment);
}

std::string comment_on(const JobDraft& draft, const std::string& key) {
  if (draft.is_given(key)) return "as given";
  const DraftEntry* entry = draft.find(key);
  if (entry == nullptr) {
    const auto below =
        std::ranges::find_if(draft.entries, [&](const DraftEntry& one) { return one.key.starts_with(key + "."); });
    if (below == draft.entries.end()) return "as given";
    entry = &*below;
  }
  return (entry->is_assumed ? "assumed: " : "") + reason_for(*entry);
}

}  // namespace

std::string flow_yaml(const Node& node) {
  if (node.is_null()) return "null";
  if (node.is_scalar()) return scalar_yaml(node.text);
  std::vector<std::string> items;
  items.reserve(node.children.size());
  for (const Node& child : node.children)
    items.push_back((node.is_list() ? "" : scalar_yaml(child.name) + ": ") + flow_yaml(child));
  return fmt::format("{}{}{}", node.is_list() ? '[' : '{', fmt::join(items, ", "), node.is_list() ? ']' : '}');
}

std::string reason_for(const DraftEntry& entry) {
  const std::string place = entry.origin.text();
  return place + (place.empty() || entry.remark.empty() ? "" : ": ") + entry.remark;
}

std::string job_yaml(const Node& scenario, const JobDraft& draft, const std::vector<JobRecord::File>& files) {
  std::string yaml = "# Written by `ringsim import`. Each comment says where its value came from.\n";
  for (const JobRecord::File& file : files) yaml += fmt::format("# {}: {}\n", file.name, file.kind);
  yaml += "format_version: 1\n";
  for (const Node& section : scenario.entries()) {
    if (section.is_null() || section.name == "format_version") continue;
    const std::string name = scalar_yaml(section.name);
    if (section.name == "assumed" || section.name == "not_modelled") {
      const bool is_assumed = section.name == "assumed";
      yaml += commented_line(name + ":", is_assumed ? "results name these; take out each that you have checked"
                                                    : "these change the cost, and results name them");
      for (const Node& item : section.items()) {
        const auto lacked = std::ranges::find(draft.not_modelled, item.text, &DraftEntry::value);
        const DraftEntry* entry =
            is_assumed ? draft.find(item.text) : (lacked == draft.not_modelled.end() ? nullptr : &*lacked);
        yaml += commented_line("  - " + flow_yaml(item),
                               entry == nullptr || (is_assumed && !entry->value.empty()) ? "" : reason_for(*entry));
      }
    } else if (section.children.size() == 1 && section.children.front().name == "base" &&
               section.children.front().is_scalar()) {
      yaml += commented_line(name + ": " + flow_yaml(section.children.front()), comment_on(draft, section.name));
    } else if (!section.is_mapping() || section.children.empty()) {
      yaml += commented_line(name + ": " + flow_yaml(section), comment_on(draft, section.name));
    } else {
      yaml += name + ":\n";
      std::vector<Node> entries = section.children;
      std::ranges::stable_partition(entries, [](const Node& entry) { return entry.name == "base"; });
      for (const Node& entry : entries) {
        const std::string key = entry.name == "base" && draft.find(section.name) != nullptr
                                    ? section.name
                                    : section.name + "." + entry.name;
        yaml +=
            commented_line(fmt::format("  {}: {}", scalar_yaml(entry.name), flow_yaml(entry)), comment_on(draft, key));
      }
    }
  }
  return yaml;
}

}  // namespace ringsim
