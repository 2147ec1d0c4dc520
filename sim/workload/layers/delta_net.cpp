#include <fmt/core.h>

#include <algorithm>

#include "sim/workload/documents/documents.hpp"
#include "sim/workload/layers/part_kind.hpp"
#include "sim/workload/layers/recurrent_mixer.hpp"

namespace ringsim {
namespace {

constexpr double delta_chunk_tokens = 64;  // FLA's

constexpr RecurrenceText delta_net_text{
    {"the key heads that linear attention exchanges unless software.scan_exchange is pass_state",
     "Linear attention's key heads", "software.scan_exchange=pass_state"},
    "linear attention that passes its state needs runs of tokens"};

std::int64_t key_channels(const DeltaNet& net) { return std::int64_t{net.key_heads} * net.key_dim; }
std::int64_t value_channels(const DeltaNet& net) { return std::int64_t{net.value_heads} * net.value_dim; }
std::int64_t convolved_channels(const DeltaNet& net) { return 2 * key_channels(net) + value_channels(net); }
std::int64_t decay_channels(const DeltaNet& net) {
  return std::int64_t{net.value_heads} * (net.channel_decay ? net.key_dim : 1);
}
bool has_low_rank_gate(const DeltaNet& net) { return net.channel_decay && !net.full_rank_gate; }

/// Q, K, V, the output's gate, the decays and the step sizes.
std::int64_t projected_channels(const DeltaNet& net) {
  return convolved_channels(net) + value_channels(net) + decay_channels(net) + net.value_heads;
}

/// The ring's order is not the one slice for each rank that passing a state needs.
bool reorders_tokens(const LayerContext& context) {
  return context.layout.ring > 1 && (context.layout.tokens != TokenLayout::contiguous ||
                                     (context.software.splits_documents && packs_documents(context.workload)));
}

/// Automodel, whose layers are Transformers', reorders by gathering the whole sequence. Megatron sends each token once.
bool reorders_by_gathering(const Software& software) { return software.modules == Modules::transformers; }

/// The layer on one rank, with the tensors of FLA's chunked kernels in training.
class DeltaNetOps {
 public:
  DeltaNetOps(const DeltaNet& layer, LayerBuilder& builder)
      : builder_(builder), share_(builder), own_(layer), tokens_(share_.tokens()) {
    own_.key_heads /= share_.head_parts;
    own_.value_heads /= share_.head_parts;
  }

  void add() {
    const bool reorders = share_.passes_state && reorders_tokens(builder_.context);
    if (reorders) reorder(true);
    project_inputs();
    exchange_recurrent_heads(builder_, share_, projected_channels(own_));
    convolve();
    normalise_keys();
    if (share_.passes_state) pass_state();
    apply_rule();
    gate_output();
    exchange_recurrent_heads(builder_, share_, value_channels(own_));
    builder_.keep(OpRole::scan_output_projection, "input",
                  builder_.product_input_bytes() * tokens_ * value_channels(own_));
    builder_.project(OpRole::scan_output_projection, {"output"});
    if (reorders) reorder(false);
  }

 private:
  /// Of a 16-bit tensor with this many values for each token.
  double bytes(double width) const { return element_bytes * tokens_ * width; }

  /// Inference holds the projections until the output is gated, and training saves them.
  LayerTensor projections() const {
    return in_forward("projections", builder_.facts.trains ? 0 : bytes(projected_channels(own_)));
  }

  void reorder(bool is_input) {
    const double elements = builder_.own_tokens * builder_.hidden;
    if (!reorders_by_gathering(builder_.context.software)) {
      builder_.elementwise(OpRole::scan_exchange, elements, 8, 8, 2);  // by receiver, and then by position
      builder_.collective(OpRole::scan_exchange, Collective::all_to_all, share_.ranks, element_bytes * elements,
                          Cause::ring);
      return;
    }
    const double whole = share_.ranks.size * elements;
    gather(element_bytes * whole, Collective::all_reduce);
    // The pieces are joined, and the input is then sorted whole. The projections save a view of it.
    const double copies = is_input ? 2 : 1;
    builder_.add(OpRole::scan_exchange, Elementwise{4 * copies * whole, 4 * copies * whole, 2},
                 {saved_output("whole sequence", is_input ? element_bytes * whole : 0),
                  temporary("joined pieces", copies * element_bytes * whole)});
  }

  void gather(double gathered_bytes, Collective backward) {
    builder_.add(OpRole::scan_exchange,
                 BlockingCollective{{Collective::all_gather, share_.ranks}, gathered_bytes, Cause::ring, backward},
                 {{"gathered", gathered_bytes, Lifetime::forward | Lifetime::backward}});
  }

  void project_inputs() {
    builder_.project(OpRole::scan_input_projection, {"input"});
    // The small products read the tokens that the first one has gathered.
    const auto project = [&](std::string_view name) {
      Linear product = builder_.product({name});
      product.rows = builder_.tokens;
      builder_.linear(OpRole::scan_input_projection, product);
      return element_bytes * product.rows * product.outputs;
    };
    const auto project_through = [&](std::string_view latent, std::string_view name) {
      builder_.keep(OpRole::scan_input_projection, "latent", project(latent));
      project(name);
    };
    project("steps");
    if (own_.channel_decay) project_through("decay latent", "decay");
    if (has_low_rank_gate(own_)) project_through("gate latent", "gate");
  }

  void convolve() {
    const double channels = convolved_channels(own_);
    const double halo_bytes = element_bytes * share_.batch * (own_.conv - 1) * channels;
    if (share_.passes_state && halo_bytes > 0) gather(share_.ranks.size * halo_bytes, Collective::all_gather);
    // Inference reads and writes the last tokens in its cache. Backward repeats the convolution for its activation.
    const double cache_traffic = builder_.facts.trains ? 0 : 2 * halo_bytes;
    builder_.add(OpRole::convolution, Elementwise{2 * bytes(channels) + cache_traffic, 5 * bytes(channels)},
                 {saved("projections", bytes(projected_channels(own_))), projections(),
                  in_forward("convolved Q, K and V", bytes(channels)), in_backward("gradients", 3 * bytes(channels))});
  }

  /// Megatron repeats Q and K for each value head, and so saves them twice.
  bool repeats_keys() const {
    const Software& software = builder_.context.software;
    return builder_.facts.trains && software.modules == Modules::transformer_engine && !software.ideal &&
           own_.value_heads > own_.key_heads;
  }

  /// With the decays and step sizes. A decode step's kernel does all this itself.
  void normalise_keys() {
    if (builder_.context.workload.kind == WorkloadKind::decode) return;
    const double qk_bytes = bytes(2 * key_channels(own_));
    const double repeated_bytes = repeats_keys() ? bytes(2.0 * own_.value_heads * own_.key_dim) : 0;
    // Slices of the convolution's output are copied to make them contiguous.
    const double copy_traffic = 2 * bytes(convolved_channels(own_)) + (repeats_keys() ? qk_bytes + repeated_bytes : 0);
    const bool trains = builder_.facts.trains;
    builder_.add(OpRole::convolution,
                 Elementwise{copy_traffic + (trains ? 2 * qk_bytes : 0), copy_traffic + 3 * qk_bytes, trains ? 7 : 1},
                 {saved("unit Q and K", qk_bytes), saved_output("repeated Q and K", repeated_bytes),
                  saved_output("V", bytes(value_channels(own_))), projections(),
                  in_forward("convolved Q, K and V", (trains ? 1 : 2) * bytes(convolved_channels(own_)))});
  }

  /// The state starts afresh in each document, so the longest one sets the length of the kernel's chain.
  DeltaRuleShape rule_shape() const {
    const Workload& workload = builder_.context.workload;
    const std::int64_t chains =
        packs_documents(workload)
            ? std::max<std::int64_t>(share_.length / std::ranges::max(packed_documents(workload, 0, 1)), 1)
            : 1;
    return {.batch = share_.batch * chains,
            .length = ceil_div(share_.length, chains),
            .heads = own_.value_heads,
            .key_dim = own_.key_dim,
            .value_dim = own_.value_dim,
            .channel_decay = own_.channel_decay,
            .fused = !builder_.facts.trains,
            .state_type = own_.fp32_state ? DataType::fp32 : DataType::bf16};
  }

  /// Each rank sums up its slice as a state and a transition matrix, and chains those of the ranks before it. Backward
  /// does the same for the state's gradient, from the other end.
  void pass_state() {
    DeltaRuleShape last_document = rule_shape();
    last_document.batch = share_.batch;
    builder_.add(OpRole::scan_correction, StateSummary{last_document});
    const double fp32_rows = 4.0 * share_.batch * own_.value_heads * own_.key_dim;
    const double summaries_bytes = share_.ranks.size * fp32_rows * (own_.value_dim + own_.key_dim);
    gather(summaries_bytes, Collective::all_gather);
    builder_.add(OpRole::scan_correction, Elementwise{summaries_bytes, summaries_bytes},
                 {saved("first state", fp32_rows * own_.value_dim)});
  }

  void apply_rule() {
    const double values = bytes(value_channels(own_));
    if (!builder_.facts.trains) {
      builder_.add(
          OpRole::delta_rule, rule_shape(),
          {projections(), in_forward("Q, K and V", bytes(convolved_channels(own_))), in_forward("output", values)});
      return;
    }
    const double keys = bytes(1.0 * own_.value_heads * own_.key_dim);  // a key for each value head
    const double scores = bytes(own_.value_heads * delta_chunk_tokens);
    const double states = keys * own_.value_dim / delta_chunk_tokens;
    // Backward makes W, U, the corrected values and the chunks' states again.
    constexpr Lifetime both = Lifetime::forward | Lifetime::backward;
    builder_.add(OpRole::delta_rule, rule_shape(),
                 {saved("chunks' inverses", scores),
                  saved_output("output", values),
                  {"W", keys, both},
                  LayerTensor{"U and corrected values", values, both}.times(2),
                  {"chunks' states", states, both},
                  in_backward("their gradients", states),
                  in_backward("dO and two of dV", values).times(3)});
    if (!own_.channel_decay) {
      builder_.hold(saved("fp32 decays and steps", bytes(3 * own_.value_heads)));
      builder_.hold(in_backward("dQ, dW and two of dK", keys).times(4));
      return;
    }
    builder_.hold(saved("chunks' scores", scores));
    builder_.hold({"fp32 decays", 2 * keys, both});
    builder_.hold({"decayed K", keys, both});
    builder_.hold(in_backward("decayed Q", keys));
    builder_.hold(in_backward("fp32 gradients of the scores and inverses", 2 * scores).times(2));
    builder_.hold(in_backward("two each of fp32 dQ, dK and the decays' gradient", 2 * keys).times(6));
  }

  void gate_output() {
    const double elements = tokens_ * value_channels(own_);
    const double values = element_bytes * elements;
    if (!builder_.facts.has_plain_norms) {
      builder_.add(OpRole::gated_norm, Elementwise{6 * elements, 10 * elements},
                   {projections(), temporary("input and output", values).times(2)});
      return;
    }
    // The operators of Transformers' Qwen3.5: a plain norm, and a gate in fp32.
    builder_.add(OpRole::gated_norm, Elementwise{66 * elements, 130 * elements, 12},
                 {saved("fp32 input, gate and activation", 2 * values).times(3), saved("scaled values", values),
                  projections(), temporary("fp32 values", 2 * values).times(3)});
  }

  LayerBuilder& builder_;
  RecurrenceShare share_;
  DeltaNet own_;  // with this rank's heads
  double tokens_;
};

class DeltaNetKind final : public PartKind<DeltaNet> {
  void list_weights(const DeltaNet& net, const WeightContext& sizes, WeightList& weights) const override {
    const std::int64_t values = value_channels(net);
    const std::int64_t decays = decay_channels(net);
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

  void add_ops(const DeltaNet& net, LayerBuilder& builder) const override { DeltaNetOps(net, builder).add(); }

  /// Megatron's count: a token reads each state twice, decays it and writes it.
  PartFlops flops(const DeltaNet& net) const override { return {8.0 * value_channels(net) * net.key_dim}; }

  PartCache cache(const DeltaNet& net, std::int64_t /*hidden*/) const override {
    const std::int64_t recurrent = value_channels(net) * net.key_dim;
    const std::int64_t convolved = (net.conv - 1) * convolved_channels(net);
    return {.state_elements = recurrent + convolved,
            .state_bytes = (net.fp32_state ? 4 : 2) * (recurrent + convolved),
            .state_name = "Linear attention's state"};
  }

  double rank_cache_bytes(const DeltaNet& net, const LayerContext& context) const override {
    return rank_state_bytes(context, cache(net, context.hidden).state_bytes);
  }

  DegreeLimits limits(const DeltaNet& net, const LayerContext& context) const override {
    return recurrence_limits(context, net.key_heads, delta_net_text);
  }

  std::string describe(const DeltaNet& net) const override {
    return fmt::format("{}, {} heads of {} x {}", net.channel_decay ? "KDA" : "Gated DeltaNet", net.value_heads,
                       net.key_dim, net.value_dim);
  }

  PartRemarks remarks(const DeltaNet& /*net*/, const LayerContext& context) const override {
    PartRemarks remarks{.mechanisms = {"linear attention"}};
    const Software& software = context.software;
    if (context.workload.kind == WorkloadKind::train && !software.ideal) {
      remarks.notes.emplace_back(
          "Linear attention's backward pass has no timings, so it is derived from the forward pass by the work done.");
    }
    if (context.workload.kind == WorkloadKind::decode || context.layout.ring * context.layout.ulysses == 1 ||
        software.scan_exchange != ScanExchange::pass_state)
      return remarks;
    remarks.notes.emplace_back(
        "The kernel that sums up a slice for state passing has no timings, and is charged as the rule's forward pass.");
    if (reorders_tokens(context)) {
      remarks.notes.push_back(fmt::format(
          "State passing needs one slice of tokens on each rank, so they are {} before and after each linear layer; "
          "layout.tokens=contiguous{} avoids that, but unbalances causal attention.",
          reorders_by_gathering(software) ? "all gathered" : "exchanged",
          software.splits_documents && packs_documents(context.workload) ? " with software.splits_documents=false"
                                                                         : ""));
    }
    return remarks;
  }
};

}  // namespace

const PartKind<DeltaNet>& kind_of(const DeltaNet& /*part*/) {
  static constexpr DeltaNetKind kind;
  return kind;
}

}  // namespace ringsim
