#pragma once

#include "sim/workload/layers/layer_program.hpp"

namespace ringsim {

/// Appends the ops that all kinds of layer are made of.
class LayerBuilder {
 public:
  LayerBuilder(const Job& of_job, const Partition& of_partition, std::string name, const Layer* layer = nullptr);

  const Job& job;
  const Partition& partition;
  const Placement placement;
  const int tensor;
  const std::int64_t hidden;
  const double tokens;      // of the tensor group
  const double own_tokens;  // of this rank between products: its share under sequence parallelism, else all
  const WeightStorage stored;

  /// Later ops get this name and are dropped by this recompute.
  void start(const char* name, std::optional<Recompute> repeated_from, bool sliced = false);

  LayerOp& add(LayerWork work, double saved_bytes = 0, double working_bytes = 0);
  void keep(double bytes) { add({}, bytes); }
  void elementwise(double elements, double forward_bytes, double backward_bytes, int launches = 1);
  void collective(Collective collective, const Group& group, double bytes, Cause cause);

  /// `inputs` and `outputs` are the whole matrix's. It saves nothing: its input belongs to the op that made it.
  Linear& linear(std::int64_t inputs, std::int64_t outputs, Split split, const Storage& storage);
  /// The same with the sizes of one rank, where they are not an even share.
  Linear& linear(const Linear& local, double whole_parameters);

  /// Under per-operator recomputation, keeps this share of the last product's output and repeats only the rest.
  void keep_product(double share);

  /// Saves its output, but not its input.
  void norm(double elements);
  void dense_ffn(std::int64_t width, bool gated, Matrix up, Matrix down);

  /// Bytes of an element that only a low-precision product reads again.
  double product_input_bytes() const { return job.workload.precision == DataType::fp8 ? 1 : element_bytes; }

  Weights& weights() { return program_.weights; }
  double adapter_parameters(double inputs, double outputs) const { return job.software.lora_rank * (inputs + outputs); }

  /// `dense_parameters`: of the whole unit. Every rank holds all that are not in a matrix of an op.
  LayerProgram finish(double dense_parameters);

 private:
  LayerProgram program_;
  LayerOp current_;
  double matrix_parameters_ = 0;
};

// The halves of a layer.
void add_attention(LayerBuilder& builder, const Attention& attention);
void add_mamba(LayerBuilder& builder, const Mamba& mamba);
void add_moe(LayerBuilder& builder, const Moe& moe, double routed_parameters);

/// Attention without its projections.
void add_attention_core(LayerBuilder& builder, const Attention& attention);

}  // namespace ringsim
