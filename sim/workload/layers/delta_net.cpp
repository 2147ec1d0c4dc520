#include <fmt/core.h>

#include "sim/workload/layers/layer_builder.hpp"
#include "sim/workload/layers/part_kind.hpp"

namespace ringsim {
namespace {

std::int64_t key_channels(const DeltaNet& net) { return std::int64_t{net.key_heads} * net.key_dim; }
std::int64_t value_channels(const DeltaNet& net) { return std::int64_t{net.value_heads} * net.value_dim; }
std::int64_t convolved_channels(const DeltaNet& net) { return 2 * key_channels(net) + value_channels(net); }
bool has_low_rank_gate(const DeltaNet& net) { return net.channel_decay && !net.full_rank_gate; }

class DeltaNetKind final : public PartKind<DeltaNet> {
  void list_weights(const DeltaNet& net, const WeightContext& sizes, WeightList& weights) const override {
    const std::int64_t values = value_channels(net);
    const std::int64_t decays = std::int64_t{net.value_heads} * (net.channel_decay ? net.key_dim : 1);
    const std::int64_t inputs = convolved_channels(net) + (has_low_rank_gate(net) ? 0 : values);
    weights.add_matrix({"input", sizes.hidden, sizes.cut(inputs), Split::column, Matrix::delta_input});
    weights.add_matrix({"steps", sizes.hidden, sizes.cut(net.value_heads + (net.channel_decay ? 0 : decays))});
    if (net.channel_decay) {
      weights.add_matrix({"decay latent", sizes.hidden, net.key_dim});
      weights.add_matrix({"decay", net.key_dim, sizes.cut(decays)});
    }
    if (has_low_rank_gate(net)) {
      weights.add_matrix({"gate latent", sizes.hidden, net.value_dim});
      weights.add_matrix({"gate", net.value_dim, sizes.cut(values)});
    }
    weights.add_matrix({"convolution", net.conv, sizes.cut(convolved_channels(net))});
    weights.add_vector("A and decay bias", net.value_heads + decays);
    weights.add_vector("gated norm", net.value_dim);
    weights.add_matrix({"output", sizes.cut(values), sizes.hidden, Split::row, Matrix::delta_output});
  }

  void add_ops(const DeltaNet& net, LayerBuilder& builder) const override {
    const Partition& partition = builder.partition;
    builder.project(OpRole::scan_input_projection, {"input"});
    builder.add(OpRole::delta_rule,
                DeltaRuleShape{partition.tokens / partition.queries, partition.queries,
                               net.value_heads / builder.tensor, net.key_dim, net.value_dim, net.channel_decay});
    builder.project(OpRole::scan_output_projection, {"output"});
  }

  PartFlops flops(const DeltaNet& net) const override { return {8.0 * value_channels(net) * net.key_dim}; }

  PartCache cache(const DeltaNet& net, std::int64_t /*hidden*/) const override {
    const std::int64_t recurrent = value_channels(net) * net.key_dim;
    const std::int64_t convolved = (net.conv - 1) * convolved_channels(net);
    return {.state_elements = recurrent + convolved,
            .state_bytes = (net.fp32_state ? 4 : 2) * recurrent + (net.fp32_state ? 4 : 2) * convolved,
            .state_name = "Linear attention's state"};
  }

  double rank_cache_bytes(const DeltaNet& net, const LayerContext& context) const override {
    return 1.0 * cache(net, context.hidden).state_bytes / context.layout.tensor;
  }

  DegreeLimits limits(const DeltaNet& net, const LayerContext& /*context*/) const override {
    return {.tensor = net.key_heads};
  }

  std::string describe(const DeltaNet& net) const override {
    return fmt::format("{}, {} heads of {} x {}", net.channel_decay ? "KDA" : "Gated DeltaNet", net.value_heads,
                       net.key_dim, net.value_dim);
  }

  PartRemarks remarks(const DeltaNet& /*net*/, const LayerContext& /*context*/) const override {
    return {.mechanisms = {"linear attention"}};
  }
};

}  // namespace

const PartKind<DeltaNet>& kind_of(const DeltaNet& /*part*/) {
  static constexpr DeltaNetKind kind;
  return kind;
}

}  // namespace ringsim
