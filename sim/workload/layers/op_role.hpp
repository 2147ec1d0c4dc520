#pragma once

#include <array>

#include "sim/core/names.hpp"

namespace ringsim {

/// What an op is for.
enum class OpRole {
  norm,
  modulation,
  residual,
  stream_mixing,
  layer_input,
  qkv_projection,
  latent_norm,
  qk_norm,
  rotary,
  transposition,
  head_router,
  compressor,
  indexer,
  attention,
  head_gate,
  output_projection,
  scan_input_projection,
  scan_exchange,
  convolution,
  scan,
  delta_rule,
  scan_correction,
  gated_norm,
  scan_output_projection,
  ffn_up,
  ffn_activation,
  ffn_down,
  router,
  gating_residual,
  expert_latent,
  dispatch,
  expert_sort,
  routed_experts,
  combine,
  shared_up,
  shared_activation,
  shared_down,
  embedding,
  vision,
  mtp_projection,
  final_norm,
  logits,
  loss,
  sampling,
  head_transposition,
  optimizer,
};

/// Neighbouring kernels of one group are timed as one operation, which a timeline shows under the group's name.
enum class OpGroup {
  norms,
  projections,
  attention,
  indexer,
  recurrent_mixer,
  scan,
  delta_rule,
  ffn,
  experts,
  embedding,
  vision,
  head,
  loss,
  transpose_heads,
  optimizer,
  attention_backward,
  busiest_experts,
  stall
};
template <>
inline constexpr auto enum_names<OpGroup> = std::array{"norms",
                                                       "projections",
                                                       "attention",
                                                       "indexer",
                                                       "recurrent mixer",
                                                       "scan",
                                                       "delta rule",
                                                       "ffn",
                                                       "experts",
                                                       "embedding",
                                                       "vision",
                                                       "head",
                                                       "loss",
                                                       "transpose heads",
                                                       "optimizer",
                                                       "attention backward",
                                                       "busiest experts",
                                                       "stall"};

constexpr const char* label_of(OpGroup group) { return enum_names<OpGroup>[static_cast<int>(group)]; }

constexpr OpGroup group_of(OpRole role) {
  switch (role) {
    case OpRole::norm:
    case OpRole::modulation:
    case OpRole::residual:
    case OpRole::stream_mixing:
    case OpRole::layer_input:
      return OpGroup::norms;
    case OpRole::qkv_projection:
    case OpRole::latent_norm:
    case OpRole::qk_norm:
    case OpRole::rotary:
    case OpRole::transposition:
    case OpRole::head_router:
    case OpRole::head_gate:
    case OpRole::compressor:
    case OpRole::output_projection:
      return OpGroup::projections;
    case OpRole::attention:
      return OpGroup::attention;
    case OpRole::indexer:
      return OpGroup::indexer;
    case OpRole::delta_rule:
      return OpGroup::delta_rule;
    case OpRole::convolution:
    case OpRole::scan_input_projection:
    case OpRole::scan_exchange:
    case OpRole::scan_correction:
    case OpRole::gated_norm:
    case OpRole::scan_output_projection:
      return OpGroup::recurrent_mixer;
    case OpRole::scan:
      return OpGroup::scan;
    case OpRole::ffn_up:
    case OpRole::ffn_activation:
    case OpRole::ffn_down:
      return OpGroup::ffn;
    case OpRole::router:
    case OpRole::gating_residual:
    case OpRole::expert_latent:
    case OpRole::dispatch:
    case OpRole::expert_sort:
    case OpRole::routed_experts:
    case OpRole::combine:
    case OpRole::shared_up:
    case OpRole::shared_activation:
    case OpRole::shared_down:
      return OpGroup::experts;
    case OpRole::embedding:
      return OpGroup::embedding;
    case OpRole::vision:
      return OpGroup::vision;
    case OpRole::mtp_projection:
    case OpRole::final_norm:
    case OpRole::logits:
      return OpGroup::head;
    case OpRole::loss:
    case OpRole::sampling:
      return OpGroup::loss;
    case OpRole::head_transposition:
      return OpGroup::transpose_heads;
    case OpRole::optimizer:
      return OpGroup::optimizer;
  }
  throw InternalError("an op has no role");
}

}  // namespace ringsim
