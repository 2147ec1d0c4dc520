#include "sim/records/kernel_requests.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <limits>
#include <string>
#include <type_traits>

#include "sim/records/job_fields.hpp"

namespace ringsim {
namespace {

/// Hands each field of a request to field(key, value), or field(key, value, least) for a count that may be below 1.
template <typename Request, typename Field>
void request_fields(Request& request, Field&& field) {
  if constexpr (std::is_same_v<Request, AttentionRequest>) {
    AttentionShape& shape = request.shape;
    field("pass", request.pass);
    field("batch", shape.batch);
    field("q_len", shape.q_len);
    field("kv_len", shape.kv_len);
    field("heads", shape.heads);
    field("kv_heads", shape.kv_heads);
    field("dim_qk", shape.dim_qk);
    field("dim_v", shape.dim_v);
    field("mask", shape.mask);
    field("window", shape.window, 0);
    field("type", shape.type);
  } else if constexpr (std::is_same_v<Request, MergeShape>) {
    field("batch", request.batch);
    field("tokens", request.tokens);
    field("heads", request.heads);
    field("dim", request.dim);
  } else if constexpr (std::is_same_v<Request, GemmShape>) {
    field("m", request.m);
    field("n", request.n);
    field("k", request.k);
    field("batch", request.batch);
    field("type", request.type);
  } else if constexpr (std::is_same_v<Request, DecodeShape>) {
    field("batch", request.batch);
    field("kv_len", request.kv_len);
    field("heads", request.heads);
    field("kv_heads", request.kv_heads);
    field("dim_qk", request.dim_qk);
    field("dim_v", request.dim_v);
    field("values_in_keys", request.values_in_keys);
    field("cache_type", request.cache_type);
  } else if constexpr (std::is_same_v<Request, ExpertsShape>) {
    field("rows", request.rows);
    field("experts", request.experts);
    field("hidden", request.hidden);
    field("width", request.width);
    field("gated", request.gated);
    field("type", request.type);
  } else {
    field("version", request.version);
    field("batch", request.batch);
    field("length", request.length);
    field("inner", request.inner);
    field("state", request.state);
    field("groups", request.groups);
    field("chunk", request.chunk);
  }
}

template <typename Requests, typename List>
void request_lists(Requests& requests, const List& list) {
  list("attention", requests.attention);
  list("merges", requests.merges);
  list("gemms", requests.gemms);
  list("decodes", requests.decodes);
  list("experts", requests.experts);
  list("scans", requests.scans);
}

template <typename Value>
void write_request_field(nlohmann::json& json, Value value) {
  if constexpr (std::is_same_v<Value, Pass>) {
    json = value == Pass::forward ? "forward" : "backward";
  } else if constexpr (std::is_enum_v<Value>) {
    json = name_of(value);
  } else {
    json = value;
  }
}

template <typename Value>
void read_request_field(const nlohmann::json& json, Value& value, int least) {
  if constexpr (std::is_same_v<Value, Pass>) {
    if (json != "forward" && json != "backward") throw InputError("must be forward or backward");
    value = json == "forward" ? Pass::forward : Pass::backward;
  } else if constexpr (std::is_enum_v<Value>) {
    if (!json.is_string()) throw InputError("must be a name in quotes");
    value = parse_enum<Value>(json.get<std::string>());
  } else if constexpr (std::is_same_v<Value, bool>) {
    if (!json.is_boolean()) throw InputError("must be true or false");
    value = json.get<bool>();
  } else {
    constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
    if (!json.is_number_integer() || json.get<double>() < least || json.get<double>() > most) {
      throw InputError(fmt::format("must be a whole number from {} to {}", least, most));
    }
    value = json.get<Value>();
  }
}

template <typename Request>
Request read_request(const nlohmann::json& json, const std::string& path) {
  Request request;
  request_fields(request, [&](const char* key, auto& value, int least = 1) {
    try {
      if (!json.contains(key)) throw InputError("is missing");
      read_request_field(json[key], value, least);
    } catch (const InputError& error) {
      throw KeyError(path + "." + key, error.what());
    }
  });
  if constexpr (std::is_same_v<Request, AttentionRequest> || std::is_same_v<Request, DecodeShape>) {
    if (json.value("heads", 1) % json.value("kv_heads", 1) != 0)
      throw KeyError(path + ".kv_heads", "must divide heads");
  }
  return request;
}

}  // namespace

void to_json(nlohmann::json& json, const KernelRequests& requests) {
  request_lists(requests, [&](const char* name, const auto& list) {
    nlohmann::json& entries = json[name] = nlohmann::json::array();
    for (auto request : list) {
      nlohmann::json& entry = entries.emplace_back();
      request_fields(request, [&](const char* key, auto value, int = 0) { write_request_field(entry[key], value); });
    }
  });
}

void from_json(const nlohmann::json& json, KernelRequests& requests) {
  if (!json.is_object()) throw KeyError("kernels", "must be an object of lists");
  requests = {};
  std::set<std::string> known;
  request_lists(requests, [&]<typename Request>(const char* name, std::set<Request>& list) {
    known.insert(name);
    if (!json.contains(name)) return;
    if (!json[name].is_array()) throw KeyError(fmt::format("kernels.{}", name), "must be a list");
    for (std::size_t i = 0; i < json[name].size(); ++i) {
      list.insert(read_request<Request>(json[name][i], fmt::format("kernels.{}[{}]", name, i)));
    }
  });
  for (const auto& item : json.items()) {
    if (!known.contains(item.key())) {
      throw KeyError("kernels." + item.key(), "is not one of attention, merges, gemms, decodes, experts, scans");
    }
  }
}

std::string format_kernel_requests(const KernelRequests& requests) {
  return nlohmann::json{{"format_version", 1}, {"kernels", requests}}.dump(1) + "\n";
}

KernelRequests read_kernel_requests(const std::filesystem::path& job_file) {
  const records::Json job = records::read_versioned_json(job_file, "kernels", "a job from `ringsim export`");
  try {
    return nlohmann::json(job["kernels"]).get<KernelRequests>();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", job_file.string(), error.what()));
  }
}

}  // namespace ringsim
