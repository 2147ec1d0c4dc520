#include <fmt/core.h>

#include <map>
#include <set>
#include <sstream>

#include "sim/commands/options/resolved_options.hpp"

namespace ringsim {
namespace {

/// Where it offers nothing, `-o default` lets bash offer files.
constexpr const char* completion_frame = R"sh(# Bash completion for ringsim, written by `ringsim completion`.
_ringsim() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} offers=
  local typed="${{COMP_WORDS[*]:1:COMP_CWORD-1}} "
  case $typed in
{commands}  esac
  case $previous in
    --model) offers="{models}" ;;
    model) [[ $current == -* ]] || offers="{models}" ;;
    --kind) offers="train attention prefill decode" ;;
    --percentile) offers="mean 50 90 99" ;;
    --precision) offers="bf16 fp16 fp8 mxfp8 fp4" ;;
    --cluster | show) [[ $current == -* ]] || offers="{clusters}" ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
}}
complete -o default -F _ringsim ringsim
)sh";

std::string preset_words(const Presets& presets, PresetKind kind) {
  std::string words;
  for (const Preset& preset : presets.all(kind)) words += (words.empty() ? "" : " ") + preset.name;
  return words;
}

std::string option_words(const Command& command) {
  std::string words = "--help --json";
  for (const Option& option : command.options) {
    std::istringstream names(option.name);
    for (std::string name; std::getline(names, name, ',');) {
      if (name.starts_with('-')) words += " " + name;
    }
  }
  return words;
}

std::string completion_script(const Presets& presets) {
  std::map<std::string, std::set<std::string>> next_words{{"", {"--help", "--version"}}};
  std::string cases;
  for (const Command& command : all_commands()) {
    std::string typed;
    for (const std::string& word : command.words) {
      next_words[typed].insert(word);
      typed += word + " ";
    }
    cases += fmt::format("    '{}'*) [[ $current == -* ]] && offers='{}' ;;\n", typed, option_words(command));
  }
  for (const auto& [typed, words] : next_words) {
    std::string offers;
    for (const std::string& word : words) offers += (offers.empty() ? "" : " ") + word;
    cases += fmt::format("    '{}') offers='{}' ;;\n", typed.empty() ? " " : typed, offers);
  }
  return fmt::format(fmt::runtime(completion_frame), fmt::arg("commands", cases),
                     fmt::arg("models", preset_words(presets, PresetKind::model)),
                     fmt::arg("clusters", preset_words(presets, PresetKind::cluster)));
}

Answer write_completion(const Arguments& /*arguments*/, const Caller& caller) {
  std::string script = completion_script(*presets_of(caller));
  const Node json = Node::mapping({{"format_version", Node::number(1)}, {"bash", Node::string(script)}});
  return caller.answer([&] { return script; }, [&] { return json_text(json); });
}

}  // namespace

Command completion_command() {
  return {{"completion"}, "print the completion script for bash", "source <(ringsim completion)", {}, write_completion};
}

}  // namespace ringsim
