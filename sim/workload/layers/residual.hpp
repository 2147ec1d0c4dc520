#pragma once

// How a part of a layer gets its input from the residual stream, and puts its output back. Usually it reads the stream
// and adds to it. DeepSeek-V4's hyper-connections mix several streams, and Kimi K3's attention residuals mix the sums
// of earlier blocks of layers.

#include "sim/workload/layers/weight_list.hpp"

namespace ringsim {

class LayerBuilder;

enum class StreamReader { first_part, later_part, head };

inline bool mixes_streams(const WeightContext& sizes) { return sizes.residual_streams > 1 || sizes.residual_block > 0; }

/// For `copies` readers of one kind.
void list_mixing_weights(StreamReader reader, const WeightContext& sizes, WeightList& weights, double copies = 1);

/// Makes the reader's input, where the streams are mixed. For a layer's first part, they are the layer's checkpoint.
void add_stream_read(LayerBuilder& builder, StreamReader reader);
void add_stream_write(LayerBuilder& builder);

}  // namespace ringsim
