#pragma once

#include <algorithm>
#include <array>

namespace ringsim {

/// What an op is for. A new role needs a row in `op_roles`.
enum class OpRole {
  norm,
  modulation,
  residual,
  qkv_projection,
  latent_norm,
  qk_norm,
  rotary,
  transposition,
  head_router,
  attention,
  head_gate,
  output_projection,
  scan_input_projection,
  scan_exchange,
  scan,
  scan_correction,
  gated_norm,
  scan_output_projection,
  ffn_up,
  ffn_activation,
  ffn_down,
  router,
  dispatch,
  routed_experts,
  combine,
  shared_up,
  shared_activation,
  shared_down,
  embedding,
  final_norm,
  logits,
  loss,
  sampling,
  head_transposition,
  optimizer,
};

struct OpRoleNames {
  OpRole role;
  const char* name;
  const char* label;  // in timelines, where neighbours with one label merge
};

inline constexpr auto op_roles = std::to_array<OpRoleNames>({
    {OpRole::norm, "norm", "norms"},
    {OpRole::modulation, "modulation", "norms"},
    {OpRole::residual, "residual", "norms"},
    {OpRole::qkv_projection, "qkv_projection", "projections"},
    {OpRole::latent_norm, "latent_norm", "projections"},
    {OpRole::qk_norm, "qk_norm", "projections"},
    {OpRole::rotary, "rotary", "projections"},
    {OpRole::transposition, "transposition", "projections"},
    {OpRole::head_router, "head_router", "projections"},
    {OpRole::attention, "attention", "attention"},
    {OpRole::head_gate, "head_gate", "projections"},
    {OpRole::output_projection, "output_projection", "projections"},
    {OpRole::scan_input_projection, "scan_input_projection", "mamba"},
    {OpRole::scan_exchange, "scan_exchange", "mamba"},
    {OpRole::scan, "scan", "scan"},
    {OpRole::scan_correction, "scan_correction", "mamba"},
    {OpRole::gated_norm, "gated_norm", "mamba"},
    {OpRole::scan_output_projection, "scan_output_projection", "mamba"},
    {OpRole::ffn_up, "ffn_up", "ffn"},
    {OpRole::ffn_activation, "ffn_activation", "ffn"},
    {OpRole::ffn_down, "ffn_down", "ffn"},
    {OpRole::router, "router", "experts"},
    {OpRole::dispatch, "dispatch", "experts"},
    {OpRole::routed_experts, "routed_experts", "experts"},
    {OpRole::combine, "combine", "experts"},
    {OpRole::shared_up, "shared_up", "experts"},
    {OpRole::shared_activation, "shared_activation", "experts"},
    {OpRole::shared_down, "shared_down", "experts"},
    {OpRole::embedding, "embedding", "embedding"},
    {OpRole::final_norm, "final_norm", "head"},
    {OpRole::logits, "logits", "head"},
    {OpRole::loss, "loss", "loss"},
    {OpRole::sampling, "sampling", "loss"},
    {OpRole::head_transposition, "head_transposition", "transpose heads"},
    {OpRole::optimizer, "optimizer", "optimizer"},
});
static_assert(op_roles.back().role == OpRole::optimizer && op_roles.size() == static_cast<int>(OpRole::optimizer) + 1 &&
                  std::ranges::is_sorted(op_roles, {}, &OpRoleNames::role),
              "op_roles needs one row for each role, in the enum's order");

constexpr const char* role_name(OpRole role) { return op_roles[static_cast<int>(role)].name; }
constexpr const char* label_of(OpRole role) { return op_roles[static_cast<int>(role)].label; }

}  // namespace ringsim
