#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/cost/gpu_product.hpp"

namespace ringsim {

/// The one of `presets` that `name` spells with other separators or letter case: "DGX H100", "llama3.1_70b".
std::optional<std::string> respelt_preset(std::string_view name, const std::vector<std::string>& presets);

/// The one of `presets` that a Hugging Face id such as "meta-llama/Meta-Llama-3.1-70B-Instruct" stands for. Any word
/// that might mean another shape or number format ("FP8", "Air", "v0.3") leaves it unknown, as does an unknown owner.
std::optional<std::string> preset_of_hub_id(std::string_view id, const std::vector<std::string>& presets);

/// The one of `products` that a datasheet's or the driver's name stands for: "H100-80GB", "NVIDIA A100-SXM4-40GB". A
/// part with other clocks or memory, such as an H100 PCIe, has none.
std::optional<GpuProduct> product_of_gpu_name(std::string_view name, const std::vector<GpuProduct>& products);

/// As suggestion(), but never a preset that lacks a number or a whole word of `name`, since that is another model or
/// GPU.
std::string preset_suggestion(std::string_view name, const std::vector<std::string>& presets);

/// Likewise, where a letter tells products apart too: a V100 is no A100, nor a GH200 a GB200.
std::string hardware_suggestion(std::string_view name, const std::vector<std::string>& presets);

}  // namespace ringsim
