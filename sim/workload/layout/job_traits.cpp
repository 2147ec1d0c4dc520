#include "sim/workload/layout/job_traits.hpp"

#include <algorithm>
#include <climits>
#include <limits>
#include <numeric>
#include <span>

#include "sim/core/arithmetic.hpp"
#include "sim/cost/gpu_product.hpp"
#include "sim/topology/network/node_placement.hpp"
#include "sim/workload/batch.hpp"
#include "sim/workload/documents/documents.hpp"
#include "sim/workload/layers/weight_storage.hpp"
#include "sim/workload/layout/partition.hpp"
#include "sim/workload/layout/sharding.hpp"
#include "sim/workload/layout/stage_layers.hpp"
#include "sim/workload/service.hpp"

namespace ringsim {
namespace {

constexpr int hopper_capability = 90;
constexpr int blackwell_capability = 100;
constexpr int rtx_blackwell_capability = 120;

void mark(Traits& traits, auto trait, bool holds) {
  if (holds) traits[bit_of(trait)] = true;
}

bool nests(int first, int second) { return first % second == 0 || second % first == 0; }

void add_distinct(std::vector<int>& values, int value) {
  if (std::ranges::count(values, value) == 0) values.push_back(value);
}

void add_attention_traits(ModelTraits& model, const Attention& attention) {
  mark(model.traits, Trait::latent_attention, attention.latent.has_value());
  mark(model.traits, Trait::gated_attention, attention.output_gate != OutputGate::none);
  mark(model.traits, Trait::shared_kv, attention.shared_kv || attention.values_from_keys);
  mark(model.traits, Trait::qk_norm, attention.qk_norm != QkNorm::none);
  mark(model.traits, Trait::whole_qk_norm, attention.qk_norm == QkNorm::whole);
  if (attention.is_sparse()) {
    model.gathers_keys = true;
    mark(model.traits, Trait::sparse_attention, attention.indexer.has_value());
    mark(model.traits, Trait::compressed_attention, attention.compression.has_value());
  } else {
    model.has_dense_attention = true;
    mark(model.traits, Trait::sliding_window, attention.window > 0);
    mark(model.traits, Trait::chunked_attention, attention.window > 0 && attention.chunked);
    mark(model.traits, Trait::heads_not_128, attention.dim_qk != 128 || attention.dim_v != 128);
    mark(model.traits, Trait::heads_over_128, attention.dim_qk > 192 || attention.dim_v > 128);
    mark(model.traits, Trait::heads_over_256, attention.dim_v > 256);
    mark(model.traits, Trait::sinks, attention.sinks);
    mark(model.traits, Trait::unequal_head_dims, !attention.latent && attention.dim_qk != attention.dim_v);
  }
  add_distinct(model.kv_heads, attention.kv_heads);
  add_distinct(model.cache_heads, attention.latent ? 1 : attention.kv_heads);
  model.widths = std::gcd(model.widths, std::int64_t{attention.heads} * attention.dim_qk +
                                            std::int64_t{attention.kv_heads} * (attention.dim_qk + attention.dim_v));
}

void add_workload_traits(Traits& traits, const Job& job, const ModelTraits& model) {
  const Workload& workload = job.workload;
  const GpuProduct* gpu = job.cluster.gpu.product.get();
  mark(traits, Trait::packed_documents, packs_documents(workload));
  mark(traits, Trait::padded_batches, is_padded(workload));
  mark(traits, Trait::expert_capacity, workload.capacity_factor > 0 && model.traits[bit_of(Trait::experts)]);
  mark(traits, Trait::one_gpu, job.gpus == 1);
  mark(traits, Trait::no_causal_mask, workload.mask.value_or(job.model.mask) != Mask::causal);
  mark(traits, Trait::beyond_fp32_positions, workload.context > std::int64_t{1} << std::numeric_limits<float>::digits);
  const bool amd = is_amd(job.cluster);
  mark(traits, Trait::amd, amd);
  const Fabric& fabric = job.cluster.fabric;
  mark(traits, Trait::nvswitch, fabric.node == NodeKind::nvswitch && fabric.gpus_per_node > 1);
  mark(traits, Trait::several_nics_per_gpu, fabric.nics_per_node > fabric.gpus_per_node);
  mark(traits, Trait::hopper, !amd && gpu != nullptr && gpu->id.compute_capability >= hopper_capability);
  mark(traits, Trait::blackwell, !amd && gpu != nullptr && gpu->id.compute_capability >= blackwell_capability);
  mark(traits, Trait::rtx_blackwell, !amd && gpu != nullptr && gpu->id.compute_capability >= rtx_blackwell_capability);
  mark(traits, Trait::fp8_attention, job.software.attention_type == DataType::fp8 && model.has_dense_attention);
  mark(traits, Trait::fp8, workload.precision == DataType::fp8);
  mark(traits, Trait::mxfp8, workload.precision == DataType::mxfp8);
  mark(traits, Trait::fp4, workload.precision == DataType::fp4);
  mark(traits, Trait::images, job.model.vision && has_images(workload));
}

void add_sequence_traits(Traits& traits, const Job& job, const ModelTraits& model) {
  const Layout& layout = job.layout;
  const int context_ranks = layout.ulysses * layout.ring;
  mark(traits, Feature::ulysses, layout.ulysses > 1);
  mark(traits, Trait::context_parallel, context_ranks > 1);
  for (const int heads : model.kv_heads) {
    mark(traits, Feature::replicated_kv_heads, heads % (layout.tensor * layout.ulysses) != 0);
    mark(traits, Trait::uneven_kv_heads, !nests(heads, layout.tensor * layout.ulysses));
  }
  for (const int groups : model.scan_groups) {
    mark(traits, Trait::uneven_scan_groups,
         groups % layout.tensor != 0 || !nests(groups / layout.tensor, context_ranks));
  }
  if (layout.ring == 1) return;
  mark(traits, Feature::ring, true);
  mark(traits, Feature::double_ring, layout.inner_ring > 1 && layout.inner_ring < layout.ring);
  for (const auto& [tokens, feature] : token_layout_features) mark(traits, feature, layout.tokens == tokens);
  mark(traits, Feature::all_gather, model.gathers_keys && job.workload.kind == WorkloadKind::train);
  if (model.gathers_keys && !model.has_dense_attention) return;
  for (const auto& [exchange, feature] : exchange_features) mark(traits, feature, exchange_of(job) == exchange);
}

/// `span`: of a group's GPU numbers. Groups tile the GPUs, so a domain that ends inside a span cuts one.
bool leaves_nvlink_domain(const Job& job, int span) {
  return gpus_sharing_a_domain(job.cluster.fabric, job.gpus, span) < span;
}

/// Transformer Engine counts the bytes before the last rank's piece, and the 16-bit elements of the whole, in an int.
bool overflows_gather_offsets(const Job& job) {
  const Layout& layout = job.layout;
  const std::int64_t context_ranks = std::int64_t{layout.ulysses} * layout.ring;
  const std::int64_t padded =
      round_up(job.workload.context, layout.tensor * (context_ranks > 1 ? 2 * context_ranks : 1));
  const double elements = 1.0 * job.workload.micro_batch * padded / context_ranks * job.model.hidden;
  const double last_offset = elements * bytes_of(job.workload.precision) * (layout.tensor - 1) / layout.tensor;
  return std::max(elements, last_offset) > INT_MAX;
}

void add_tensor_traits(Traits& traits, const Job& job, const ModelTraits& model) {
  if (job.layout.tensor == 1) return;
  mark(traits, Feature::tensor, true);
  mark(traits, Trait::uneven_widths, model.widths % job.layout.tensor != 0);
  if (job.workload.kind == WorkloadKind::attention) return;  // its tensor ranks send nothing
  mark(traits, Trait::overlap_tensor, job.software.overlap_tensor);
  mark(traits, Trait::tensor_gather_over_2gib, overflows_gather_offsets(job));
}

void add_placement_traits(Traits& traits, const Job& job, int data) {
  const Layout& layout = job.layout;
  const std::array sizes{layout.tensor, layout.ulysses, layout.ring, data, layout.pipeline};
  int span = 1;
  int swaps = 0;  // of neighbours, to reach the default order
  bool swaps_outer_axes = false;
  for (const auto* inner = layout.order.begin(); inner != layout.order.end(); ++inner) {
    if (sizes[static_cast<int>(*inner)] == 1) continue;
    span *= sizes[static_cast<int>(*inner)];
    mark(traits, Trait::tensor_across_domains, *inner == Axis::tensor && leaves_nvlink_domain(job, span));
    for (const Axis outer : std::span(inner + 1, layout.order.end())) {
      if (outer > *inner || sizes[static_cast<int>(outer)] == 1) continue;
      ++swaps;
      swaps_outer_axes |= outer == Axis::data;
    }
  }
  mark(traits, Trait::reordered, swaps > 0);
  mark(traits, Trait::pipeline_inside_data, swaps == 1 && swaps_outer_axes);
}

bool has_uneven_middle_stages(const Job& job) {
  const std::vector<int>& given = job.layout.stage_layers;
  if (given.size() > 2) return !std::equal(given.begin() + 1, given.end() - 2, given.begin() + 2);
  if (job.model.mtp_layers > 0) {
    const std::vector<int> sizes = stage_layers_of(job);
    return sizes.size() > 2 && !std::equal(sizes.begin() + 1, sizes.end() - 2, sizes.begin() + 2);
  }
  // By default the last chunk goes short, then the first, and then the others.
  const int chunks = job.layout.pipeline * job.layout.virtual_stages;
  return wrap(-static_cast<int>(job.model.layers.size()), chunks) > 2;
}

void add_pipeline_traits(Traits& traits, const Job& job, int data) {
  const Layout& layout = job.layout;
  if (layout.pipeline == 1) return;
  mark(traits, Feature::pipeline, true);
  mark(traits, Feature::virtual_stages, layout.virtual_stages > 1);
  mark(traits, Trait::two_stages, layout.pipeline == 2);
  mark(traits, Trait::uneven_middle_stages, has_uneven_middle_stages(job));
  mark(traits, Trait::blocking_sends, has_blocking_sends(job));
  if (job.workload.kind != WorkloadKind::train) return;
  mark(traits, Feature::pipeline_with_zero_2_or_3, job.software.zero >= 2);
  const std::int64_t full_batch = std::int64_t{data} * job.workload.micro_batch * layout.pipeline;
  const std::int64_t batch = batch_for(job.workload, full_batch / layout.pipeline).value_or(full_batch);
  mark(traits, Trait::few_micro_batches, batch < full_batch);
  mark(traits, Trait::fewer_micro_batches_than_chunks, batch < full_batch * layout.virtual_stages);
  mark(traits, Feature::zero_bubble, layout.schedule == ScheduleKind::zero_bubble);
  mark(traits, Feature::dualpipe_v, layout.schedule == ScheduleKind::dualpipe_v);
}

void add_expert_traits(Traits& traits, const Layout& layout) {
  mark(traits, Feature::expert, layout.expert > 1);
  mark(traits, Feature::expert_tensor, layout.expert_tensor > 1);
  mark(traits, Trait::experts_split_as_tensor, layout.expert_tensor == layout.tensor);
  mark(traits, Trait::experts_span_sequence,
       layout.expert * layout.expert_tensor == layout.tensor * layout.ulysses * layout.ring);
}

/// By the groups that its buffer has a configuration for.
bool has_deepep_kernel(int ranks, int gpus_per_node) {
  constexpr std::array listed{2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 144, 160};
  return std::ranges::count(listed, ranks) > 0 && (ranks <= 8 ? gpus_per_node % ranks == 0 : gpus_per_node == 8);
}

void add_dispatch_traits(Traits& traits, const Job& job) {
  const int ranks = job.layout.expert * job.layout.expert_tensor;
  if (ranks == 1) return;
  mark(traits, Feature::deepep, job.software.dispatcher == Dispatcher::deepep);
  mark(traits, Feature::hybridep, job.software.dispatcher == Dispatcher::hybridep);
  mark(traits, Feature::overlap_dispatch, job.software.overlap_dispatch && job.layout.expert > 1);
  mark(traits, Trait::experts_across_domains, leaves_nvlink_domain(job, ranks));
  // SGLang has it map the memory of other nodes in an NVLink domain, so the kernels of one node serve there too.
  const bool is_mapped =
      job.software.engine == ServingEngine::sglang && ranks <= 8 && !traits[bit_of(Trait::experts_across_domains)];
  const int node_gpus = is_mapped ? ranks : job.cluster.fabric.gpus_per_node;
  // Its low-latency kernels take any number.
  mark(traits, Trait::no_deepep_kernel,
       job.workload.kind != WorkloadKind::decode && !has_deepep_kernel(ranks, node_gpus));
}

void add_sharding_traits(Traits& traits, const Job& job, int data) {
  const Layout& layout = job.layout;
  const Software& software = job.software;
  const int context_ranks = layout.ulysses * layout.ring;
  const int holders = data * context_ranks;
  const int sharded_over = software.shard_group > 0 ? software.shard_group : holders;
  const int group = software.zero == 0 ? 1 : sharded_over;
  for (const auto& [zero, feature] : zero_features) mark(traits, feature, software.zero == zero);
  mark(traits, Trait::sharded_gradients, software.zero >= 2);
  mark(traits, Trait::shard_groups, software.zero > 0 && group < holders);
  mark(traits, Trait::unsharded_context_ranks, group % context_ranks != 0);
  mark(traits, Trait::only_context_ranks_shard, group == context_ranks && data > 1);
  mark(traits, Trait::experts_across_shard_groups, group * layout.tensor % (layout.expert * layout.expert_tensor) != 0);
}

void add_recompute_traits(Traits& traits, const Software& software) {
  for (const auto& [recompute, feature] : recompute_features) mark(traits, feature, software.recompute == recompute);
  const bool recomputes = software.recompute != Recompute::none;
  mark(traits, Feature::recompute_layers, recomputes && software.recompute_layers > 0);
  mark(traits, Feature::recompute_modules, !software.recompute_modules.empty());
  mark(traits, Trait::recomputed_experts,
       traits[bit_of(Trait::experts)] &&
           (recomputes || std::ranges::count(software.recompute_modules, RecomputedModule::moe) > 0));
}

void add_training_traits(Traits& traits, const Software& software) {
  mark(traits, Feature::cuda_graphs, software.cuda_graphs);
  mark(
      traits, Feature::context_by_sample,
      software.context_by_sample && traits[bit_of(Trait::packed_documents)] && traits[bit_of(Trait::context_parallel)]);
  mark(traits, Feature::chunked_loss, software.chunked_loss);
  mark(traits, Feature::blockwise_ffn, software.blockwise_ffn);
  mark(traits, Trait::lora, software.lora_rank > 0);
  mark(traits, Trait::fp32_gradients, software.gradient_bits == 32);
  mark(traits, Trait::narrow_optimizer, software.optimizer_state_bits < 32);
  mark(traits, Trait::muon, software.optimizer == Optimizer::muon);
  if (software.offload.empty()) return;
  mark(traits, Feature::offload, true);
  mark(traits, Trait::offload_checkpoints, offloads(software, Offload::checkpoints));
  mark(traits, Trait::offload_optimizer, offloads(software, Offload::optimizer));
  mark(traits, Trait::offload_parameters, offloads(software, Offload::parameters));
}

/// Whether the checkpoint has a scale for each 128 of the matrix's inputs. Its bits tell: an fp8 block's scale adds
/// very little, a 4-bit group's an eighth or a quarter of a bit. Floats of 4 bits have smaller groups.
bool has_wide_blocks(const Quantization& stored, Matrix matrix) {
  return std::ranges::any_of(stored.weights, [&](const QuantizedMatrices& entry) {
    const double bits = entry.format.bits;
    const bool is_grouped_integer = (stored.method == "awq" || stored.method == "gptq") && bits > 4.1 && bits <= 4.25;
    return (is_grouped_integer || (bits > 8 && bits < 8.01)) &&
           (entry.matrices.empty() || std::ranges::count(entry.matrices, matrix) > 0);
  });
}

void add_block_widths(ModelTraits& model, const Quantization& stored, const Layer& layer) {
  const auto add = [&](std::int64_t& widths, Matrix matrix, std::int64_t width) {
    if (has_wide_blocks(stored, matrix)) widths = std::gcd(widths, width);
  };
  if (const auto* ffn = find_part<DenseFfn>(layer)) add(model.ffn_widths, Matrix::ffn_down, ffn->width);
  if (const auto* moe = find_part<Moe>(layer)) {
    add(model.ffn_widths, Matrix::shared_down, moe->shared_width);
    add(model.expert_widths, Matrix::experts_down, moe->width);
  }
}

void add_pool_traits(Traits& traits, const Job& job) {
  const std::optional<PrefillPool>& pool = job.service->prefill_pool;
  const bool decodes = job.workload.kind == WorkloadKind::decode;
  mark(traits, Trait::one_pool, !pool);
  mark(traits, Trait::prefill_pool, pool && !decodes);
  if (!pool || !decodes) return;
  const Layout& sender = pool->layout ? *pool->layout : job.layout;
  mark(traits, Trait::decode_pool, true);
  mark(traits, Trait::pipelined_prefill_pool, sender.pipeline > 1);
  mark(traits, Trait::context_parallel_prefill_pool, sender.ring * sender.ulysses > 1);
  mark(traits, Trait::unequal_pool_stages, sender.pipeline != job.layout.pipeline);
  mark(traits, Trait::uneven_pool_tensors, !nests(sender.tensor, job.layout.tensor));
}

void add_engine_traits(Traits& traits, const Job& job, const ModelTraits& model) {
  const Layout& layout = job.layout;
  const int expert_ranks = layout.expert * layout.expert_tensor;
  mark(traits, Trait::speculation, job.software.batching.draft_tokens > 0);
  mark(traits, Trait::sharded_cache, cache_shards_of(job, model) > 1);
  mark(traits, Trait::data_parallel_attention, expert_sharing_replicas(layout) > 1);
  mark(traits, Trait::copied_experts,
       model.traits[bit_of(Trait::experts)] && expert_ranks % sequence_ranks_of(layout) != 0);
  mark(traits, Trait::over_eight_expert_ranks, expert_ranks > 8);
  const int server_gpus = server_stage_gpus(layout) * layout.pipeline;
  const int node_gpus = job.cluster.fabric.gpus_per_node;
  mark(traits, Trait::partial_nodes, server_gpus > node_gpus && server_gpus % node_gpus != 0);
  // Engines repeat the scales of an expert over finer blocks, down to 32.
  const auto cuts = [](std::int64_t width, int parts, std::int64_t block) {
    return parts > 1 && width % (parts * block) != 0;
  };
  mark(traits, Trait::cut_quantized_blocks,
       (cuts(model.ffn_widths, layout.tensor, 128) || cuts(model.expert_widths, layout.expert_tensor, 32)) &&
           keeps_quantized_checkpoint(job));
  if (job.service) add_pool_traits(traits, job);
}

}  // namespace

ModelTraits::ModelTraits(const Model& model, WorkloadKind workload) {
  if (workload == WorkloadKind::attention) {
    add_attention_traits(*this, widest_attention(model));
    widths = 0;  // it has no matrices
    return;
  }
  mark(traits, Trait::tied_embeddings, model.tied_embeddings && model.vocab > 0);
  mark(traits, Trait::wide_residual, model.residual_streams > 1 || model.residual_block > 0);
  mark(traits, Trait::per_layer_inputs, model.per_layer_inputs.width > 0);
  mark(traits, Trait::multi_token_prediction, model.mtp_layers > 0);
  mark(traits, Trait::several_predicted_tokens, model.mtp_layers > 1);
  for (const Layer& layer : model.layers) {
    if (is_inference(workload)) add_block_widths(*this, model.quantization, layer);
    if (const auto* attention = find_part<Attention>(layer)) add_attention_traits(*this, *attention);
    if (const auto* ffn = find_part<DenseFfn>(layer)) widths = std::gcd(widths, ffn->width);
    if (const auto* mamba = find_part<Mamba>(layer)) {
      mark(traits, Trait::mamba, true);
      add_distinct(scan_groups, mamba->groups);
    }
    if (const auto* net = find_part<DeltaNet>(layer)) {
      mark(traits, Trait::linear_attention, true);
      mark(traits, Trait::channel_decay, net->channel_decay);
    }
    if (const auto* moe = find_part<Moe>(layer)) {
      mark(traits, Trait::shared_experts, moe->shared_width > 0);
      mark(traits, Trait::latent_experts, moe->latent > 0);
      mark(traits, Trait::experts, true);
      mark(traits, Trait::expert_bias, moe->bias);
      widths = std::gcd(widths, moe->shared_width);
    }
  }
}

Traits traits_of(const Job& job, const ModelTraits& model) {
  const int data = replicas_of(job.gpus, job.layout);
  Traits traits = model.traits;
  add_workload_traits(traits, job, model);
  add_sequence_traits(traits, job, model);
  add_tensor_traits(traits, job, model);
  add_placement_traits(traits, job, data);
  add_pipeline_traits(traits, job, data);
  add_expert_traits(traits, job.layout);
  add_dispatch_traits(traits, job);
  mark(traits, Trait::compile, job.software.compile);
  mark(traits, Trait::sequence_parallel, job.software.sequence_parallel);
  if (is_inference(job.workload.kind)) add_engine_traits(traits, job, model);
  if (job.workload.kind != WorkloadKind::train) return traits;
  add_sharding_traits(traits, job, data);
  add_recompute_traits(traits, job.software);
  add_training_traits(traits, job.software);
  return traits;
}

Traits traits_of(const Job& job) { return traits_of(job, {job.model, job.workload.kind}); }

int cache_shards_of(const Job& job, const ModelTraits& model) {
  if (!job.software.shard_kv_cache) return 1;
  if (job.software.kv_cache_shards > 0) return job.software.kv_cache_shards;
  const int tensor = job.layout.tensor;
  int shards = 0;
  for (const int heads : model.cache_heads) shards = std::gcd(shards, tensor % heads == 0 ? tensor / heads : 1);
  return std::max(shards, 1);
}

bool is_amd(const Cluster& cluster) {
  // An Instinct may also be put into another cluster.
  return cluster.nccl.library == CollectiveLibrary::rccl || cluster.gpu.preset.starts_with("mi");
}

bool has_blocking_sends(const Job& job) {
  const PipelineOverlap overlap = job.software.overlap_pipeline;
  return overlap == PipelineOverlap::never ||
         (overlap == PipelineOverlap::interleaved && job.layout.virtual_stages == 1);
}

}  // namespace ringsim
