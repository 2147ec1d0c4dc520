#pragma once

#include "sim/workload/attention_writer.hpp"
#include "sim/workload/recipe.hpp"

namespace ringsim {

/// Turns a recipe's items into a block's operations.
class ItemWriter {
 public:
  ItemWriter(const Job& job, const Partition& partition, Step& step)
      : job_(&job), partition_(&partition), step_(&step), attention_(job, partition, step) {}

  void forward(BlockWriter& writer, const Recipe& recipe, int variant);
  /// With whatever it must recompute first.
  void backward(BlockWriter& writer, const Recipe& recipe, int variant);

 private:
  void write(BlockWriter& writer, const Item& item, Pass pass, int variant);
  void linear_forward(BlockWriter& writer, const char* name, const Linear& linear);
  void linear_backward(BlockWriter& writer, const char* name, const Linear& linear);
  void experts(BlockWriter& writer, const char* name, const RoutedExperts& work, Pass pass);

  /// A product and a tensor-parallel collective that comes before or after it.
  void product_with_collective(BlockWriter& writer, const char* name, double product_s, Collective collective,
                               double bytes);
  /// Of each element that the tensor ranks gather for a product.
  double gathered_bytes(const Linear& linear) const;
  int tensor_transfer(BlockWriter& writer, Collective collective, double bytes);
  double product_seconds(const Linear& linear, double rows, double columns, double depth, bool reads_weights);
  double with_narrow_weights(double seconds, double flops, const Storage& storage);
  double adapter_seconds(double rows, double inputs, double outputs);

  const Job* job_;
  const Partition* partition_;
  Step* step_;
  AttentionWriter attention_;
};

/// Whether the item's saved bytes last from forward to backward.
bool is_kept(const Item& item, Recompute recompute);

/// What one micro-batch leaves for a unit's backward pass.
double kept_bytes(const Recipe& recipe, Recompute recompute);

}  // namespace ringsim
