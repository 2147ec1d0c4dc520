// What each quant_method stores, as the loaders of transformers and vLLM read it.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sim/model/model_spec.hpp"
#include "sim/scenario/hf_config/quantization.hpp"

namespace ringsim {
namespace {

constexpr int whole_row = -1;  // as a group size

/// `scale_bits`, with any zero point, for each group of weights along a row.
WeightScheme grouped(int bits, int group, double scale_bits, int input_bits = 16) {
  if (group <= 0) return {{1.0 * bits, input_bits}, scale_bits};
  return {{bits + scale_bits / group, input_bits}};
}

WeightScheme mxfp4_scheme() { return grouped(4, 32, 8); }
WeightScheme mxfp8_scheme() { return grouped(8, 32, 8, 8); }

int read_group(const ConfigKeys& keys, int fallback) {
  return keys.size_or(keys.spelling({"group_size", "q_group_size"}), fallback, max_width, whole_row);
}

/// The weights in a block, or 0 where the key is absent.
int read_block(const ConfigKeys& keys, std::string_view key) {
  if (!keys.has(key)) return 0;
  const std::vector<int> sides = keys.indices(key);
  const auto is_side = [](int side) { return side >= 1 && side <= max_head_dim; };
  if (sides.size() != 2 || !std::ranges::all_of(sides, is_side))
    throw keys.error(key, "expected two sides, as in [128, 128]");
  return sides[0] * sides[1];
}

InputError unknown_word(const ConfigKeys& keys, std::string_view key) {
  return keys.error(key, keys.has(key) ? fmt::format("ringsim does not know '{:.60}'", keys.text(key)) : "missing");
}

/// AWQ and GPTQ store a 16-bit scale and a packed zero point for each group, even where the zero point is constant.
WeightScheme read_packed_integers(const ConfigKeys& keys, int default_bits, int default_group) {
  const int bits = keys.size_or(keys.spelling({"bits", "w_bit"}), default_bits, 8, 2);
  return grouped(bits, read_group(keys, default_group), 16 + bits);
}

void read_awq(const ConfigKeys& keys, DeclaredQuantization& declared) {
  declared.linear = read_packed_integers(keys, 4, 128);
}

void read_gptq(const ConfigKeys& keys, DeclaredQuantization& declared) {
  const int bits = keys.size("bits", 8, 2);
  const int group = read_group(keys, 128);
  const WeightScheme scheme = read_packed_integers(keys, bits, group);
  const std::vector<std::string> only = keys.nested_texts("modules_in_block_to_quantize");
  if (only.empty()) declared.linear = scheme;
  for (const std::string& name : only) declared.modules.push_back({name, scheme});
  if (keys.flag("lm_head", false)) declared.modules.push_back({"lm_head", scheme});
  // Regular expressions: "-:" leaves modules wide, and "+:" or no sign gives them other settings. The first that
  // matches holds.
  const ConfigKeys dynamic = keys.section("dynamic");
  std::vector<std::string> rules = dynamic.names();
  std::ranges::reverse(rules);
  std::ranges::stable_partition(rules, [](const std::string& rule) { return !rule.starts_with("-:"); });
  for (const std::string& rule : rules) {
    const bool skips = rule.starts_with("-:");
    declared.modules.push_back({"re:" + rule.substr(skips || rule.starts_with("+:") ? 2 : 0),
                                skips ? WeightScheme{} : read_packed_integers(dynamic.section(rule), bits, group)});
  }
}

void read_fp8(const ConfigKeys& keys, DeclaredQuantization& declared) {
  const int block = read_block(keys, "weight_block_size");
  const bool has_byte_scales = block == 32 && keys.equals("scale_fmt", "ue8m0");
  declared.linear = block > 0 ? grouped(8, block, has_byte_scales ? 8 : 32, 8) : WeightScheme{{8, 8}};
}

void read_fbgemm_fp8(const ConfigKeys& /*keys*/, DeclaredQuantization& declared) {
  declared.linear = grouped(8, whole_row, 32, 8);
}

void read_mxfp8(const ConfigKeys& /*keys*/, DeclaredQuantization& declared) { declared.linear = mxfp8_scheme(); }

void read_mxfp4(const ConfigKeys& /*keys*/, DeclaredQuantization& declared) { declared.linear = mxfp4_scheme(); }

void read_bitsandbytes(const ConfigKeys& keys, DeclaredQuantization& declared) {
  if (keys.flag("load_in_4bit", keys.flag("_load_in_4bit", false))) {
    // An fp32 scale for 64 weights; or an 8-bit one, with an fp32 scale for 256 of those.
    declared.linear = grouped(4, 64, keys.flag("bnb_4bit_use_double_quant", false) ? 8 + 32.0 / 256 : 32);
  } else if (keys.flag("load_in_8bit", keys.flag("_load_in_8bit", false))) {
    if (!keys.flag("llm_int8_has_fp16_weight", false)) declared.linear = grouped(8, whole_row, 32);
  } else {
    throw keys.error("load_in_4bit", "neither it nor load_in_8bit is true");
  }
}

WeightScheme read_config_group(const ConfigKeys& group, std::string format) {
  if (!group.has("weights")) return {};
  const ConfigKeys weights = group.section("weights");
  const int bits = weights.size("num_bits", 16);
  if (bits == 16) return {};
  const int input_bits = group.section("input_activations").size_or("num_bits", 16, 16);
  const int rounded_input_bits = input_bits > 8 ? 16 : input_bits > 4 ? 8 : 4;
  if (group.has("format")) format = group.text("format");
  const bool has_byte_scales = (bits == 4 && weights.equals("type", "float")) || format.starts_with("mxfp") ||
                               weights.text("scale_dtype").find('8') != std::string::npos;
  const int scale_bits = (has_byte_scales ? 8 : 16) + (weights.flag("symmetric", true) ? 0 : bits);

  const std::string strategy = lower_case(weights.text("strategy"));
  int size = read_group(weights, 0);
  if (strategy == "channel") {
    size = whole_row;
  } else if (strategy == "block") {
    size = read_block(weights, "block_structure");
    if (size == 0) throw weights.error("block_structure", "missing");
  } else if (strategy == "group" || strategy == "tensor_group") {
    size = weights.size("group_size", max_width, whole_row);
  } else if (strategy != "tensor" && !strategy.empty()) {
    throw unknown_word(weights, "strategy");
  }
  if (size == 0 || strategy == "tensor") return {{1.0 * bits, rounded_input_bits}};
  return grouped(bits, size, scale_bits, rounded_input_bits);
}

void read_compressed_tensors(const ConfigKeys& keys, DeclaredQuantization& declared) {
  const ConfigKeys groups = keys.section("config_groups");
  if (groups.names().empty() && !keys.has("kv_cache_scheme")) throw keys.error("config_groups", "missing");
  for (const std::string& name : groups.names()) {
    const ConfigKeys group = groups.section(name);
    const WeightScheme scheme = read_config_group(group, keys.text("format"));
    for (const std::string& target :
         group.has("targets") ? group.texts("targets") : std::vector<std::string>{"Linear"}) {
      if (target == "Linear") {
        declared.linear = scheme;
      } else if (target == "Embedding") {
        declared.modules.push_back({"embed*", scheme});
      } else if (!target.empty() && target.front() >= 'A' && target.front() <= 'Z') {
        if (group.has("weights"))
          throw group.error("targets", fmt::format("ringsim does not know the class '{:.60}'", target));
      } else {
        declared.modules.push_back({target, scheme});
      }
    }
  }
  // A module's own name outranks an expression.
  std::ranges::stable_partition(declared.modules,
                                [](const ModuleScheme& module) { return module.pattern.starts_with("re:"); });
}

WeightScheme read_modelopt_algorithm(const ConfigKeys& keys, std::string_view key = "quant_algo") {
  const std::string name = lower_case(keys.text(key));
  if (name == "fp8") return {{8, 8}};
  if (name == "fp8_per_channel_per_token" || name == "w8a8_sq_per_channel") return grouped(8, whole_row, 32, 8);
  if (name == "fp8_pb_wo") return grouped(8, 128 * 128, 32, 8);
  if (name == "mxfp8") return mxfp8_scheme();
  const int input_bits = name.starts_with("w4a16") || name == "int4_awq" ? 16 : name.starts_with("w4a8") ? 8 : 4;
  if (name.find("nvfp4") != std::string::npos) return grouped(4, read_group(keys, 16), 8, input_bits);
  if (name.find("mxfp4") != std::string::npos) return grouped(4, 32, 8, input_bits);
  if (name == "w4a16_awq" || name == "w4a8_awq" || name == "int4_awq")
    return grouped(4, read_group(keys, 128), 16, input_bits);
  throw unknown_word(keys, key);
}

void read_modelopt(const ConfigKeys& keys, DeclaredQuantization& declared) {
  if (keys.has("quantized_layers")) {
    const ConfigKeys layers = keys.section("quantized_layers");
    for (const std::string& name : layers.names()) {
      declared.modules.push_back({name, read_modelopt_algorithm(layers.section(name))});
    }
  } else if (keys.has("config_groups")) {
    read_compressed_tensors(keys, declared);
  } else if (keys.has("quant_algo") || !keys.has("kv_cache_quant_algo")) {
    declared.linear = read_modelopt_algorithm(keys);
  }
}

struct QuantizationMethod {
  std::string_view name;
  void (*read)(const ConfigKeys&, DeclaredQuantization&);
};

constexpr std::array quantization_methods{QuantizationMethod{"awq", read_awq},
                                          QuantizationMethod{"gptq", read_gptq},
                                          QuantizationMethod{"fp8", read_fp8},
                                          QuantizationMethod{"fbgemm_fp8", read_fbgemm_fp8},
                                          QuantizationMethod{"mxfp8", read_mxfp8},
                                          QuantizationMethod{"mxfp4", read_mxfp4},
                                          QuantizationMethod{"compressed-tensors", read_compressed_tensors},
                                          QuantizationMethod{"modelopt", read_modelopt},
                                          QuantizationMethod{"bitsandbytes", read_bitsandbytes}};

std::string read_method_name(const ConfigKeys& keys) {
  std::string name = lower_case(keys.text("quant_method"));
  if (name.ends_with("_marlin")) name.resize(name.rfind('_'));
  if (name == "compressed_tensors" || name == "sparseml") return "compressed-tensors";
  if (name.starts_with("modelopt")) return "modelopt";
  if (!name.empty()) return name;
  // Older tools name no method.
  if (keys.has("quant_algo") || keys.has("kv_cache_quant_algo")) return "modelopt";
  if (keys.has("load_in_4bit") || keys.has("load_in_8bit")) return "bitsandbytes";
  if (keys.has("w_bit")) return "awq";
  return keys.has("desc_act") ? "gptq" : "";
}

/// AWQ's loaders look for an entry anywhere in a module's name, so "attn" is "self_attn". "gate" is the router.
std::string awq_pattern(const std::string& entry) {
  const bool is_word = !entry.empty() && entry.find_first_of(".*:") == std::string::npos;
  return is_word && entry != "gate" && !entry.ends_with("_proj") ? "*" + entry + "*" : entry;
}

/// DeepSeek-V4 gives its routed experts a format apart from the method's, and ModelOpt may since have changed that.
std::optional<WeightScheme> read_expert_scheme(const ConfigKeys& keys, const ConfigKeys& text) {
  const ConfigKeys& typed = keys.has("expert_dtype") ? keys : text;
  const std::string type = lower_case(typed.text("expert_dtype"));
  if (keys.has("moe_quant_algo")) return read_modelopt_algorithm(keys, "moe_quant_algo");
  if (type == "fp4") return grouped(4, 32, 8, 8);
  if (type.empty() || type == "fp8") return std::nullopt;
  throw unknown_word(typed, "expert_dtype");
}

void read_wide_modules(const ConfigKeys& keys, DeclaredQuantization& declared) {
  for (const std::string_view key :
       {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules", "llm_int8_skip_modules"}) {
    const std::vector<std::string> entries = keys.texts(key);
    // What ModelOpt left alone keeps the method's format.
    if (key == "ignore" && keys.has("moe_quant_algo")) continue;
    for (const std::string& entry : entries) {
      declared.modules.push_back({declared.method == "awq" ? awq_pattern(entry) : entry, {}});
    }
  }
}

/// Tools add keys of their own. Most only say how the checkpoint was calibrated, so the name has to tell.
void check_nothing_stored_is_unread(const ConfigKeys& keys) {
  const ConfigKeys sparsity = keys.section("sparsity_config");
  if (sparsity.has("format") && !sparsity.equals("format", "dense")) throw unknown_word(sparsity, "format");
  for (const char* key : {"format", "checkpoint_format"}) {
    if (keys.equals(key, "marlin-24") || keys.equals(key, "marlin_24")) throw unknown_word(keys, key);
  }
  constexpr std::array whole_names{"dynamic", "extra_config", "adapter", "store_dtype", "weight_dtype", "weight_bits"};
  constexpr std::array parts{"skip",       "exclu",     "ignor",           "convert", "kv_",         "_kv",
                             "embed",      "lm_head",   "expert",          "moe",     "layer_quant", "quantized_layers",
                             "keep_in_fp", "overrides", "modules_in_block"};
  for (const std::string& name : keys.names()) {
    const auto is_part = [&](const char* part) { return name.find(part) != std::string::npos; };
    if ((std::ranges::count(whole_names, name) > 0 || std::ranges::any_of(parts, is_part)) &&
        keys.is_set_but_unread(name)) {
      throw keys.error(name, "ringsim does not read it under this method");
    }
  }
}

}  // namespace

std::optional<DataType> read_cache_type(const ConfigKeys& keys) {
  std::optional<DataType> cache;
  for (const char* key : {"kv_cache_scheme", "kv_cache_quant_algo", "kv_cache_dtype"}) {
    if (keys.is_section(key)) {
      const ConfigKeys scheme = keys.section(key);
      const int bits = scheme.size("num_bits", 16);
      if (bits != 8 && bits != 16) throw scheme.error("num_bits", "ringsim models caches of 8 and 16 bits");
      if (bits == 8) cache = DataType::fp8;
      continue;
    }
    const std::string type = lower_case(keys.text(key));
    // AutoFP8 calls its fp8 cache "static", after the scales.
    if (type.starts_with("fp8") || type.find("float8") != std::string::npos || type == "int8" || type == "static") {
      cache = DataType::fp8;
    } else if (!type.empty() && type != "none" && type != "auto" && !type.ends_with("16")) {
      throw unknown_word(keys, key);
    }
  }
  return cache;
}

DeclaredQuantization read_declared_quantization(const ConfigKeys& keys, const ConfigKeys& text, bool has_experts) {
  if (keys.is_section("quantization"))
    return read_declared_quantization(keys.section("quantization"), text, has_experts);
  DeclaredQuantization declared{.method = read_method_name(keys)};
  const auto* method = std::ranges::find(quantization_methods, declared.method, &QuantizationMethod::name);
  if (method == quantization_methods.end()) throw unknown_word(keys, "quant_method");
  if (keys.flag("dequantize", false)) return {};
  method->read(keys, declared);
  // This method has kernels for routed experts only.
  if (declared.method == "mxfp4" && has_experts)
    declared.modules.push_back({"experts", std::exchange(declared.linear, {})});
  if (declared.method == "fp8" || declared.method == "mxfp8") {
    if (const auto scheme = read_expert_scheme(keys, text)) declared.modules.push_back({"experts", *scheme});
    if (keys.has("moe_quant_algo")) {
      for (const char* key : {"quantized_layers", "moe_quant_format"}) keys.accept(key);  // they repeat it
    }
  }
  declared.kv_cache = read_cache_type(keys);
  read_wide_modules(keys, declared);
  check_nothing_stored_is_unread(keys);
  return declared;
}

}  // namespace ringsim
