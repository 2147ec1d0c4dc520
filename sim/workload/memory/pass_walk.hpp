#pragma once

#include <algorithm>
#include <ranges>
#include <span>

#include "sim/workload/memory/ledger.hpp"

namespace ringsim {

/// Tells a ledger of the tensors that one pass through one unit makes and frees.
template <typename Ledger>
class PassWalk {
 public:
  PassWalk(Ledger& ledger, const LayerProgram& program) : ledger_(ledger), program_(program) {}

  /// Of inference, which saves nothing.
  void infer() {
    for (const LayerOp& op : program_.ops) hold_briefly(op, Lifetime::temporary | Lifetime::forward);
  }

  /// Leaves what is kept for backward.
  void forward() {
    for (const LayerOp& op : program_.ops) {
      run_and_save(op);
      if (op.is_dropped(program_.recompute)) free(op, saved_lifetimes);
    }
  }

  /// Frees that, and leaves the gradients of the unit's input and weights.
  void backward() {
    for (const LayerOp& op : program_.ops) allocate(op, Lifetime::whole_backward);
    const auto waits = [&](const LayerOp& op) {
      return std::holds_alternative<const Attention*>(op.work) && !op.is_dropped(program_.recompute);
    };
    const auto& ops = program_.ops;
    const auto kept_attention = program_.recomputes_lazily ? std::ranges::find_if(ops, waits) : ops.end();
    if (kept_attention == ops.end()) return recompute_and_differentiate(ops);
    recompute_and_differentiate({kept_attention + 1, ops.end()});
    recompute_and_differentiate({ops.begin(), kept_attention + 1});
  }

  void free_gradients() {
    for (const LayerOp& op : program_.ops) free(op, Lifetime::whole_backward | Lifetime::rest_of_backward);
  }

  // What is kept leaves for the host, and comes back.
  void free_kept() {
    for (const LayerOp& op : program_.ops) {
      if (!op.is_dropped(program_.recompute)) free(op, saved_lifetimes);
    }
  }
  void allocate_kept() {
    for (const LayerOp& op : program_.ops) {
      if (!op.is_dropped(program_.recompute)) allocate(op, saved_lifetimes);
    }
  }

 private:
  void run_and_save(const LayerOp& op) {
    allocate(op, Lifetime::forward | saved_lifetimes);
    ledger_.mark(&op);
    free(op, Lifetime::forward);
  }

  void recompute_and_differentiate(std::span<const LayerOp> ops) {
    for (const LayerOp& op : ops) {
      if (op.is_dropped(program_.recompute)) run_and_save(op);
    }
    for (const LayerOp& op : ops | std::views::reverse) {
      free(op, Lifetime::saved_output);
      allocate(op, Lifetime::rest_of_backward);
      hold_briefly(op, Lifetime::temporary | Lifetime::backward);
      free(op, Lifetime::saved);
    }
  }

  Allocation allocation_of(const LayerOp& op, const LayerTensor& tensor) const {
    const bool is_kept = tensor.item == MemoryItem::working_layer && is_among(tensor.lifetime, saved_lifetimes) &&
                         !op.is_dropped(program_.recompute);
    return {tensor.name, tensor.bytes, is_kept ? MemoryItem::activations : tensor.item, MemoryPool::compute,
            tensor.pieces};
  }

  void allocate(const LayerOp& op, Lifetime lifetimes) {
    if (!is_among(op.lifetimes, lifetimes)) return;
    for (const LayerTensor& tensor : program_.tensors_of(op)) {
      if (is_among(tensor.lifetime, lifetimes)) ledger_.allocate(allocation_of(op, tensor));
    }
  }
  void free(const LayerOp& op, Lifetime lifetimes) {
    if (!is_among(op.lifetimes, lifetimes)) return;
    for (const LayerTensor& tensor : program_.tensors_of(op)) {
      if (is_among(tensor.lifetime, lifetimes)) ledger_.free(allocation_of(op, tensor));
    }
  }
  void hold_briefly(const LayerOp& op, Lifetime lifetimes) {
    allocate(op, lifetimes);
    ledger_.mark(&op);
    free(op, lifetimes);
  }

  Ledger& ledger_;
  const LayerProgram& program_;
};

}  // namespace ringsim
