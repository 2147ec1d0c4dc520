#pragma once

// The keys of the runner's files, each listed once for both reading and writing. Only sim/records includes this.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>
#include <set>
#include <type_traits>
#include <vector>

#include "sim/core/files.hpp"
#include "sim/records/job_file.hpp"

namespace ringsim::records {

using Json = nlohmann::ordered_json;

struct Bounds {
  double least = 0;
  double most = 1e18;
  bool may_be_missing = false;
};

/// For a key that earlier releases did not write. The member's default must be what they meant.
inline constexpr Bounds later_key{.may_be_missing = true};

/// Specialise with `static void each(Record&, auto&& field)`, which calls field(key, member[, bounds]).
template <typename Record>
struct Fields;

template <typename Value, template <typename...> typename Template>
inline constexpr bool is_a = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <typename Value>
Json written(Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (std::is_arithmetic_v<Value> || is_a<Value, std::basic_string> || is_a<Value, std::map>) {
    return value;
  } else if constexpr (is_a<Value, std::optional>) {
    return value ? written(*value) : Json();
  } else if constexpr (is_a<Value, std::vector>) {
    Json list = Json::array();
    for (auto& item : value) list.push_back(written(item));
    return list;
  } else {
    Json object;
    Fields<Value>::each(value, [&](const char* key, auto& member, Bounds = {}) { object[key] = written(member); });
    return object;
  }
}

template <typename Value>
void read_into(Value& value, const Json& json, const std::string& key, Bounds bounds = {}) {
  const auto require = [&](bool holds, const char* kind) {
    if (!holds) throw KeyError(key, fmt::format("must be {}", kind));
  };
  if constexpr (std::is_same_v<Value, bool>) {
    require(json.is_boolean(), "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_arithmetic_v<Value>) {
    constexpr bool whole = std::is_integral_v<Value>;
    if (!(whole ? json.is_number_integer() : json.is_number()) || json.get<double>() < bounds.least ||
        json.get<double>() > bounds.most) {
      throw KeyError(key,
                     fmt::format("must be a {}number from {} to {}", whole ? "whole " : "", bounds.least, bounds.most));
    }
    value = json.get<Value>();
  } else if constexpr (is_a<Value, std::basic_string>) {
    require(json.is_string(), "text in quotes");
    value = json.get<std::string>();
  } else if constexpr (std::is_enum_v<Value>) {
    require(json.is_string(), "a name in quotes");
    try {
      value = parse_enum<Value>(json.get<std::string>());
    } catch (const InputError& error) {
      throw KeyError(key, error.what());
    }
  } else if constexpr (is_a<Value, std::optional>) {
    if (!json.is_null()) read_into(value.emplace(), json, key, bounds);
  } else if constexpr (is_a<Value, std::vector>) {
    require(json.is_array(), "a list");
    value.resize(json.size());
    for (std::size_t i = 0; i < value.size(); ++i) read_into(value[i], json[i], fmt::format("{}[{}]", key, i), bounds);
  } else if constexpr (is_a<Value, std::map>) {
    require(json.is_object(), "an object");
    for (const auto& item : json.items()) read_into(value[item.key()], item.value(), key + "." + item.key(), bounds);
  } else {
    require(json.is_object(), "an object");
    const std::string prefix = key.empty() ? "" : key + ".";
    std::set<std::string> known;
    Fields<Value>::each(value, [&](const char* name, auto& member, Bounds member_bounds = {}) {
      if (!json.contains(name) && member_bounds.may_be_missing) return;
      if (!json.contains(name)) throw KeyError(prefix + name, "is missing");
      read_into(member, json[name], prefix + name, member_bounds);
      known.insert(name);
    });
    for (const auto& item : json.items()) {
      if (!known.contains(item.key())) throw KeyError(prefix + item.key(), "is not a known key");
    }
  }
}

inline constexpr Bounds rank_count{1, 1'000'000};
inline constexpr Bounds later_rank_count{rank_count.least, rank_count.most, true};
inline constexpr Bounds tensor_size{1, 1 << 20};
inline constexpr double most_tokens = std::int64_t{1} << 37;

template <>
struct Fields<AttentionJob> {
  static void each(AttentionJob& job, auto&& field) {
    AttentionScheme& scheme = job.scheme;
    field("ranks", job.ranks, rank_count);
    field("ring", scheme.sequence.ranks, Bounds{1, 16'384});
    field("ulysses", scheme.ulysses, rank_count);
    field("ring_stride", job.ring_stride, rank_count);
    field("ulysses_stride", job.ulysses_stride, rank_count);
    field("inner_ring", scheme.inner_ring, Bounds{0, 16'384});
    field("exchange", scheme.exchange);
    field("tokens", scheme.sequence.layout);
    field("backward", job.backward);
    field("ring_gradients", scheme.gradients);
    field("fp32_gradients", scheme.fp32_gradients);
    field("overlap", scheme.overlap);
    field("gathered_kv_heads", scheme.gathered_kv_heads, Bounds{0, tensor_size.most});
    field("batch", scheme.heads.batch, Bounds{1, 1 << 24});
    field("heads", scheme.heads.heads, tensor_size);
    field("kv_heads", scheme.heads.kv_heads, tensor_size);
    field("dim_qk", scheme.heads.dim_qk, tensor_size);
    field("dim_v", scheme.heads.dim_v, tensor_size);
    field("type", scheme.heads.type);
    field("kernel", job.kernel, later_key);
    field("compute_streams", job.compute_streams, Bounds{1, 2, later_key.may_be_missing});
    field("mask", scheme.sequence.mask);
    field("window", scheme.sequence.window, Bounds{0, most_tokens});
    field("chunked", scheme.sequence.chunked, later_key);
    field("window_stops_ring", scheme.window_stops_ring, later_key);
    field("cached", scheme.sequence.cached, Bounds{0, most_tokens});
    field("splits_documents", scheme.sequence.splits_documents);
    field("decode", scheme.decodes, later_key);
    field("cache_shards", scheme.cache_shards, later_rank_count);
    field("shard_stride", job.shard_stride, later_rank_count);
    field("documents", scheme.sequence.documents, Bounds{1, most_tokens});
  }
};

template <>
struct Fields<MoeJob> {
  static void each(MoeJob& job, auto&& field) {
    field("ranks", job.ranks, rank_count);
    field("tokens", job.tokens, Bounds{1, most_tokens});
    field("hidden", job.hidden, tensor_size);
    field("width", job.width, tensor_size);
    field("top_k", job.top_k, tensor_size);
    field("ffn_experts", job.ffn_experts, tensor_size);
    field("zero_experts", job.zero_experts, Bounds{0, tensor_size.most});
    field("copy_experts", job.copy_experts, Bounds{0, tensor_size.most});
    field("constant_experts", job.constant_experts, Bounds{0, tensor_size.most});
    field("type", job.type);
  }
};

template <>
struct Fields<RunnerJob> {
  static void each(RunnerJob& job, auto&& field) {
    field("attention", job.attention);
    field("moe", job.moe);
  }
};

/// The file's keys but for format_version. It is a `kind` if it has the key `mark`. Throws InputError with the file.
Json read_versioned_json(const std::filesystem::path& path, const char* mark, const char* kind);

/// With the version first.
std::string format_versioned_json(const Json& object);

}  // namespace ringsim::records
