#include "sim/scenario/document/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sim/core/names.hpp"

namespace ringsim {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= to.size(); ++i) {
      const std::size_t replaced = diagonal + static_cast<std::size_t>(letter != to[i - 1]);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string describe_found(const Node& node) {
  if (node.is_scalar()) return fmt::format("'{:.60}'", node.text);
  if (node.is_null()) return "nothing";
  return node.is_list() ? "a list" : "a mapping";
}

}  // namespace

Node Node::string(std::string value) { return {.kind = Kind::scalar, .text = std::move(value), .quoted = true}; }
Node Node::number(double value) { return {.kind = Kind::scalar, .text = fmt::format("{}", value)}; }
Node Node::flag(bool value) { return {.kind = Kind::scalar, .text = value ? "true" : "false"}; }
Node Node::list(std::vector<Node> values) { return {.kind = Kind::list, .children = std::move(values)}; }

Node Node::mapping(std::vector<std::pair<std::string, Node>> values) {
  Node node{.kind = Kind::mapping};
  for (auto& [entry, value] : values) node.set(entry, std::move(value));
  return node;
}

const std::string& Node::scalar() const {
  if (!is_scalar()) throw error("expected a single value, found " + describe_found(*this));
  return text;
}

const std::vector<Node>& Node::items() const {
  if (!is_list()) throw error("expected a list such as [a, b], found " + describe_found(*this));
  return children;
}

const std::vector<Node>& Node::entries() const {
  if (!is_mapping() && !is_null()) throw error("expected 'key: value' entries, found " + describe_found(*this));
  return children;
}

const Node* Node::find(std::string_view entry) const {
  const auto found = std::ranges::find(entries(), entry, &Node::name);
  return found == children.end() ? nullptr : &*found;
}

const Node& Node::at(std::string_view entry) const {
  const Node* found = find(entry);
  if (found == nullptr) throw error(fmt::format("the key '{}' is missing", entry));
  return *found;
}

Node& Node::set(std::string_view entry, Node value) {
  kind = Kind::mapping;
  value.name = entry;
  const auto found = std::ranges::find(children, entry, &Node::name);
  if (found == children.end()) return children.emplace_back(std::move(value));
  return *found = std::move(value);
}

void Node::erase(std::string_view entry) {
  std::erase_if(children, [&](const Node& child) { return child.name == entry; });
}

std::filesystem::path Node::path() const {
  return source ? source->folder / scalar() : std::filesystem::path(scalar());
}

std::string Node::origin() const {
  if (!source) return "";
  return source->has_lines ? fmt::format("{}:{}", source->label, line) : source->label;
}

InputError Node::error(std::string_view problem) const {
  const std::string place = origin();
  return InputError{
      fmt::format("{}{}{:.200}{}{}", place, place.empty() ? "" : ": ", key, key.empty() ? "" : ": ", problem)};
}

bool Node::operator==(const Node& other) const {
  return kind == other.kind && text == other.text && children == other.children &&
         std::ranges::equal(children, other.children, {}, &Node::name, &Node::name);
}

Node changed_keys(const Node& before, const Node& after) {
  Node changed = Node::mapping();
  for (const Node& entry : after.entries()) {
    const Node* old = before.find(entry.name);
    if (old == nullptr || *old != entry) changed.set(entry.name, entry);
  }
  for (const Node& old : before.entries()) {
    if (after.find(old.name) == nullptr) changed.set(old.name, Node());
  }
  return changed;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& choices) {
  const std::string wanted = lower_case(word.substr(0, 100));
  const std::size_t most_edits = wanted.size() / 3;
  std::pair<std::size_t, std::ptrdiff_t> least{most_edits + 1, 0};  // edits, then letters after the common start
  std::string nearest;
  std::string all;
  for (const std::string& choice : choices) {
    all.append(all.empty() ? "" : ", ").append(choice);
    const std::string known = lower_case(choice);
    const std::size_t edits = edit_distance(wanted, known);
    const std::size_t distance = edits == 2 && std::ranges::is_permutation(wanted, known) ? 1 : edits;  // a swap
    if (const std::pair rank{distance, wanted.end() - std::ranges::mismatch(wanted, known).in1}; rank < least) {
      least = rank;
      nearest = choice;
    }
  }
  return nearest.empty() ? "expected one of " + all : fmt::format("did you mean '{}'?", nearest);
}

}  // namespace ringsim
