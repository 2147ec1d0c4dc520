#include "sim/scenario/document/schema.hpp"

#include <fmt/core.h>

#include <cctype>

namespace ringsim {
namespace {

Node text_matching(const std::string& pattern) {
  return Node::mapping({{"type", Node::string("string")}, {"pattern", Node::string(pattern)}});
}

}  // namespace

Schema::Schema(Node built) {
  if (!built.is_null()) *this = on_demand([built = std::move(built)] { return built; });
}

Schema Schema::on_demand(std::function<Node()> build) {
  Schema schema;
  schema.build_ = std::make_shared<const std::function<Node()>>(std::move(build));
  return schema;
}

Schema type_schema(const char* type) {
  return Schema::on_demand([type] { return Node::mapping({{"type", Node::string(type)}}); });
}

Schema pattern_schema(const char* pattern) {
  return Schema::on_demand([pattern] { return text_matching(pattern); });
}

Schema range_schema(const char* type, double min, std::optional<double> max) {
  return Schema::on_demand([=]() -> Node {
    Node number = type_schema(type);
    number.set("minimum", Node::number(min));
    if (max) number.set("maximum", Node::number(*max));
    return any_of_schema({number, pattern_schema("^[-+]?[0-9.]")});
  });
}

Schema names_schema(std::vector<std::string> names) {
  return Schema::on_demand([names = std::move(names)]() -> Node {
    Node offered = Node::list();
    std::string pattern;
    for (const std::string& name : names) {
      offered.children.push_back(Node::string(name));
      if (!pattern.empty()) pattern += '|';
      for (const char letter : name) {
        const char upper = static_cast<char>(std::toupper(letter));
        pattern += letter == '_' ? "[-_]" : fmt::format("[{}{}]", letter, upper);
      }
    }
    return any_of_schema({Node::mapping({{"enum", offered}}), text_matching("^(" + pattern + ")$")});
  });
}

Schema any_of_schema(std::vector<Schema> alternatives) {
  return Schema::on_demand([alternatives = std::move(alternatives)] {
    Node list = Node::list();
    for (const Schema& alternative : alternatives) list.children.push_back(alternative);
    return Node::mapping({{"anyOf", std::move(list)}});
  });
}

Schema list_schema(Schema item) {
  return Schema::on_demand(
      [item = std::move(item)] { return Node::mapping({{"type", Node::string("array")}, {"items", item}}); });
}

Schema values_schema(Schema value) {
  return Schema::on_demand([value = std::move(value)] {
    return Node::mapping({{"type", Node::string("object")}, {"additionalProperties", value}});
  });
}

Node mapping_schema(Node properties) {
  return Node::mapping({{"type", Node::string("object")},
                        {"properties", std::move(properties)},
                        {"additionalProperties", Node::flag(false)}});
}

Schema described_schema(std::vector<KeySchema> keys) {
  return Schema::on_demand([keys = std::move(keys)] {
    Node properties = Node::mapping();
    for (const auto& [key, help, schema] : keys) properties.set(key, schema).set("description", Node::string(help));
    return mapping_schema(std::move(properties));
  });
}

}  // namespace ringsim
