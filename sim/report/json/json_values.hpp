#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

namespace ringsim {

using Json = nlohmann::ordered_json;

inline constexpr int result_format_version = 1;

inline Json value_if(bool condition, Json value) { return condition ? std::move(value) : Json(); }

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// A whole document, with its last newline. Bytes of a name that are not UTF-8 are replaced.
inline std::string json_document(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ringsim
