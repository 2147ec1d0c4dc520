#include <fmt/core.h>

#include "sim/scenario/sections/model_part_keys.hpp"

namespace ringsim {
namespace {

bool has_delta_net(const ModelSpec& spec) { return spec.has<DeltaNet>(); }

void complete_delta_net(const GivenKeys& keys, const ModelSpec& /*before*/, ModelSpec& spec) {
  DeltaNet& net = spec.part<DeltaNet>();
  if (!keys.has("delta_net")) keys.require_size(net.value_heads, "delta_net");
  GivenKeys{keys.blame({"delta_net"})}.require_size(net.value_heads, "value_heads");
  if (net.key_heads == 0) net.key_heads = net.value_heads;
  if (net.value_heads % net.key_heads != 0) {
    throw keys.blame({"delta_net"})
        .error(fmt::format("{} key heads do not divide {} value heads", net.key_heads, net.value_heads));
  }
}

}  // namespace

PartKeys keys_of_kind(const DeltaNet& /*kind*/) {
  const Fields<DeltaNet> fields{
      {"key_heads", "heads of queries and keys; default: as many as values have", &DeltaNet::key_heads,
       as::integer(1, max_heads)},
      {"value_heads", "heads of values, each with a state", &DeltaNet::value_heads, as::integer(1, max_heads)},
      {"key_dim", "size of a query or key head", &DeltaNet::key_dim, as::integer(1, max_head_dim)},
      {"value_dim", "size of a value head", &DeltaNet::value_dim, as::integer(1, max_head_dim)},
      {"conv", "length of the convolution", &DeltaNet::conv, as::integer(1, 64)},
      {"channel_decay", "a decay for each channel of a key (KDA), not one for each head", &DeltaNet::channel_decay,
       as::flag()},
      {"full_rank_gate", "KDA: one matrix gates the output, not a low-rank pair", &DeltaNet::full_rank_gate,
       as::flag()},
      {"fp32_state", "inference keeps the recurrent state in fp32", &DeltaNet::fp32_state, as::flag()}};
  const Field<ModelSpec> field{
      "delta_net", "linear attention: Gated DeltaNet or KDA", fields_schema(fields),
      [=](const Node& node, ModelSpec& out) { read_fields(node, fields, out.part<DeltaNet>()); },
      [=](const ModelSpec& in) { return write_fields(in.part<DeltaNet>(), fields); }};
  return {{field}, "linear attention", has_delta_net, complete_delta_net};
}

}  // namespace ringsim
