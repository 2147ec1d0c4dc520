#include "sim/import/jobs/torchtitan_model.hpp"

#include <algorithm>

#include "sim/core/arithmetic.hpp"

namespace ringsim {
namespace {

/// A flavor of torchtitan's models/*/__init__.py. One without a preset of its own has the sizes in which it differs.
struct TitanFlavor {
  std::string_view name;  // in lower case, and with nothing between the family and the size
  const char* preset;
  int layers = 0;
  int hidden = 0;
  int heads = 0;
  int head_dim = 0;
  int ffn = 0;
  bool is_tied = false;
};

constexpr std::array<TitanFlavor, 21> titan_flavors{{
    {"llama27b", "llama-2-7b"},
    {"llama31b", "llama-3.1-8b", 16, 2048, 32, 64, 8192, true},
    {"llama33b", "llama-3.1-8b", 28, 3072, 24, 128, 8192, true},
    {"llama38b", "llama-3.1-8b"},
    {"llama370b", "llama-3.1-70b"},
    {"llama3405b", "llama-3.1-405b"},
    {"llama417bx16e", "llama-4-scout"},
    {"qwen306b", "qwen3-8b", 28, 1024, 16, 128, 3072, true},
    {"qwen317b", "qwen3-8b", 28, 2048, 16, 128, 6144, true},
    {"qwen34b", "qwen3-8b", 36, 2560, 32, 128, 9728, true},
    {"qwen38b", "qwen3-8b"},
    {"qwen314b", "qwen3-8b", 40, 5120, 40, 128, 17408},
    {"qwen332b", "qwen3-32b"},
    {"qwen330ba3b", "qwen3-30b-a3b"},
    {"qwen3235ba22b", "qwen3-235b-a22b"},
    {"qwen3527b", "qwen3.6-27b"},
    {"qwen3535ba3b", "qwen3.5-35b-a3b"},
    {"deepseekv316b", "deepseek-v2-lite"},
    {"deepseekv3671b", "deepseek-v3"},
    {"gptoss20b", "gpt-oss-20b"},
    {"gptoss120b", "gpt-oss-120b"},
}};

/// The fields of the dataclass that releases before 0.3 print.
void sketch_titan_arguments(const JobSettings& settings, ModelSketch& sketch) {
  JobDraft& sizes = sketch.sizes;
  const auto copy = [&](const char* key, const char* names) {
    if (settings.has(names)) sizes.set(key, settings.count(names));
  };
  copy("layers", "model_args.n_layers");
  copy("hidden", "model_args.dim");
  copy("vocab", "model_args.vocab_size|model_spec.model.vocab_size");
  copy("heads", "model_args.n_heads");
  copy("mtp_layers", "num_mtp_layers");
  copy("experts", "model_args.moe_args.num_experts");
  const Sourced<std::int64_t> multiple = settings.degree("model_args.multiple_of");
  const bool is_llama = multiple.is_given() && settings.has("model_args.dim") && settings.has("model_args.n_heads") &&
                        settings.has("model_args.n_layers") && settings.raw("model_args.moe_args") == nullptr &&
                        settings.raw("model_args.moe_enabled") == nullptr;
  if (!is_llama) {
    if (!*settings.flag("model_args.moe_enabled", true))
      std::erase_if(sizes.entries, [](const auto& size) { return size.key == "experts"; });
    return;
  }
  const Sourced<std::int64_t> hidden = settings.degree("model_args.dim");
  const Sourced<std::int64_t> heads = settings.degree("model_args.n_heads");
  const double factor = std::min(*settings.number("model_args.ffn_dim_multiplier", 1), 1000.0);
  const std::int64_t plain_ffn = 8 * *hidden / 3;
  sizes.set("kv_heads", settings.has("model_args.n_kv_heads") ? settings.degree("model_args.n_kv_heads") : heads);
  sizes.set("head_dim", *hidden / *heads, heads.origin);
  sizes.set("ffn", round_up(static_cast<std::int64_t>(factor * plain_ffn), *multiple), multiple.origin);
  sizes.set("gated", true, multiple.origin);
  sketch.is_whole = true;
}

}  // namespace

ModelSketch torchtitan_model_sketch(const JobSettings& settings) {
  ModelSketch sketch;
  const Sourced<std::string> flavor = settings.name("model.flavor|model_spec.flavor");
  // A recipe's function is named for both, and may go on.
  const Sourced<std::string> recipe = settings.text("config|recipe");
  const std::string name =
      squeezed_name(flavor.is_given() ? *settings.name("model.name|model_spec.name") + *flavor : *recipe);
  sketch.preset.origin = (flavor.is_given() ? flavor : recipe).origin;
  const auto* known =
      std::ranges::find_if(titan_flavors, [&](const TitanFlavor& one) { return name.starts_with(one.name); });
  if (known != titan_flavors.end()) {
    sketch.preset.value = known->preset;
    for (const auto& [key, size] : {std::pair{"layers", known->layers},
                                    {"hidden", known->hidden},
                                    {"heads", known->heads},
                                    {"head_dim", known->head_dim},
                                    {"ffn", known->ffn}}) {
      if (size > 0) sketch.sizes.set(key, size, sketch.preset.origin, "of this flavor");
    }
    if (known->is_tied) sketch.sizes.set("tied_embeddings", true, sketch.preset.origin, "of this flavor");
  }
  sketch_titan_arguments(settings, sketch);
  sketch.parameters = settings.number("log.parameters");
  return sketch;
}

}  // namespace ringsim
