#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/scenario/document/document.hpp"

namespace ringsim {

/// A JSON Schema that is built only when it is turned into a Node. Every command makes the tables of fields, and few
/// want their schemas, which take longer to build than a scenario does to read.
class Schema {
 public:
  Schema() = default;
  Schema(Node built);
  static Schema on_demand(std::function<Node()> build);

  bool is_null() const { return build_ == nullptr; }
  operator Node() const { return build_ ? (*build_)() : Node(); }

 private:
  std::shared_ptr<const std::function<Node()>> build_;
};

Schema type_schema(const char* type);
Schema pattern_schema(const char* pattern);
/// A number of that type, or text that starts like one.
Schema range_schema(const char* type, double min, std::optional<double> max);
/// Offers the names, and accepts them in any letter case and with hyphens for underscores.
Schema names_schema(std::vector<std::string> names);
Schema any_of_schema(std::vector<Schema> alternatives);
Schema list_schema(Schema item);
/// Of a mapping with any keys.
Schema values_schema(Schema value);
/// Of a mapping with these keys and no others.
Node mapping_schema(Node properties);

struct KeySchema {
  std::string key;
  std::string help;
  Schema schema;
};
/// The same, with each key's description.
Schema described_schema(std::vector<KeySchema> keys);

}  // namespace ringsim
