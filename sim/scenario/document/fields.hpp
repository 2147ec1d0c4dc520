#pragma once

// One table of fields reads a struct, writes it back and gives its JSON Schema:
//
//   const Fields<Cluster>& cluster_fields() {
//     static const Fields<Cluster> fields{
//         {"name", "shown in results", &Cluster::name, as::text()},
//         {"gpus_per_node", "GPUs in a node", [](auto& c) -> auto& { return c.fabric.gpus_per_node; },
//          as::integer(1, 1024)},
//         {"faults", "slow parts", &Cluster::faults, as::list(as::record(fault_fields()))},
//     };
//     return fields;
//   }
//
//   read_fields(mapping, cluster_fields(), cluster);
//   Node written = write_fields(cluster, cluster_fields());
//   Node schema = fields_schema(cluster_fields());

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "sim/core/names.hpp"
#include "sim/scenario/document/document.hpp"
#include "sim/scenario/document/schema.hpp"

namespace ringsim {

/// How one kind of value is spelt. read(write(value)) is exactly the value.
template <typename Value>
struct Format {
  std::function<Value(const Node&)> read;
  std::function<Node(const Value&)> write;
  Schema schema;
};

/// A key of a mapping that describes a `Record`. `Context` is what reading and writing need besides, such as presets.
template <typename Record, typename... Context>
struct Field {
  using Reader = std::function<void(const Node&, Record&, const Context&...)>;
  using Writer = std::function<Node(const Record&, const Context&...)>;  // a null node leaves the key out

  /// `member` is a pointer to a member, or a generic lambda that returns a reference to one.
  template <typename Member, typename Value>
  Field(std::string field_key, std::string field_help, Member member, const Format<Value>& format)
      : Field(
            std::move(field_key), std::move(field_help), format.schema,
            [member, from = format.read](const Node& node, Record& out, const Context&...) {
              std::invoke(member, out) = from(node);
            },
            [member, to = format.write](const Record& in, const Context&...) { return to(std::invoke(member, in)); }) {}

  /// A key that is not one member. With no writer it is only read.
  Field(std::string field_key, std::string field_help, Schema field_schema, Reader reader, Writer writer = nullptr)
      : key(std::move(field_key)),
        help(std::move(field_help)),
        schema(std::move(field_schema)),
        read(std::move(reader)),
        write(std::move(writer)) {}

  /// A key that needs no context, in a table where others do.
  template <std::same_as<Field<Record>> Plain>
    requires(sizeof...(Context) > 0)
  Field(const Plain& plain)
      : Field(plain.key, plain.help, plain.schema,
              [from = plain.read](const Node& node, Record& out, const Context&...) { from(node, out); }) {
    if (plain.write) write = [to = plain.write](const Record& in, const Context&...) { return to(in); };
  }

  std::string key;
  std::string help;
  Schema schema;
  Reader read;
  Writer write;
};

template <typename Record, typename... Context>
using Fields = std::vector<Field<Record, Context...>>;

/// Throws at the first key of the mapping that is not among `known`, with a suggestion.
void check_keys(const Node& mapping, const std::vector<std::string>& known);

/// Sets the members that the mapping names, in the table's order, and leaves the others as they are.
template <typename Record, typename... Context>
void read_fields(const Node& mapping, const Fields<Record, Context...>& fields, Record& record,
                 const Context&... context) {
  std::vector<std::string> known;
  known.reserve(fields.size());
  for (const auto& field : fields) known.push_back(field.key);
  check_keys(mapping, known);
  for (const auto& field : fields) {
    if (const Node* value = mapping.find(field.key)) field.read(*value, record, context...);
  }
}

template <typename Record, typename... Context>
Node write_fields(const Record& record, const Fields<Record, Context...>& fields, const Context&... context) {
  Node mapping = Node::mapping();
  for (const auto& field : fields) {
    Node value = field.write ? field.write(record, context...) : Node();
    if (!value.is_null()) mapping.set(field.key, std::move(value));
  }
  return mapping;
}

/// Which of `names` the scalar is, in any letter case.
std::size_t index_of_name(const Node& node, const std::vector<std::string>& names);

/// `late` has the schema of each key whose own is null in the table, because it depends on the context.
template <typename Record, typename... Context>
Schema fields_schema(const Fields<Record, Context...>& fields, const Node& late = {}) {
  std::vector<KeySchema> keys;
  keys.reserve(fields.size());
  for (const auto& field : fields)
    keys.push_back({field.key, field.help, field.schema.is_null() ? Schema(late.at(field.key)) : field.schema});
  return described_schema(std::move(keys));
}

/// The formats. Ranges include both ends; quantities are in bytes, seconds and FLOPs, and need their unit in a file.
namespace as {

inline constexpr double unbounded = 1e24;

Format<std::string> text();
Format<bool> flag();
Format<int> integer(int min, int max);  // 16384, 16_384, 16K
Format<int> one_of(const std::vector<int>& choices);
Format<std::int64_t> count(std::int64_t min, std::int64_t max);
Format<double> number(double min = 0, double max = unbounded);  // negative only if `min` is
Format<double> bytes(double min = 0, double max = unbounded);
Format<double> bandwidth(double min = 1, double max = unbounded);
Format<double> seconds(double min = 0, double max = unbounded);
Format<double> flop_rate(double min = 1, double max = unbounded);

template <typename Enum>
Format<Enum> choice() {
  return {[](const Node& node) { return node.parse(parse_enum<Enum>); },
          [](const Enum& value) { return Node::string(name_of(value)); },
          names_schema({enum_names<Enum>.begin(), enum_names<Enum>.end()})};
}

/// Only some of the enum's values.
template <typename Enum>
Format<Enum> choice(const std::vector<Enum>& allowed) {
  std::vector<std::string> names;
  names.reserve(allowed.size());
  for (const Enum value : allowed) names.push_back(name_of(value));
  return {[=](const Node& node) { return allowed[index_of_name(node, names)]; }, choice<Enum>().write,
          names_schema(names)};
}

/// A single value stands for a list of one.
template <typename Value>
Format<std::vector<Value>> list(const Format<Value>& item) {
  return {[from = item.read](const Node& node) {
            if (node.is_scalar()) return std::vector<Value>{from(node)};
            std::vector<Value> values;
            for (const Node& child : node.items()) values.push_back(from(child));
            return values;
          },
          [to = item.write](const std::vector<Value>& values) {
            Node node = Node::list();
            for (const Value& value : values) node.children.push_back(to(value));
            return node;
          },
          any_of_schema({list_schema(item.schema), item.schema})};
}

/// An empty value or `null` unsets it.
template <typename Value>
Format<std::optional<Value>> optional(const Format<Value>& inner) {
  return {[from = inner.read](const Node& node) { return node.is_null() ? std::nullopt : std::optional(from(node)); },
          [to = inner.write](const std::optional<Value>& value) { return value ? to(*value) : Node(); },
          any_of_schema({inner.schema, type_schema("null")})};
}

/// "auto" unsets it.
template <typename Value>
Format<std::optional<Value>> or_auto(const Format<Value>& inner) {
  return {[from = inner.read](const Node& node) -> std::optional<Value> {
            if (lower_case(node.scalar()) == "auto") return std::nullopt;
            try {
              return from(node);
            } catch (const InputError& problem) {
              throw InputError(std::string(problem.what()) + "; it can also be auto");
            }
          },
          [to = inner.write](const std::optional<Value>& value) { return value ? to(*value) : Node::string("auto"); },
          any_of_schema({inner.schema, names_schema({"auto"})})};
}

/// A nested mapping, read into a default `Record`. To override only some of a base's members, use nested() instead.
template <typename Record>
Format<Record> record(const Fields<Record>& fields) {
  const auto shared = std::make_shared<const Fields<Record>>(fields);
  return {[shared](const Node& node) {
            Record value{};
            read_fields(node, *shared, value);
            return value;
          },
          [shared](const Record& value) { return write_fields(value, *shared); }, fields_schema(fields)};
}

/// The same, where some keys must be given.
template <typename Record>
Format<Record> record_needing(const std::vector<std::string>& needed, const Fields<Record>& fields) {
  Format<Record> format = record(fields);
  format.read = [needed, read = format.read](const Node& node) {
    Record record = read(node);
    for (const std::string& key : needed) node.at(key);
    return record;
  };
  return format;
}

}  // namespace as

/// A nested mapping whose keys override those of the member one by one.
template <typename Record, typename Part>
Field<Record> nested(std::string key, std::string help, Part Record::* member, const Fields<Part>& fields) {
  const auto shared = std::make_shared<const Fields<Part>>(fields);
  return {std::move(key), std::move(help), fields_schema(fields),
          [member, shared](const Node& node, Record& out) { read_fields(node, *shared, out.*member); },
          [member, shared](const Record& in) { return write_fields(in.*member, *shared); }};
}

}  // namespace ringsim
