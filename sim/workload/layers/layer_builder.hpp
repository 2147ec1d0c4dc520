#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "sim/workload/layers/layer_context.hpp"
#include "sim/workload/layers/layer_program.hpp"
#include "sim/workload/layers/module_facts.hpp"

namespace ringsim {

/// Builds one unit's program from the ops that all kinds of layer are made of.
class LayerBuilder {
 public:
  using WeightNames = std::initializer_list<std::string_view>;

  LayerBuilder(const LayerContext& of_context, const Partition& of_partition, const WeightContext& of_sizes,
               WeightList listed, const WeightStorage& storage);

  const LayerContext context;
  const Partition& partition;
  const WeightContext& sizes;
  const ModuleFacts facts;
  const Placement placement;
  const int tensor;
  const std::int64_t hidden;
  const double tokens;      // of the tensor group
  const double own_tokens;  // of this rank between products: its share under sequence parallelism, else all
  const WeightList weights;
  const WeightStorage stored;

  /// Room for the usual number of ops, since a search builds a program for every candidate.
  void reserve(int ops);

  /// Later ops are dropped by this recompute.
  void start(std::optional<Recompute> repeated_from, bool sliced = false);
  std::optional<Recompute> repeated_from() const { return repeated_from_; }
  /// Whether backward computes this module again on its own.
  bool repeats(RecomputedModule module) const;
  /// What drops the ops of a module that `usual` would drop otherwise.
  Recompute dropping(RecomputedModule module, Recompute usual) const {
    return repeats(module) ? Recompute::none : usual;
  }

  LayerOp& add(OpRole role, const LayerWork& work, std::initializer_list<LayerTensor> tensors = {});
  /// Gives the last op one more tensor.
  void hold(const LayerTensor& held);
  /// Gives it the gradient of these weights, for as long as the sharding code leaves that whole.
  void hold_weight_gradient(double elements, double copies = 1);
  /// A tensor that is made once, and serves every layer of a GPU.
  void share_buffer(double bytes) { program_.shared_buffer_bytes += bytes; }
  void own_buffer(double bytes) { program_.own_buffer_bytes += bytes; }
  /// Saves a tensor for the backward pass of an op with this role.
  void keep(OpRole role, const char* name, double bytes) { add(role, {}, {saved(name, bytes)}); }
  void elementwise(OpRole role, double elements, double forward_bytes, double backward_bytes, int launches = 1);
  void collective(OpRole role, Collective collective, const Group& group, double bytes, Cause cause);

  /// Multiplies by the listed matrices, which have one input and run as one product.
  void project(OpRole role, WeightNames names) { linear(role, product(names)); }
  /// The two halves of project(), for a product that needs changing. It saves nothing: its input belongs to the op that
  /// made it.
  Linear product(WeightNames names);
  void linear(OpRole role, const Linear& linear);
  /// For matrices that an op reads in a kernel of its own.
  void read_weights(WeightNames names, const Storage& storage);

  LayerOp& last_op() { return program_.ops.back(); }
  LayerOp* last_product();
  bool recomputes_by_operator() const;
  /// Under per-operator recomputation, keeps this share of the last product's output and repeats only the rest.
  void keep_product(double share);
  /// And the result of its reduce-scatter, where the policy sees one.
  void keep_reduction();

  /// What a norm does with its input and its output.
  struct NormUse {
    bool is_checkpoint = false;  // the input is kept under any recomputation
    bool saves_output = true;
    int readers = 1;  // matrices that read the output, where each is a module of its own
    bool scales_in_fp32 = false;
  };
  /// With the input that it saves. The norm itself, with its output, is dropped by `repeated_from`.
  void norm(OpRole role, double elements, const NormUse& use, std::optional<Recompute> repeated_from);
  void norm(OpRole role, double elements) { norm(role, elements, {}, repeated_from_); }
  /// The input of a product under LoRA and autocast, which each adapter saves a cast of.
  bool adapters_cast() const;

  /// Bytes of an element that only a low-precision product reads again.
  double product_input_bytes() const { return saved_input_bytes(context); }

  /// Throws InternalError unless the ops have read each matrix that can be quantized, once.
  LayerProgram finish(UnitKind kind, std::string name);

 private:
  Weights::Share& share_of(const Weight& weight) {
    return weight.routed ? program_.weights.expert : program_.weights.dense;
  }
  void count_read(const Weight& matrix);

  LayerProgram program_;
  std::optional<Recompute> repeated_from_ = Recompute::keep_attention;
  bool sliced_ = false;
  double read_elements_ = 0;  // of matrices that can be quantized
};

}  // namespace ringsim
