#include "tests/kernels/preset_heads.hpp"

#include <gmock/gmock.h>

#include <map>

#include "sim/scenario/presets/presets.hpp"
#include "sim/scenario/sections/model_section.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

TEST(PresetHeads, AreAllAmongThoseWhoseCudnnPlansAreBuilt) {
  std::map<std::pair<int, int>, test::PresetHeads> by_size;
  for (const Preset& preset : test::shipped().all(PresetKind::model)) {
    const Model model = read_model(test::shipped(), parse_document(preset.name, "test", "model"));
    for (const Layer& layer : model.layers) {
      const auto* attention = find_part<Attention>(layer);
      // cuDNN has no kernel for picked or pooled keys, nor for heads above 256.
      if (attention == nullptr || attention->is_sparse() || attention->dim_qk > 256) continue;
      test::PresetHeads& heads = by_size[{attention->dim_qk, attention->dim_v}];
      heads = {attention->dim_qk, attention->dim_v, heads.causal || model.mask == Mask::causal,
               heads.windowed || attention->window > 0};
    }
  }
  std::vector<test::PresetHeads> found;
  found.reserve(by_size.size());
  for (const auto& entry : by_size) found.push_back(entry.second);
  EXPECT_THAT(found, testing::ElementsAreArray(test::preset_heads)) << "update tests/kernels/preset_heads.hpp";
}

}  // namespace
}  // namespace ringsim
