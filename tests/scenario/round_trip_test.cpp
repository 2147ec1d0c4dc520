#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <tuple>

#include "sim/scenario/presets/presets.hpp"
#include "sim/scenario/sections/layout_section.hpp"
#include "sim/scenario/sections/software_section.hpp"
#include "sim/scenario/sections/workload_section.hpp"
#include "tests/support/support.hpp"

namespace ringsim {
namespace {

std::int64_t drawn(std::int64_t min, std::int64_t max) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(min, max + 1));
}

/// From 0 to 1, with all of a double's digits.
double drawn_share() { return drawn(0, 1'000'002) / 1'000'003.0; }

template <typename Enum>
Enum drawn_enum() {
  return static_cast<Enum>(drawn(0, enum_names<Enum>.size() - 1));
}

Node through_json(const Node& node) { return parse_document(json_text(node)); }

TEST(RoundTrip, AWorkloadReadsBackExactly) {
  EXPECT_TRUE(rc::check([] {
    Workload workload{.kind = drawn_enum<WorkloadKind>(),
                      .context = drawn(2, max_context),
                      .seed = static_cast<std::uint32_t>(drawn(0, UINT32_MAX)),
                      .cached = drawn(0, max_context),
                      .capacity_factor = 2 * drawn_share()};
    if (drawn(0, 1) == 1) workload.batch = drawn(1, max_batch);
    if (!workload.batch && workload.kind != WorkloadKind::decode && drawn(0, 1) == 1)
      workload.batch_tokens = drawn(1, max_context);
    if (drawn(0, 1) == 1) workload.mask = drawn_enum<Mask>();
    if (drawn(0, 1) == 1) workload.routing_skew = drawn(0, 1) * drawn_share();
    if (drawn(0, 1) == 1) {
      (drawn(0, 1) == 1 ? workload.documents : workload.document_samples) = {1, workload.context - 1};
    }
    const auto members = [](const Workload& w) {
      return std::tie(w.kind, w.context, w.seed, w.cached, w.capacity_factor, w.batch, w.batch_tokens, w.mask,
                      w.routing_skew, w.documents, w.document_samples);
    };
    const Workload again = read_workload(through_json(write_fields(workload, workload_fields())), Model{}, max_gpus);
    return members(again) == members(workload);
  }));
}

TEST(RoundTrip, ALayoutReadsBackExactly) {
  EXPECT_TRUE(rc::check([] {
    Layout layout{.ring = static_cast<int>(drawn(1, max_gpus)), .tokens = drawn_enum<TokenLayout>()};
    if (drawn(0, 1) == 1) layout.data = drawn(1, max_gpus);
    if (drawn(0, 1) == 1) layout.exchange = drawn_enum<Exchange>();
    layout.stage_layers.assign(drawn(0, 3), static_cast<int>(drawn(0, 9)));
    for (Axis& axis : layout.order) std::swap(axis, layout.order.at(drawn(0, 4)));
    const auto members = [](const Layout& l) {
      return std::tie(l.ring, l.tokens, l.data, l.exchange, l.stage_layers, l.order);
    };
    Layout again;
    read_fields(through_json(write_fields(layout, layout_fields())), layout_fields(), again);
    return members(again) == members(layout);
  }));
}

TEST(RoundTrip, SoftwareReadsBackExactlyWhateverItsName) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<Preset>& all = test::shipped().all(PresetKind::software);
    Software software = read_software(test::shipped(), Node::string(all.at(drawn(0, std::ssize(all) - 1)).name), "");
    const std::vector<std::string> names{software.name, "IDEAL", "null", "12", "a: \"b\" # c"};
    software.name = names.at(drawn(0, 4));
    software.recompute = drawn_enum<Recompute>();
    software.launch_time_s = 1e-4 * drawn_share();
    software.runtime_reserve_bytes = 1e10 * drawn_share();
    software.fragmentation = drawn_share();
    software.offload.assign(drawn(0, 1), drawn_enum<Offload>());
    for (TraitRules* rules : {&software.refusals, &software.caveats}) {
      std::erase_if(*rules, [](const auto& /*rule*/) { return drawn(0, 3) == 0; });
      for (auto& [name, rule] : *rules) rule.because += drawn(0, 3) == 0 ? " here" : "";
      if (drawn(0, 1) == 0) (*rules)["ours"] = {.because = "we say so"};
    }
    const auto members = [](const Software& s) {
      return std::tie(s.name, s.ideal, s.features, s.refusals, s.caveats, s.overlap_pipeline, s.zero, s.recompute,
                      s.launch_time_s, s.runtime_reserve_bytes, s.fragmentation, s.offload, s.ring_gradients,
                      s.logit_bytes, s.memory_fraction);
    };
    const Software again =
        read_software(test::shipped(), through_json(write_software(test::shipped(), software)), "serving");
    return members(again) == members(software);
  }));
}

}  // namespace
}  // namespace ringsim
