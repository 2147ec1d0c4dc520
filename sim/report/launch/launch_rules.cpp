#include "sim/report/launch/launch_rules.hpp"

#include <fmt/args.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/names.hpp"

namespace ringsim {
namespace {

class RuleFollower {
 public:
  RuleFollower(const LaunchFacts& facts, const FindLaunchRules& find_rules) : facts_(facts), find_rules_(find_rules) {
    for (const auto& [name, values] : facts)
      arguments_.push_back(fmt::arg(name.c_str(), fmt::to_string(fmt::join(values, " "))));
  }

  LaunchSettings launch;

  /// Rules that do not apply are still checked.
  void follow(const Node& rule, bool applies) {
    if (rule.is_scalar()) {
      add(launch.settings, rule, applies);
    } else if (rule.is_list()) {
      for (const Node& item : rule.items()) follow(item, applies);
    } else {
      follow_mapping(rule, applies);
    }
  }

 private:
  void follow_mapping(const Node& rule, bool applies) {
    const bool all_hold = all_are(true, rule.find("when"));
    const bool holds = all_are(false, rule.find("unless")) && all_hold;
    for (const Node& entry : rule.entries()) {
      if (entry.name == "then" || entry.name == "else") {
        follow(entry, applies && holds == (entry.name == "then"));
      } else if (entry.name == "export" || entry.name == "unmatched") {
        add(entry.name == "export" ? launch.environment : launch.unmatched, entry, applies && holds);
      } else if (entry.name == "include") {
        include(entry, applies && holds);
      } else if (entry.name != "when" && entry.name != "unless") {
        throw entry.error(suggestion(entry.name, {"when", "unless", "then", "else", "export", "unmatched", "include"}));
      }
    }
    const auto is_test = [](const Node& entry) { return entry.name == "when" || entry.name == "unless"; };
    if (std::ranges::all_of(rule.entries(), is_test)) throw rule.error("does nothing; give it a `then`");
  }

  void include(const Node& name, bool applies) {
    if (is_including_) throw name.error("an included file may not include another");
    const Node* document = find_rules_(name.scalar());
    if (document == nullptr) throw name.error("names no file of rules; give its path under launch/, without .yaml");
    is_including_ = true;
    follow(document->at("rules"), applies);
    is_including_ = false;
  }

  bool all_are(bool outcome, const Node* tests) const {
    if (tests == nullptr) return true;
    const auto has_outcome = [&](const Node& test) { return passes(test) == outcome; };
    return std::ranges::count_if(tests->entries(), has_outcome) == std::ssize(tests->entries());
  }

  /// Whether the fact has the test's value, or one of its values.
  bool passes(const Node& test) const {
    const auto fact = facts_.find(test.name);
    if (fact == facts_.end()) throw test.error("is not a fact of a job");
    const auto is_held = [&](const Node& value) {
      return std::ranges::count(fact->second, lower_case(value.scalar()), lower_case) > 0;
    };
    return test.is_list() ? std::ranges::any_of(test.items(), is_held) : is_held(test);
  }

  void add(std::vector<std::string>& lines, const Node& pattern, bool applies) const {
    try {
      if (pattern.scalar().find("{}") != std::string::npos) throw fmt::format_error("unnamed");
      std::string line = fmt::vformat(pattern.scalar(), arguments_);
      if (applies) lines.push_back(std::move(line));
    } catch (const fmt::format_error&) {
      throw pattern.error("braces must hold the name of a fact; write {{ and }} for the braces themselves");
    }
  }

  const LaunchFacts& facts_;
  const FindLaunchRules& find_rules_;
  bool is_including_ = false;
  fmt::dynamic_format_arg_store<fmt::format_context> arguments_;
};

}  // namespace

LaunchSettings apply_launch_rules(const Node& document, const LaunchFacts& facts, const FindLaunchRules& find_rules) {
  RuleFollower follower(facts, find_rules);
  follower.launch.framework = document.at("framework").scalar();
  const Node* usage = document.find("usage");
  follower.launch.usage = usage == nullptr ? "to add to your model's" : usage->scalar();
  follower.launch.is_command = facts.contains("command");
  follower.follow(document.at("rules"), true);
  return std::move(follower.launch);
}

}  // namespace ringsim
