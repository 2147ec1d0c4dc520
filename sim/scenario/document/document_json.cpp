#include <nlohmann/json.hpp>

#include "sim/scenario/document/document.hpp"

namespace ringsim {

nlohmann::ordered_json json_of(const Node& node) {
  using Json = nlohmann::ordered_json;
  if (node.is_null()) return nullptr;
  if (node.is_scalar()) {
    Json literal = node.quoted ? Json() : Json::parse(node.text, nullptr, false);
    if (literal.is_number() || literal.is_boolean()) return literal;
    // A user's text or file name need not be UTF-8, and JSON must be.
    return Json::parse(Json(node.text).dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  Json json = node.is_list() ? Json::array() : Json::object();
  for (const Node& child : node.children) {
    if (node.is_list()) {
      json.push_back(json_of(child));
    } else {
      json[child.name] = json_of(child);
    }
  }
  return json;
}

std::string json_text(const Node& node) { return json_of(node).dump(2) + "\n"; }

}  // namespace ringsim
