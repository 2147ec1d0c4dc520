#pragma once

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

constexpr LayerTensor saved(const char* name, double bytes) { return {name, bytes, Lifetime::saved}; }
constexpr LayerTensor temporary(const char* name, double bytes) { return {name, bytes, Lifetime::temporary}; }
constexpr LayerTensor buffer(const char* name, double bytes) { return {name, bytes, Lifetime::communication_buffer}; }

/// Appends the ops that all kinds of layer are made of.
class LayerBuilder {
 public:
  LayerBuilder(const Job& of_job, const Partition& of_partition, UnitKind kind, std::string name,
               const Layer* layer = nullptr);

  const Job& job;
  const Partition& partition;
  const Placement placement;
  const int tensor;
  const std::int64_t hidden;
  const double tokens;      // of the tensor group
  const double own_tokens;  // of this rank between products: its share under sequence parallelism, else all
  const WeightStorage stored;

  /// Later ops are dropped by this recompute.
  void start(std::optional<Recompute> repeated_from, bool sliced = false);

  LayerOp& add(OpRole role, const LayerWork& work, std::initializer_list<LayerTensor> tensors = {});
  /// Gives the last op one more tensor.
  void hold(const LayerTensor& held);
  /// Saves a tensor for the backward pass of an op with this role.
  void keep(OpRole role, const char* name, double bytes) { add(role, {}, {saved(name, bytes)}); }
  void elementwise(OpRole role, double elements, double forward_bytes, double backward_bytes, int launches = 1);
  void collective(OpRole role, Collective collective, const Group& group, double bytes, Cause cause);

  /// `inputs` and `outputs` are the whole matrix's. It saves nothing: its input belongs to the op that made it.
  Linear& linear(OpRole role, std::int64_t inputs, std::int64_t outputs, Split split, const Storage& storage);
  /// The same with the sizes of one rank, where they are not an even share.
  Linear& linear(OpRole role, const Linear& local, double whole_parameters);

  /// Under per-operator recomputation, keeps this share of the last product's output and repeats only the rest.
  void keep_product(double share);

  /// Saves its output, but not its input.
  void norm(OpRole role, double elements);
  void dense_ffn(std::int64_t width, bool gated, bool is_shared);

  /// Bytes of an element that only a low-precision product reads again.
  double product_input_bytes() const { return job.workload.precision == DataType::fp8 ? 1 : element_bytes; }

  Weights& weights() { return program_.weights; }
  double adapter_parameters(double inputs, double outputs) const { return job.software.lora_rank * (inputs + outputs); }

  /// `dense_parameters`: of the whole unit. Every rank holds all that are not in a matrix of an op.
  LayerProgram finish(double dense_parameters);

 private:
  LayerProgram program_;
  std::optional<Recompute> repeated_from_;
  bool sliced_ = false;
  double matrix_parameters_ = 0;
};

// The halves of a layer.
void add_attention(LayerBuilder& builder, const Attention& attention);
void add_mamba(LayerBuilder& builder, const Mamba& mamba);
void add_moe(LayerBuilder& builder, const Moe& moe, double routed_parameters);

/// Attention without its projections.
void add_attention_core(LayerBuilder& builder, const Attention& attention);

}  // namespace ringsim
