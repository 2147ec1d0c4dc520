#include "validation/compare/published_cases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/units.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/presets/bases.hpp"
#include "validation/compare/shipped_files.hpp"

namespace ringsim {
namespace {

Setting case_setting(const std::string& key, const Node& value) { return {key, json_text(value), value.origin()}; }

std::vector<Setting> with_settings(std::vector<Setting> settings, const Node* mapping) {
  if (mapping == nullptr) return settings;
  for (const Node& entry : mapping->entries()) settings.push_back(case_setting(entry.name, entry));
  return settings;
}

std::vector<std::string> texts_of(const Node* list) {
  return list == nullptr ? std::vector<std::string>{} : as::list(as::text()).read(*list);
}

double measured_value(Reading measure, const Node& cell) {
  double value = 0;
  if (measure == Reading::time) {
    value = cell.parse(parse_seconds);
  } else if (measure == Reading::speedup) {
    value = cell.parse(parse_number);
  } else if (measure == Reading::longest_context) {
    value = cell.parse(parse_count);
  } else {
    value = cell.parse(parse_bytes);
  }
  if (value == 0) throw cell.error("a measurement must be above 0; write ~ where there is none");
  return value;
}

PublishedCase case_of(const Node& table, const Node& row, std::vector<Setting> settings) {
  const std::vector<std::string> columns = texts_of(&table.at("columns"));
  const std::vector<std::string> job_columns = texts_of(table.find("same_job"));
  if (row.items().size() != columns.size()) {
    throw row.error(fmt::format("expected {} values, one for each column", columns.size()));
  }
  PublishedCase found{.table = table.at("title").scalar(), .origin = row.origin()};
  if (!job_columns.empty()) found.job = found.table;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const std::string& column = columns[index];
    const Node& cell = row.children[index];
    if (cell.is_null()) continue;
    if (std::ranges::count(job_columns, column) > 0) found.job += fmt::format(", {}={}", column, cell.scalar());
    if (std::ranges::count(enum_names<Reading>, column) > 0) {
      const auto measure = parse_enum<Reading>(column);
      found.measured[measure] = measured_value(measure, cell);
    } else if (column == "fits") {
      found.ran = as::flag().read(cell);
    } else if (column == "first_step") {
      found.is_first_step = as::flag().read(cell);
    } else {
      settings.push_back(case_setting(column, cell));
    }
  }
  if (found.measured.contains(Reading::speedup)) found.baseline = with_settings({}, &table.at("baseline"));
  if (const Node* variants = table.find("mean_over")) {
    for (const Node& variant : variants->items()) found.runs.push_back(with_settings(settings, &variant));
  }
  if (found.runs.empty()) found.runs.push_back(std::move(settings));
  return found;
}

}  // namespace

std::vector<Setting> refit_for(const PublishedSource& source, const Job& job) {
  std::vector<Setting> refit;
  for (const auto& [preset, settings] : source.refit) {
    if (preset == job.software.preset || preset == job.cluster.gpu.preset)
      refit.insert(refit.end(), settings.begin(), settings.end());
  }
  return refit;
}

PublishedSource read_published_source(const std::filesystem::path& file) {
  const Node root = load_document(file);
  check_format_version(root);
  check_keys(root, {"format_version", "citation", "assumed", "left_out", "publisher", "first_error", "refit",
                    "recorded", "set", "tables"});
  PublishedSource source{file.stem().string(), root.at("citation").scalar(), texts_of(root.find("assumed")),
                         texts_of(root.find("left_out"))};
  const Node* publisher = root.find("publisher");
  source.publisher = publisher == nullptr ? source.name : publisher->scalar();
  if (const Node* first = root.find("first_error")) source.first_error = first->parse(parse_number);
  if (const Node* refit = root.find("refit")) {
    for (const Node& preset : refit->entries()) source.refit[preset.name] = with_settings({}, &preset);
  }
  if (const Node* recorded = root.find("recorded")) {
    for (const Node& entry : recorded->entries()) source.recorded[entry.name] = entry.parse(parse_number);
  }
  const std::vector<Setting> common = with_settings({}, root.find("set"));
  for (const Node& table : root.at("tables").items()) {
    check_keys(table, {"title", "set", "same_job", "baseline", "mean_over", "columns", "rows"});
    const std::vector<Setting> settings = with_settings(common, table.find("set"));
    for (const Node& row : table.at("rows").items()) source.cases.push_back(case_of(table, row, settings));
  }
  return source;
}

std::vector<PublishedSource> published_sources(const Presets& presets, const std::vector<std::string>& names) {
  std::vector<PublishedSource> sources;
  for (const auto& file : shipped_files(presets, "published", ".yaml", names))
    sources.push_back(read_published_source(file));
  return sources;
}

}  // namespace ringsim
