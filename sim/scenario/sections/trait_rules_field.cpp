#include "sim/scenario/sections/trait_rules_field.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ringsim {
namespace {

constexpr const char* lifted_rule = "none";

bool lifts(const Node& node) { return node.is_scalar() && lower_case(node.text) == lifted_rule; }

/// In the order of their bits.
const std::vector<std::string>& trait_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all(enum_names<Feature>.begin(), enum_names<Feature>.end());
    all.insert(all.end(), enum_names<Trait>.begin(), enum_names<Trait>.end());
    return all;
  }();
  return names;
}

std::size_t read_trait(const Node& node) {
  std::string name = lower_case(node.scalar());
  std::ranges::replace(name, '-', '_');
  const auto found = std::ranges::find(trait_names(), name);
  if (found != trait_names().end()) return found - trait_names().begin();
  throw node.error(fmt::format("'{:.60}' is no feature or trait; {}", node.text, suggestion(name, trait_names())));
}

Format<Traits> traits_format() {
  const Format<std::vector<std::size_t>> bits = as::list(Format<std::size_t>{
      read_trait, [](std::size_t bit) { return Node::string(trait_names()[bit]); }, names_schema(trait_names())});
  return {[from = bits.read](const Node& node) {
            Traits traits;
            for (const std::size_t bit : from(node)) traits.set(bit);
            return traits;
          },
          [to = bits.write](const Traits& traits) {
            std::vector<std::size_t> listed;
            for (std::size_t bit = 0; bit < traits.size(); ++bit) {
              if (traits[bit]) listed.push_back(bit);
            }
            return to(listed);
          },
          bits.schema};
}

Format<TraitRule> trait_rule_format() {
  const Format<Traits> traits = traits_format();
  return as::record_needing<TraitRule>(
      {"because"}, {{"when", "the job has all of these", &TraitRule::when, traits},
                    {"any", "and at least one of these", &TraitRule::any, traits},
                    {"unless", "and none of these", &TraitRule::unless, traits},
                    {"because", "the reason, as the end of a sentence", &TraitRule::because, as::text()}});
}

}  // namespace

Field<Software> trait_rules_field(std::string key, std::string help, TraitRules Software::* member) {
  static const Format<TraitRule> rule = trait_rule_format();
  const Schema lifted = names_schema({lifted_rule});
  return {std::move(key), std::move(help), any_of_schema({values_schema(any_of_schema({rule.schema, lifted})), lifted}),
          [member](const Node& node, Software& out) {
            TraitRules& rules = out.*member;
            if (lifts(node)) {
              rules.clear();
              return;
            }
            for (const Node& entry : node.entries()) {
              if (!lifts(entry)) {
                // The keys that it leaves out stay those of the base's rule.
                Node keys = entry;
                if (const auto base = rules.find(entry.name); base != rules.end() && entry.is_mapping()) {
                  const Node base_keys = rule.write(base->second);
                  for (const Node& kept : base_keys.entries()) {
                    if (entry.find(kept.name) == nullptr) keys.set(kept.name, kept);
                  }
                }
                rules[entry.name] = rule.read(keys);
              } else if (rules.erase(entry.name) == 0) {
                std::vector<std::string> names;
                for (const auto& [name, other] : rules) names.push_back(name);
                throw entry.error("the base has no such rule" +
                                  (names.empty() ? "" : "; " + suggestion(entry.name, names)));
              }
            }
          },
          [member](const Software& in) {
            Node rules = Node::mapping();
            for (const auto& [name, one] : in.*member) rules.set(name, rule.write(one));
            return rules;
          }};
}

Node changed_rules(const Node& base_rules, const Node& rules) {
  Node changed = changed_keys(base_rules, rules);
  for (Node& entry : changed.children) {
    if (entry.is_null()) changed.set(std::string(entry.name), Node::string(lifted_rule));
  }
  return changed;
}

}  // namespace ringsim
