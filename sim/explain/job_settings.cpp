#include "sim/explain/job_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sim/scenario/sections/layout_section.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "sim/scenario/sections/workload_section.hpp"

namespace ringsim {
namespace {

std::string flow_text(const Node& node) {
  if (node.is_null()) return "null";
  if (node.is_scalar()) return node.text;
  std::string text;
  for (const Node& child : node.children)
    text += (text.empty() ? "" : ", ") + (node.is_mapping() ? child.name + ": " : "") + flow_text(child);
  return node.is_list() ? "[" + text + "]" : "{" + text + "}";
}

template <typename Part>
void add_changed_keys(std::vector<std::string>& texts, const char* section, const char* equals,
                      const Fields<Part>& fields, const Part& from, const Part& to) {
  for (const Field<Part>& field : fields) {
    if (!field.write) continue;
    if (const Node value = field.write(to); value != field.write(from))
      texts.push_back(section + field.key + equals + flow_text(value));
  }
}

}  // namespace

std::vector<std::string> settings_between(const Job& from, const Job& to) {
  std::vector<std::string> settings;
  if (from.layout != to.layout) {
    std::vector<std::string> keys;
    Layout plain;
    if (to.layout.ring == 1) plain.exchange = to.layout.exchange;
    add_changed_keys(keys, "", ": ", layout_fields(), plain, to.layout);
    settings.push_back(fmt::format("layout={{{}}}", fmt::join(keys, ", ")));
  }
  add_changed_keys(settings, "workload.", "=", workload_fields(), from.workload, to.workload);
  add_changed_keys(settings, "software.", "=", software_fields(), from.software, to.software);
  return settings;
}

std::vector<std::string> with_open_keys(std::vector<std::string> settings, const Scenario& scenario,
                                        const Job& predicted) {
  if (settings.empty()) return settings;
  const auto sets = [&](const std::string& key_and_equals) {
    return std::ranges::any_of(settings, [&](const std::string& one) { return one.starts_with(key_and_equals); });
  };
  Job given = scenario.job;
  given.workload.mask = predicted.workload.mask;
  given.workload.batch_tokens = predicted.workload.batch_tokens;
  if (scenario.pinned.layout) {
    // The default batch follows the layout and the micro-batch.
    const bool moves_batch =
        !given.workload.batch && (sets("layout=") || sets("workload.micro_batch=") || sets("workload.context="));
    given = predicted;
    if (moves_batch) given.workload.batch.reset();
  }
  for (std::string& open : settings_between(given, predicted)) {
    if (!sets(open.substr(0, open.find('=') + 1))) settings.push_back(std::move(open));
  }
  if (scenario.job.workload.batch_tokens && sets("workload.batch="))
    settings.emplace_back("workload.batch_tokens=null");
  return settings;
}

}  // namespace ringsim
