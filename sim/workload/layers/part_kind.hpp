#pragma once

// A layer has two parts, a mixer and a feed-forward part. Each kind of part answers the questions below in a file of
// its own, and the rest of the simulator asks it. docs/extending.md shows how to add one.

#include <array>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/workload/layers/key_reach.hpp"
#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/layers/weight_list.hpp"
#include "sim/workload/layout/degree_limits.hpp"

namespace ringsim {

class LayerBuilder;

struct PairFlops {
  double per_pair = 0;  // of a query and a key
  KeyReach reach;
};

/// Forward FLOPs, beyond those of the listed matrices.
struct PartFlops {
  double per_token = 0;
  std::array<PairFlops, 2> attention{};
  PairFlops indexer;  // it is trained on its picks alone, so only forward is quadratic
};

/// What inference keeps of one sequence, before it is split over GPUs.
struct PartCache {
  double elements_per_token = 0;  // of the whole context
  std::int64_t windowed_elements_per_token = 0;
  std::int64_t window = 0;  // tokens that it keeps those of
  double indexer_elements_per_token = 0;
  std::int64_t state_elements = 0;  // whatever the context
  std::int64_t state_bytes = 0;
  const char* state_name = "";
};

struct PartRemarks {
  /// What it has beyond a dense transformer. A result names those that no validated run of its class had.
  std::vector<std::string_view> mechanisms;
  std::vector<std::string> notes;  // for the result
};

/// No question has a default answer, so a kind that leaves one out does not compile.
template <typename Part>
class PartKind {
 public:
  /// Lists what one rank holds.
  virtual void list_weights(const Part& part, const WeightContext& sizes, WeightList& weights) const = 0;
  /// Appends the forward pass of one rank, between the layer's norm and its residual sum.
  virtual void add_ops(const Part& part, LayerBuilder& builder) const = 0;
  virtual PartFlops flops(const Part& part) const = 0;
  virtual PartCache cache(const Part& part, std::int64_t hidden) const = 0;
  /// What one GPU holds of that cache, at the workload's context.
  virtual double rank_cache_bytes(const Part& part, const LayerContext& context) const = 0;
  virtual DegreeLimits limits(const Part& part, const LayerContext& context) const = 0;
  /// For `ringsim model`.
  virtual std::string describe(const Part& part) const = 0;
  virtual PartRemarks remarks(const Part& part, const LayerContext& context) const = 0;

 protected:
  ~PartKind() = default;
};

const PartKind<Attention>& kind_of(const Attention& part);
const PartKind<Mamba>& kind_of(const Mamba& part);
const PartKind<DeltaNet>& kind_of(const DeltaNet& part);
const PartKind<DenseFfn>& kind_of(const DenseFfn& part);
const PartKind<Moe>& kind_of(const Moe& part);

template <typename Part>
concept DescribedPart = requires(const Part& part) {
  { kind_of(part) } -> std::same_as<const PartKind<Part>&>;
};

/// Calls `use(kind, part)` with a layer's mixer or feed-forward part, unless it has none.
template <DescribedPart... Parts, typename Use>
void with_part(const std::variant<std::monostate, Parts...>& held, const Use& use) {
  std::visit(
      [&]<typename Part>(const Part& part) {
        if constexpr (!std::same_as<Part, std::monostate>) use(kind_of(part), part);
      },
      held);
}

template <typename Use>
void for_each_part(const Layer& layer, const Use& use) {
  with_part(layer.mixer, use);
  with_part(layer.feed_forward, use);
}

/// An attention workload runs nothing but attention.
template <typename Part>
constexpr bool is_run(const Part& /*part*/, WorkloadKind workload) {
  return workload != WorkloadKind::attention || std::same_as<Part, Attention>;
}

}  // namespace ringsim
