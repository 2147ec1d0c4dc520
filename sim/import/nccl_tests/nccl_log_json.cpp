// The keys are those that src/util.cu of nccl-tests writes. The file holds the whole environment, secrets included, so
// no message quotes from it.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "sim/import/nccl_tests/nccl_log.hpp"

namespace ringsim {
namespace {

constexpr int max_nccl_json_depth = 16;

void read_json_config(const nlohmann::json& config, NcclTable& table) {
  table.gpus_per_thread = std::clamp(config.value("ngpus", 1.0), 1.0, 1024.0);
  table.gpus_per_process = table.gpus_per_thread * std::clamp(config.value("nthreads", 1.0), 1.0, 1024.0);
  for (const nlohmann::json& device : config.value("devices", nlohmann::json::array())) {
    if (device.at("rank") != table.hosts.size()) return table.hosts.clear();
    table.hosts.push_back(device.at("hostname").get<std::string>());
    table.device = device.value("device_info", "").substr(0, 80);
  }
}

void read_json_result(const nlohmann::json& result, NcclTable& table) {
  const double size_bytes = result.at("size").get<double>();
  if (size_bytes == 0) return;
  const nlohmann::json& half = result.at(result.at("out_of_place").is_null() ? "in_place" : "out_of_place");
  if (half.contains("cpu_time")) {
    table.damage = "it has the host's times and not the GPU's; run it without -C";
    return;
  }
  const NcclRow row{size_bytes, half.at("time").get<double>() * 1e-6, half.at("alg_bw").get<double>() * 1e9,
                    half.at("bus_bw").get<double>() * 1e9};
  if (size_bytes < 1 || size_bytes > 1e16 || row.seconds < 1e-9 || row.seconds > 1e10) {
    ++table.broken_rows;
    return;
  }
  if (const auto wrong = half.find("nwrong"); wrong != half.end() && wrong->is_number() && *wrong != 0) {
    table.damage = "the test found wrong values in its results";
  }
  table.reduction = result.value("redop", "");
  table.rows.push_back(row);
}

}  // namespace

NcclTable parse_nccl_json(std::string_view text, const std::string& file) {
  const auto limit_depth = [&](int depth, nlohmann::json::parse_event_t /*event*/, nlohmann::json& /*value*/) {
    if (depth > max_nccl_json_depth) {
      throw InputError(fmt::format("{}: nested over {} levels deep", file, max_nccl_json_depth));
    }
    return true;
  };
  NcclTable table;
  try {
    const nlohmann::json log = nlohmann::json::parse(text, limit_depth);
    if (log.contains("args")) table.test = nccl_test_named_in(log.at("args").at(0).get<std::string>());
    read_json_config(log.at("config"), table);
    for (const nlohmann::json& result : log.at("results")) read_json_result(result, table);
  } catch (const nlohmann::json::parse_error& error) {
    throw InputError(fmt::format("{}: the JSON breaks off at byte {}, as when a run aborts", file, error.byte));
  } catch (const nlohmann::json::exception&) {
    throw InputError(file +
                     ": is JSON, but not what nccl-tests writes with -J: a 'config', and 'results' that each "
                     "have a 'size' and an 'out_of_place' with 'time', 'alg_bw' and 'bus_bw'");
  }
  if (table.damage.empty() && table.rows.empty()) table.damage = "it has no whole row above size 0";
  return table;
}

}  // namespace ringsim
