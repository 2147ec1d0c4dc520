#include "sim/report/json/sweep_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sim/core/files.hpp"
#include "sim/plan/sweep/sweep_points.hpp"
#include "sim/report/json/json_values.hpp"
#include "sim/report/run_report.hpp"
#include "sim/report/sweep_report.hpp"

namespace ringsim {
namespace {

std::string json_line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json parse_shallow(const std::string& text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
    if (depth > max_document_depth) throw InputError("nested too deeply to be a sweep's result");
    return true;
  });
}

Json sweep_header(const Sweep& sweep) {
  Json axes = Json::array();
  for (const SweepAxis& axis : sweep.axes) axes.push_back({{"key", axis.key}, {"values", axis.values}});
  return {{"format_version", result_format_version},
          {"sweep", sweep.identity},
          {"shard", fmt::format("{}/{}", sweep.shard.number, sweep.shard.count)},
          {"axes", axes}};
}

template <typename Value>
std::optional<Value> stored_value(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found == json.end() || found->is_null() ? std::nullopt : std::optional(found->get<Value>());
}

SweepRow row_of_json(const Json& json) {
  SweepRow row{json.at("point"), parse_enum<PointStatus>(json.at("status").get<std::string>())};
  if (row.status != PointStatus::fits) row.reason = json.at("reason");
  if (!row.is_predicted()) return row;
  const std::string suffix = row.status == PointStatus::fits ? "" : "_if_it_fit";
  row.step_s = json.at("step_time" + suffix + "_s");
  row.tokens_per_s = json.at("tokens_per_s" + suffix);
  row.mfu = json.at("mfu" + suffix);
  row.gpus = json.at("gpus");
  row.context = json.at("context");
  row.batch = json.at("batch");
  row.peak_memory_bytes = json.at("peak_memory_bytes");
  row.verdict = parse_enum<Verdict>(json.value("verdict", name_of(row.status)));
  if (json.contains("reserved_memory_bytes"))
    row.reserved_memory_bytes = json.at("reserved_memory_bytes").get<double>();
  row.needed_memory_bytes = json.at("needed_memory_bytes");
  for (std::size_t part = 0; part < row.time.seconds.size(); ++part) {
    row.time.seconds[part] = json.at("time").at(name_of(static_cast<TimePart>(part)) + "_s");
  }
  row.bottleneck = json.at("bottleneck");
  row.layout = json.at("layout");
  row.degrees = json.value("degrees", row.degrees);
  row.choices = json.at("choices");
  row.method = parse_enum<Method>(json.at("method").get<std::string>());
  json.at("notes").get_to(row.notes);
  // Release 0.1.0 gave these two in notes only.
  for (const std::string& note : row.notes) {
    if (note.starts_with("Outside what was validated")) row.outside_validation = {note};
    if (note.starts_with("It fits with less than")) row.verdict = Verdict::tight;
  }
  row.outside_validation = json.value("outside_validation", row.outside_validation);
  row.refusals = json.value("refusals", row.refusals);
  row.layout_shorthand = json.value("layout_shorthand", "");
  row.tflops_per_gpu = stored_value<double>(json, "tflops_per_gpu");
  row.step_range_s = stored_value<std::array<double, 2>>(json, "step_time_range_s");
  if (json.contains("budget")) row.budget = sweep_budget_of(json.at("budget"));
  return row;
}

Sweep sweep_of_json(const Json& json) {
  if (json.at("format_version") != result_format_version) {
    throw InputError(fmt::format("this release reads format_version {}", result_format_version));
  }
  Sweep sweep{json.at("sweep"), {}, parse_shard(json.at("shard"))};
  std::int64_t points = 1;
  for (const Json& axis : json.at("axes")) {
    sweep.axes.push_back({axis.at("key"), axis.at("values").get<std::vector<std::string>>()});
    points *= std::ssize(sweep.axes.back().values);
    if (points < 1 || points > max_sweep_points) throw InputError("its axes give no points, or too many");
  }
  for (const Json& row : json.at("rows")) sweep.rows.push_back(row_of_json(row));
  if (!std::ranges::equal(sweep.rows, points_of(sweep.shard, points), {}, &SweepRow::point)) {
    throw InputError("its rows are not those of its shard; run that shard again");
  }
  return sweep;
}

Sweep read_shard(const std::filesystem::path& file) {
  const std::string text = read_text_file(file);
  try {
    return sweep_of_json(parse_shallow(text));
  } catch (const Json::exception& error) {
    const std::string_view problem = error.what();
    throw InputError(fmt::format("{}: not the whole JSON that `ringsim sweep -o FILE` writes:{:.200}", file.string(),
                                 problem.substr(problem.find(']') + 1)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

void check_all_present(const std::map<int, std::filesystem::path>& shard_files, int count) {
  std::string missing;
  for (int number = 1; number <= count; ++number) {
    if (!shard_files.contains(number)) missing += fmt::format("{}{}", missing.empty() ? "" : ",", number);
  }
  if (!missing.empty()) throw InputError(fmt::format("of {} shards, these are missing: {:.500}", count, missing));
}

}  // namespace

SweepBudget sweep_budget_of(const Json& json) {
  using Range = std::array<double, 2>;
  const auto figure = [&](const char* key) { return stored_value<double>(json, key); };
  SweepBudget budget{.json = json_line(json),
                     .tokens = figure("tokens"),
                     .goodput = figure("goodput"),
                     .days_range = stored_value<Range>(json, "days_range"),
                     .cost_range = stored_value<Range>(json, "cost_range")};
  if (const auto days = figure("days")) {
    budget.totals = {.steps = json.at("steps").get<double>(),
                     .seconds = *days * seconds_a_day,
                     .gpu_hours = json.at("gpu_hours").get<double>(),
                     .gpu_power_w = figure("gpu_power_w"),
                     .energy_kwh = figure("energy_kwh"),
                     .cost = figure("cost")};
  }
  return budget;
}

std::string sweep_header_line(const Sweep& sweep) { return json_line(sweep_header(sweep)); }

std::string sweep_row_line(const std::vector<SweepAxis>& axes, const SweepRow& row) {
  const bool fits = row.status == PointStatus::fits;
  Json json{{"point", row.point}, {"values", Json::object()}, {"status", name_of(row.status)}, {"fits", fits}};
  const std::vector<std::string> values = values_at(axes, row.point);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) json["values"][axes[axis].key] = values[axis];
  json["verdict"] = value_if(row.is_predicted(), name_of(row.verdict));
  json["reason"] = value_if(!fits, row.reason);
  json["step_time_s"] = value_if(fits, row.step_s);
  json["step_time_range_s"] = or_null(row.step_range_s);
  json["tokens_per_s"] = value_if(fits, row.tokens_per_s);
  json["tokens_per_s_per_gpu"] = value_if(fits, row.tokens_per_s / std::max(row.gpus, 1));
  json["tflops_per_gpu"] = or_null(row.tflops_per_gpu);
  json["mfu"] = value_if(fits, row.mfu);
  if (!row.is_predicted()) return json_line(json);
  if (!fits) {
    json["step_time_if_it_fit_s"] = row.step_s;
    json["tokens_per_s_if_it_fit"] = row.tokens_per_s;
    json["mfu_if_it_fit"] = row.mfu;
  }
  json["gpus"] = row.gpus;
  json["context"] = row.context;
  json["batch"] = row.batch;
  json["peak_memory_bytes"] = row.peak_memory_bytes;
  if (row.reserved_memory_bytes) json["reserved_memory_bytes"] = *row.reserved_memory_bytes;
  json["needed_memory_bytes"] = row.needed_memory_bytes;
  json["time"] = time_parts_json(row.time);
  json["bottleneck"] = row.bottleneck;
  json["layout"] = row.layout;
  if (!row.layout_shorthand.empty()) json["layout_shorthand"] = row.layout_shorthand;
  if (!row.degrees.empty()) json["degrees"] = row.degrees;
  json["choices"] = row.choices;
  json["method"] = name_of(row.method);
  json["outside_validation"] = row.outside_validation;
  if (row.budget) json["budget"] = Json::parse(row.budget->json);
  json["refusals"] = row.refusals;
  json["notes"] = row.notes;
  return json_line(json);
}

std::optional<SweepRow> parse_sweep_row(const std::string& line) {
  try {
    return row_of_json(parse_shallow(line));
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string sweep_json_text(const Sweep& sweep) {
  Json header = sweep_header(sweep);
  header["answer"] = sweep_answer(sweep);
  std::string text = "{\n";
  for (const auto& [key, value] : header.items()) text += fmt::format("  \"{}\": {},\n", key, json_line(value));
  text += "  \"rows\": [";
  for (const SweepRow& row : sweep.rows) {
    text += (&row == sweep.rows.data() ? "\n    " : ",\n    ") + sweep_row_line(sweep.axes, row);
  }
  text += "\n  ]\n}\n";
  return text;
}

Sweep merge_shards(const std::vector<std::filesystem::path>& files) {
  Sweep merged;
  std::map<int, std::filesystem::path> shard_files;
  for (const std::filesystem::path& file : files) {
    Sweep shard = read_shard(file);
    if (shard_files.empty()) merged = {shard.identity, shard.axes, shard.shard};
    const auto refuse = [&](const char* problem, const std::filesystem::path& other) {
      return InputError(fmt::format("{} and {} {}", other.string(), file.string(), problem));
    };
    if (shard.identity != merged.identity || shard.axes != merged.axes) {
      throw refuse("are of different sweeps: the scenario, the values or the build of ringsim differ", files.front());
    }
    if (shard.shard.count != merged.shard.count) throw refuse("split the sweep in different ways", files.front());
    const auto [known, is_new] = shard_files.emplace(shard.shard.number, file);
    if (!is_new) throw refuse("hold the same shard", known->second);
    std::ranges::move(shard.rows, std::back_inserter(merged.rows));
  }
  check_all_present(shard_files, merged.shard.count);
  merged.shard = {};
  std::ranges::sort(merged.rows, {}, &SweepRow::point);
  return merged;
}

}  // namespace ringsim
