#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/core/errors.hpp"

namespace ringsim {

inline constexpr std::int64_t max_document_bytes = 1'000'000;
inline constexpr int max_document_depth = 16;
inline constexpr int max_document_values = 100'000;  // with aliases expanded

/// The file or option that a document came from.
struct DocumentSource {
  std::string label;
  std::filesystem::path folder;  // what its relative paths start from
  bool has_lines = true;
};

/// A YAML or JSON value that knows where the user wrote it. Writers and schemas build the same tree, with no source.
struct Node {
  enum class Kind { null, scalar, list, mapping };

  Kind kind = Kind::null;
  std::string text;            // of a scalar
  bool quoted = false;         // stays a string in JSON even if it looks like a number
  std::vector<Node> children;  // of a list or mapping, in the order written
  std::string name;            // its key in the mapping that holds it
  std::string key;             // dotted, from the document's root: "cluster.faults[1].gpu"
  std::shared_ptr<const DocumentSource> source;
  int line = 0;

  static Node string(std::string value);
  static Node number(double value);
  static Node flag(bool value);
  static Node list(std::vector<Node> values = {});
  static Node mapping(std::vector<std::pair<std::string, Node>> values = {});

  bool is_null() const { return kind == Kind::null; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_mapping() const { return kind == Kind::mapping; }

  // These throw error() if the node is of another kind. An empty value counts as an empty mapping.
  const std::string& scalar() const;
  const std::vector<Node>& items() const;
  const std::vector<Node>& entries() const;

  const Node* find(std::string_view entry) const;  // null if absent
  const Node& at(std::string_view entry) const;    // throws error() if absent
  Node& set(std::string_view entry, Node value);   // adds or replaces, and returns the entry
  void erase(std::string_view entry);

  /// The scalar as a path, relative to the file that holds it.
  std::filesystem::path path() const;
  /// "job.yaml:7" or "--set layout.ring=8".
  std::string origin() const;
  /// "job.yaml:7: layout.ring: PROBLEM".
  InputError error(std::string_view problem) const;

  /// `parser` on the scalar, with the place added to its InputError: node.parse(parse_bytes).
  template <typename Parser>
  auto parse(const Parser& parser) const {
    const std::string& value = scalar();
    try {
      return parser(value);
    } catch (const InputError& problem) {
      throw error(problem.what());
    }
  }

  /// Compares values, not places.
  bool operator==(const Node& other) const;
};

/// The entries of the mapping `after` that `before` lacks or has otherwise, and a null for each that it has lost.
Node changed_keys(const Node& before, const Node& after);

// These refuse repeated keys, several documents, and anything past the limits above.

Node load_document(const std::filesystem::path& file);
Node document_of(const std::string& text, DocumentSource source);
/// Text from the command line. `key` is the dotted key of its root; its paths start from the working folder.
Node parse_document(const std::string& text, const std::string& origin = "", const std::string& key = "");

nlohmann::ordered_json json_of(const Node& node);
/// Indented, with a closing newline.
std::string json_text(const Node& node);
/// For files that users read and edit.
std::string yaml_of(const Node& node);
/// A YAML scalar that stays text, whatever it holds.
std::string single_quoted(std::string_view text);

/// "did you mean 'x'?" if a choice is close to `word`, else "expected one of a, b, c".
std::string suggestion(std::string_view word, const std::vector<std::string>& choices);

}  // namespace ringsim
