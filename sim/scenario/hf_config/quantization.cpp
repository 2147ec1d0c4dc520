#include "sim/scenario/hf_config/quantization.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <regex>
#include <set>

#include "sim/core/file_seal.hpp"
#include "sim/scenario/hf_config/module_patterns.hpp"
#include "sim/workload/layers/counts.hpp"

namespace ringsim {
namespace {

constexpr std::int64_t most_named_experts = 200'000;  // over all layers

/// Whether the pattern may tell one routed expert from another.
bool names_single_experts(std::string_view pattern) {
  constexpr std::string_view word = "experts";
  const std::size_t found = pattern.rfind(word);
  if (found == std::string_view::npos) return false;
  const std::string_view rest = pattern.substr(found + word.size());
  const std::size_t next = rest.find_first_not_of("\\.([?:");
  return next != std::string_view::npos && std::isdigit(static_cast<unsigned char>(rest[next])) != 0 &&
         !rest.substr(next).starts_with("0-9]+");
}

/// An expression that spells out one expert's matrix is only its name. Lists have tens of thousands of those.
std::string plain_pattern(const std::string& pattern) {
  static const std::regex one_matrix(R"(re:\^?(?:\.\*(?:\\?\.)?(?:model\\?\.)?|model\\?\.)(layers\\?\.\d+\\?\.\w+\\?\.)"
                                     R"(experts\\?\.\d+\\?\.(?:(?:gate|up|down)_proj|w[123]))(?:\$|\.\*)?)");
  constexpr std::size_t longest = 200;
  std::smatch match;
  if (pattern.size() > longest || !std::regex_match(pattern, match, one_matrix)) return pattern;
  std::string name = match[1];
  std::erase(name, '\\');
  return name;
}

/// Finds each matrix's format from the names of its modules.
class FormatFinder {
 public:
  FormatFinder(const DeclaredQuantization& declared, const ModuleNames& names) : declared_(&declared), names_(&names) {
    for (int rank = 0; rank < std::ssize(declared.modules); ++rank) {
      const std::string pattern = plain_pattern(declared.modules[rank].pattern);
      (names_single_experts(pattern) ? of_experts_ : general_).add(pattern, rank);
    }
  }

  /// The mean over its parts and experts.
  WeightFormat format_of(const Weight& matrix, const Layer& layer, int index) {
    const int experts = of_experts_.empty() || !matrix.routed ? 0 : static_cast<int>(matrix.copies);
    experts_tried_ += experts;
    if (experts_tried_ > 2 * most_named_experts) {
      throw InputError(fmt::format("names single experts in a model that has over {}", most_named_experts));
    }
    std::vector<int> general_ranks;
    for (const auto& part : names_->of(matrix, layer, index)) general_ranks.push_back(general_.highest_match(part));
    std::map<WeightFormat, int> counts;
    for (int expert = 0; expert < std::max(experts, 1); ++expert) {
      const auto parts = names_->of(matrix, layer, index, expert);
      for (std::size_t part = 0; part < parts.size(); ++part) {
        const int rank = std::max(general_ranks[part], experts > 0 ? of_experts_.highest_match(parts[part]) : -1);
        const WeightScheme unnamed =
            names_->is_quantized_by_default(*matrix.stored_as) ? declared_->linear : WeightScheme{};
        const WeightScheme scheme = rank < 0 ? unnamed : declared_->modules[rank].scheme;
        ++counts[{std::min(scheme.format.bits + scheme.row_bits / matrix.inputs, WeightFormat{}.bits),
                  scheme.format.input_bits}];
      }
    }
    if (counts.size() == 1) return counts.begin()->first;
    WeightFormat mean{
        0, std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first.input_bits};
    for (const auto& [format, count] : counts) mean.bits += format.bits * count;
    mean.bits /= std::max(experts, 1) * std::ssize(general_ranks);
    return mean;
  }

 private:
  const DeclaredQuantization* declared_;
  const ModuleNames* names_;
  ModulePatterns general_;
  ModulePatterns of_experts_;  // tried on every expert, where the others are tried on the first
  std::int64_t experts_tried_ = 0;
};

/// In the fewest entries: one for each format and set of layers.
std::vector<QuantizedMatrices> quantized_matrices(const Model& model, FormatFinder& finder) {
  std::map<Matrix, std::map<WeightFormat, std::vector<int>>> layers_by_format;
  for (int index = 0; index < std::ssize(model.layers); ++index) {
    std::set<Matrix> seen;
    for (const Weight& weight : weights_of(model, model.layers[index])) {
      if (!weight.stored_as || !seen.insert(*weight.stored_as).second) continue;
      layers_by_format[*weight.stored_as][finder.format_of(weight, model.layers[index], index)].push_back(index);
    }
  }
  const std::size_t layer_matrices = layers_by_format.size();
  for (const WeightList& weights : outer_weights(model)) {
    for (const Weight& weight : weights) {
      if (weight.stored_as && weight.copies > 0) layers_by_format[*weight.stored_as][finder.format_of(weight, {}, 0)];
    }
  }

  std::map<std::pair<WeightFormat, std::vector<int>>, std::vector<Matrix>> alike;
  for (const auto& [matrix, formats] : layers_by_format) {
    for (const auto& [format, layers] : formats) {
      if (format != WeightFormat{})
        alike[{format, formats.size() == 1 ? std::vector<int>{} : layers}].push_back(matrix);
    }
  }
  std::vector<QuantizedMatrices> entries;
  entries.reserve(alike.size());
  for (const auto& [key, matrices] : alike) {
    const bool has_all = matrices.size() == layer_matrices && is_in_layers(matrices.back());
    entries.push_back({has_all ? std::vector<Matrix>{} : matrices, key.second, key.first});
  }
  return entries;
}

/// Where engines look, in their order. Some tools leave config.json as it was and write a file beside it.
std::optional<ConfigKeys> find_quantization_keys(const std::filesystem::path& file, const ConfigKeys& root,
                                                 const ConfigKeys& text) {
  for (const char* key :
       {"quantization_config", "compression_config", "quantization", "quantize_config", "quant_config"}) {
    for (const ConfigKeys* keys : {&root, &text}) {
      if (keys->length(key) > 0) return keys->section(key);
    }
  }
  if (file.filename() != "config.json") return std::nullopt;
  for (const char* name : {"hf_quant_config.json", "quantize_config.json", "quant_config.json"}) {
    const std::filesystem::path beside = file.parent_path() / name;
    if (file_type_of(beside) != std::filesystem::file_type::not_found) return ConfigKeys(beside);
  }
  return std::nullopt;
}

/// Keys outside the quantization's own that would contradict it.
void check_declared_types(const ConfigKeys& keys, bool is_quantized) {
  for (const char* key : {"load_in_4bit", "load_in_8bit", "quantization_bit", "quant_method", "quant_algo"}) {
    if (!is_quantized && keys.is_set_but_unread(key))
      throw keys.error(key, "ringsim reads a quantization only from quantization_config");
  }
  for (const char* key : {"torch_dtype", "dtype", "expert_dtype"}) {
    if (!keys.is_set_but_unread(key)) continue;
    const std::string type = keys.text(key);
    const bool is_wide = type.empty() || type == "auto" || type == "half" || type.ends_with("float") ||
                         type.ends_with("16") || type.ends_with("32");
    if (!is_wide && (!is_quantized || std::string_view(key) == "expert_dtype")) {
      throw keys.error(key, fmt::format("'{:.60}' does not say which matrices have that type", type));
    }
  }
}

}  // namespace

Quantization read_config_quantization(const std::filesystem::path& file, const ConfigKeys& root, const ConfigKeys& text,
                                      const Model& model, const ModuleNames& names) {
  try {
    const std::optional<ConfigKeys> keys = find_quantization_keys(file, root, text);
    const DeclaredQuantization declared =
        keys ? read_declared_quantization(*keys, text, has_experts(model)) : DeclaredQuantization{};
    for (const ConfigKeys* outer : {&root, &text}) check_declared_types(*outer, keys.has_value());
    std::optional<DataType> cache = read_cache_type(root);
    if (!cache) cache = read_cache_type(text);
    if (!keys) return {.kv_cache = cache};
    try {
      FormatFinder finder(declared, names);
      return {declared.method, quantized_matrices(model, finder), declared.kv_cache ? declared.kv_cache : cache};
    } catch (const InputError& problem) {
      throw keys->error("", problem.what());
    }
  } catch (const InputError& problem) {
    return {.unread = problem.what()};
  }
}

}  // namespace ringsim
