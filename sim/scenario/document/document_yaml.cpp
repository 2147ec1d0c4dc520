#include <fmt/core.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "sim/core/file_seal.hpp"
#include "sim/core/files.hpp"
#include "sim/scenario/document/document.hpp"
#include "sim/scenario/hf_config/config.hpp"
#include "sim/scenario/hf_config/keys.hpp"

namespace ringsim {
namespace {

/// Builds the tree from the parser's events, so that a limit stops the work as soon as it is passed.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(DocumentSource source, std::string root_key)
      : source_(std::make_shared<const DocumentSource>(std::move(source))), root_key_(std::move(root_key)) {
    root_ = place(1);
  }

  Node take_root() { return std::move(root_); }

  /// An empty node where the next value goes. An entry has the line of its key.
  Node place(int line) const {
    Node node{.key = root_key_, .source = source_, .line = line};
    if (open_.empty()) return node;
    const Open& parent = open_.back();
    if (parent.entry) return *parent.entry;
    node.key = parent.node.key;
    if (parent.node.is_list()) node.key += fmt::format("[{}]", parent.node.children.size());
    return node;
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { ++documents_; }
  void OnDocumentEnd() override {}
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // A closing "---" starts a document that holds nothing.
    if (documents_ == 1 || !open_.empty()) finish(start(mark.line + 1, Node::Kind::null), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (wants_key()) return begin_entry(mark.line + 1, value);
    Node node = start(mark.line + 1, Node::Kind::scalar);
    node.text = value;
    node.quoted = tag != "?";
    finish(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) throw place(mark.line + 1).error("an alias must name a finished value");
    replay(target->second, mark.line + 1);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(mark.line + 1, Node::Kind::list), anchor});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(mark.line + 1, Node::Kind::mapping), anchor});
  }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Node> entry;  // a key that waits for its value
    std::map<std::string, int> key_lines;
  };

  bool wants_key() const { return !open_.empty() && open_.back().node.is_mapping() && !open_.back().entry; }

  void begin_entry(int line, const std::string& name) {
    Node entry = place(line);
    entry.name = name;
    entry.key += (entry.key.empty() ? "" : ".") + name;
    if (name.size() > 100) throw place(line).error("a key is longer than 100 characters");
    const auto [first, is_new] = open_.back().key_lines.emplace(name, line);
    if (!is_new) throw entry.error(fmt::format("repeated key; it is already set on line {}", first->second));
    open_.back().entry = std::move(entry);
  }

  Node start(int line, Node::Kind kind) {
    Node node = place(line);
    node.kind = kind;
    if (documents_ > 1) throw node.error("a second YAML document; keep one to a file");
    if (wants_key()) throw node.error("a key must be a plain word");
    if (open_.size() > max_document_depth) throw node.error(fmt::format("nested over {} deep", max_document_depth));
    if (++values_ > max_document_values || text_bytes_ > 2 * max_document_bytes) {
      throw node.error(fmt::format("too large with its aliases expanded; the limit is {} values", max_document_values));
    }
    return node;
  }

  void finish(Node node, YAML::anchor_t anchor) {
    text_bytes_ += static_cast<std::int64_t>(node.text.size());
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      root_ = std::move(node);
      return;
    }
    open_.back().entry.reset();
    open_.back().node.children.push_back(std::move(node));
  }

  void close() {
    Open last = std::move(open_.back());
    open_.pop_back();
    finish(std::move(last.node), last.anchor);
  }

  /// An alias counts against the limits as if it were written out.
  void replay(const Node& target, int line) {
    Node node = start(line, target.kind);
    node.text = target.text;
    node.quoted = target.quoted;
    open_.push_back({std::move(node)});
    for (const Node& child : target.children) {
      if (target.is_mapping()) begin_entry(line, child.name);
      replay(child, line);
    }
    close();
  }

  std::shared_ptr<const DocumentSource> source_;
  std::string root_key_;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  int documents_ = 0;
  int values_ = 0;
  std::int64_t text_bytes_ = 0;
};

/// The text up to where its brackets are far too deep, with those closed; nothing if they never are. yaml-cpp would
/// scan all of them before its first event.
std::optional<std::string> cut_at_runaway_brackets(const std::string& text) {
  constexpr std::size_t far_too_deep = 1000;
  std::string closers;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == '{') closers += text[i] == '[' ? ']' : '}';
    if ((text[i] == ']' || text[i] == '}') && !closers.empty()) closers.pop_back();
    if (closers.size() == far_too_deep) return text.substr(0, i + 1).append(closers.rbegin(), closers.rend());
  }
  return std::nullopt;
}

/// YAML lets a lone CR end a line, but yaml-cpp does not.
void replace_lone_returns(std::string& text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
}

/// Causes of a syntax error that an editor does not show.
std::string invisible_cause(const std::string& text) {
  if (text.find("\u00A0") != std::string::npos) return "; replace the no-break spaces with plain ones";
  return text.find("\n\t") != std::string::npos ? "; indent with spaces, not tabs" : "";
}

Node build_tree(std::string text, DocumentSource source, const std::string& key) {
  replace_lone_returns(text);
  TreeBuilder builder(std::move(source), key);
  const std::optional<std::string> cut = cut_at_runaway_brackets(text);
  try {
    std::istringstream stream(cut.value_or(text));
    YAML::Parser parser(stream);
    // yaml-cpp reports empty documents without end at a stray comma.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents > 8) throw builder.place(1).error("not valid YAML: stray punctuation, or many documents");
    }
  } catch (const YAML::Exception& problem) {
    Node where = builder.place(0);
    where.line = problem.mark.line + 1;
    throw where.error("not valid YAML: " + problem.msg + invisible_cause(text));
  }
  if (cut) {
    const auto line = static_cast<int>(std::ranges::count(*cut, '\n')) + 1;
    throw builder.place(line).error("too many brackets that are never closed");
  }
  return builder.take_root();
}

void emit_yaml(YAML::Emitter& out, const Node& node) {
  const bool is_flat = std::ranges::all_of(node.children, &Node::is_scalar);
  if (node.is_null()) {
    out << YAML::Null;
  } else if (node.is_scalar()) {
    out << node.text;
  } else if (node.is_list()) {
    out << (is_flat ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const Node& item : node.children) emit_yaml(out, item);
    out << YAML::EndSeq;
  } else {
    out << YAML::BeginMap;
    for (const Node& entry : node.children) emit_yaml(out << YAML::Key << entry.name << YAML::Value, entry);
    out << YAML::EndMap;
  }
}

}  // namespace

Node load_document(const std::filesystem::path& file) {
  std::error_code no_size;
  const auto bytes = FileSeal::current() ? 0 : static_cast<std::int64_t>(std::filesystem::file_size(file, no_size));
  if (bytes > max_document_bytes && bytes <= max_config_bytes && is_model_config(file)) {
    throw InputError(file.string() + ": this is a model's config, not a scenario; give it with --model");
  }
  return document_of(read_text_file(file, max_document_bytes), {file.string(), file.parent_path()});
}

Node document_of(const std::string& text, DocumentSource source) {
  if (std::ssize(text) > max_document_bytes) {
    throw InputError(fmt::format("{}: larger than the limit of {:g} MB", source.label, max_document_bytes / 1e6));
  }
  return build_tree(text, std::move(source), "");
}

Node parse_document(const std::string& text, const std::string& origin, const std::string& key) {
  return build_tree(text, {.label = origin, .has_lines = false}, key);
}

std::string yaml_of(const Node& node) {
  YAML::Emitter out;
  emit_yaml(out, node);
  return std::string(out.c_str()) + "\n";
}

std::string single_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted.append(letter == '\'' ? 2 : 1, letter);
  return quoted + "'";
}

}  // namespace ringsim
