#include "sim/scenario/presets/preset_names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sim/core/dump_text.hpp"
#include "sim/core/names.hpp"
#include "sim/scenario/document/document.hpp"

namespace ringsim {
namespace {

using NameWords = std::vector<std::string>;

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view name_digits = "0123456789.";

/// The longest runs of these characters, in lower case.
NameWords runs_of(std::string_view characters, std::string_view name) {
  const std::string text = lower_case(name);
  NameWords runs;
  for (std::size_t end = 0, start = 0; (start = text.find_first_of(characters, end)) != std::string::npos;) {
    end = text.find_first_not_of(characters, start);
    runs.push_back(text.substr(start, end - start));
  }
  return runs;
}

/// What lies between the separators, in lower case.
NameWords name_words(std::string_view name) {
  NameWords words(1);
  for (const char letter : lower_case(name)) {
    if (std::string_view("-_: ").find(letter) == std::string_view::npos) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

bool has_word(const NameWords& words, std::string_view word) { return std::ranges::count(words, word) > 0; }

std::string run_together(const NameWords& words) { return fmt::format("{}", fmt::join(words, "")); }

/// The preset that has the name's words, once those of `idle` that it lacks are left out.
std::optional<std::string> preset_with_words(const NameWords& words, const NameWords& idle, const NameWords& presets) {
  for (const std::string& preset : presets) {
    const NameWords own = name_words(preset);
    NameWords telling = words;
    std::erase_if(telling, [&](const std::string& word) { return has_word(idle, word) && !has_word(own, word); });
    if (run_together(telling) == run_together(own)) return preset;
  }
  return std::nullopt;
}

/// Removes "80gb", "80g" or "80", "gb" from the words, and returns the number.
std::optional<int> take_memory_gb(NameWords& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::size_t digits = std::min(word->size(), word->find_first_not_of("0123456789"));
    const auto last = digits == word->size() && word + 1 != words.end() ? word + 1 : word;
    const std::string unit = last == word ? word->substr(digits) : *last;
    const std::optional<int> number = whole_number(word->substr(0, digits));
    if (!number || !has_word({"g", "gb", "gib"}, unit)) continue;
    words.erase(word, last + 1);
    return number;
  }
  return std::nullopt;
}

/// Whether the preset has each number of the name. "3" may stand for "3.1".
bool has_numbers_of(std::string_view name, const std::string& preset) {
  const NameWords own = runs_of(name_digits, preset);
  return std::ranges::all_of(runs_of(name_digits, name), [&](const std::string& number) {
    return std::ranges::any_of(own, [&](const std::string& each) { return (each + ".").starts_with(number + "."); });
  });
}

/// The maker, how the weights were tuned or packaged, the releases that changed no size, and active
/// sizes that a preset's name leaves out.
const NameWords& idle_model_words() {
  static const NameWords idle{"meta", "nvidia", "base", "pt",   "instruct", "it",  "chat", "thinking", "hf",  "bf16",
                              "8k",   "v0.1",   "0324", "2507", "exp",      "a3b", "a12b", "a35b",     "17b", "16e"};
  return idle;
}

std::string all_presets_advice(const NameWords& presets) {
  return fmt::format("expected one of {}", fmt::join(presets, ", "));
}

}  // namespace

std::optional<std::string> respelt_preset(std::string_view name, const std::vector<std::string>& presets) {
  return preset_with_words(name_words(name), {}, presets);
}

std::optional<std::string> preset_of_hub_id(std::string_view id, const std::vector<std::string>& presets) {
  // The presets' publishers, and two mirrors that keep a model's name only for the same weights.
  static const NameWords owners{"deepseek-ai",  "google",    "meta-llama", "microsoft",        "mistralai",
                                "nousresearch", "nvidia",    "openai",     "openai-community", "qwen",
                                "state-spaces", "thudm",     "unsloth",    "zai-org",          "moonshotai",
                                "minimaxai",    "xiaomimimo"};
  std::string name = lower_case(id);
  for (const std::string_view site : {"https://", "huggingface.co/", "hf.co/"}) {
    if (name.starts_with(site)) name.erase(0, site.size());
  }
  if (name.ends_with('/')) name.pop_back();
  if (const std::size_t slash = name.find('/'); slash != std::string::npos) {
    if (!has_word(owners, name.substr(0, slash))) return std::nullopt;
    name.erase(0, slash + 1);
  }
  return preset_with_words(name_words(name), idle_model_words(), presets);
}

std::optional<GpuProduct> product_of_gpu_name(std::string_view name, const std::vector<GpuProduct>& products) {
  constexpr double memory_tolerance = 0.07;  // a B200 is sold as 180 GB and as 192
  NameWords words = name_words(name);
  const std::optional<int> memory_gb = take_memory_gb(words);
  for (const GpuProduct& gpu : products) {
    NameWords idle{"nvidia", "tesla", "dgx",   "hgx",  "tensor", "core", "gpu",      "sxm", "sxm4",     "sxm5",
                   "sxm6",   "hbm2",  "hbm2e", "hbm3", "hbm3e",  "amd",  "instinct", "oam", "blackwell"};
    if (gpu.nvlinks == 0) idle.emplace_back("pcie");
    if (memory_gb && std::abs(*memory_gb - gpu.memory_gb) > memory_tolerance * gpu.memory_gb) continue;
    NameWords own = name_words(gpu.preset);
    take_memory_gb(own);
    if (preset_with_words(words, idle, {fmt::format("{}", fmt::join(own, "-"))})) return gpu;
  }
  return std::nullopt;
}

std::string preset_suggestion(std::string_view given, const std::vector<std::string>& presets) {
  NameWords telling = name_words(given.substr(given.find_last_of('/') + 1).substr(0, 100));
  std::erase_if(telling, [](const std::string& word) {
    return has_word(idle_model_words(), word) && runs_of(name_digits, word).empty();
  });
  const std::string name = fmt::format("{}", fmt::join(telling, "-"));
  const NameWords words = runs_of(name_letters, name);
  NameWords alike;   // in their numbers, and with no word to spare such as "AWQ"
  NameWords fuller;  // and with all its words
  for (const std::string& preset : presets) {
    const NameWords own = runs_of(name_letters, preset);
    if (!has_numbers_of(name, preset) || words.size() > own.size()) continue;
    alike.push_back(preset);
    const auto is_own = [&](const std::string& word) { return has_word(own, word); };
    if (!words.empty() && std::ranges::all_of(words, is_own)) fuller.push_back(preset);
  }
  // A model comes before one that is derived from it, such as moh-llama3-8b.
  const auto is_derived = [&](const std::string& preset) { return !has_word(words, runs_of(name_letters, preset)[0]); };
  if (!std::ranges::all_of(fuller, is_derived)) std::erase_if(fuller, is_derived);
  if (!fuller.empty()) return fmt::format("did you mean '{}'?", fmt::join(fuller, "' or '"));
  if (std::string nearest = suggestion(name, alike); nearest.ends_with('?')) return nearest;
  return all_presets_advice(presets);
}

std::string hardware_suggestion(std::string_view name, const std::vector<std::string>& presets) {
  NameWords products = name_words(name.substr(name.find_last_of('/') + 1));
  std::erase_if(products, [](const std::string& word) { return runs_of(name_digits, word).empty(); });
  NameWords alike = presets;
  std::erase_if(alike, [&](const std::string& preset) {
    return !std::ranges::all_of(products, [&](const std::string& word) { return has_word(name_words(preset), word); });
  });
  const std::string advice = preset_suggestion(name, alike);
  return advice.ends_with('?') ? advice : all_presets_advice(presets);
}

}  // namespace ringsim
