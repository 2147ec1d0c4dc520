#include "sim/scenario/sections/workload_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sim/core/units.hpp"
#include "sim/scenario/sections/length_sample.hpp"
#include "sim/workload/batch.hpp"

namespace ringsim {
namespace {

Format<std::int64_t> token_count() { return as::count(1, max_context); }

/// Tokens, or the frames and patches of a video. 0 stands for a context that is left out.
Format<std::int64_t> context_format() {
  const Format<std::int64_t> tokens = token_count();
  return {[tokens](const Node& node) {
            if (!node.is_mapping()) return tokens.read(node);
            check_keys(node, {"frames", "patches"});
            const std::int64_t frames = node.find("frames") ? tokens.read(node.at("frames")) : 1;
            const std::int64_t patches = tokens.read(node.at("patches"));
            if (frames > max_context / patches) {
              throw node.error(fmt::format("frames x patches is over the limit of {} tokens", max_context));
            }
            return frames * patches;
          },
          [tokens](const std::int64_t& context) { return context == 0 ? Node() : tokens.write(context); },
          any_of_schema(
              {tokens.schema, mapping_schema(Node::mapping({{"frames", tokens.schema}, {"patches", tokens.schema}}))})};
}

Format<std::optional<double>> routing_format() {
  const Format<double> skew = as::number(0, 10);
  return {[skew](const Node& node) -> std::optional<double> {
            const std::string word = lower_case(node.scalar());
            if (word == "natural") return std::nullopt;
            if (word == "balanced") return 0;
            if (word.find_first_of("0123456789") != std::string::npos) return skew.read(node);
            throw node.error(fmt::format("'{:.60}' is not balanced, natural or a skew such as 0.3", node.text));
          },
          [skew](const std::optional<double>& value) {
            if (!value) return Node::string("natural");
            return *value == 0 ? Node::string("balanced") : skew.write(*value);
          },
          any_of_schema({names_schema({"balanced", "natural"}), skew.schema})};
}

/// Replaces all that the workload had of documents.
void read_documents(const Node& node, Workload& workload) {
  workload.documents = node.is_list() ? listed_lengths(node) : std::vector<std::int64_t>{};
  LengthHistogram sample = node.is_mapping() || node.is_scalar() ? read_length_sample(node) : LengthHistogram{};
  workload.document_samples = std::move(sample.lengths);
  workload.document_counts = std::move(sample.counts);
  workload.document_column = std::move(sample.column);
  workload.document_count_column = std::move(sample.count_column);
}

Node write_documents(const Workload& workload) {
  const auto write = as::list(token_count()).write;
  if (workload.document_samples.empty()) return workload.documents.empty() ? Node() : write(workload.documents);
  return write_length_sample(
      {workload.document_samples, workload.document_counts, workload.document_column, workload.document_count_column});
}

InputError tokens_meant(const Node& node) {
  return node.error(
      fmt::format("counts sequences; did you mean {0:.60} tokens? Then write workload.batch_tokens: {0:.60}, or "
                  "--batch-tokens {0:.60}",
                  node.text));
}

/// A batch in tokens is written as that, so that it follows a change of context. Not where a search for the longest
/// context rounded it further than a given layout may.
bool keeps_batch_tokens(const Workload& workload) {
  return workload.batch_tokens && !(workload.batch && strays_from_batch_tokens(workload, *workload.batch));
}

Field<Workload> batch_field() {
  const Format<std::optional<std::int64_t>> batch = as::optional(as::count(1, max_batch));
  return {"batch", "sequences a step, over the whole job", batch.schema,
          [batch](const Node& node, Workload& out) {
            if (node.is_scalar() && node.parse(parse_count) > max_batch) throw tokens_meant(node);
            out.batch = batch.read(node);
          },
          [batch](const Workload& in) { return keeps_batch_tokens(in) ? Node() : batch.write(in.batch); }};
}

Field<Workload> batch_tokens_field() {
  const Format<std::optional<std::int64_t>> tokens = as::optional(token_count());
  return {
      "batch_tokens", "tokens a step, in place of batch; it goes to whole sequences at each context", tokens.schema,
      [tokens](const Node& node, Workload& out) {
        out.batch_tokens = tokens.read(node);
        if (out.batch_tokens) out.batch.reset();
      },
      [tokens](const Workload& in) { return tokens.write(keeps_batch_tokens(in) ? in.batch_tokens : std::nullopt); }};
}

void check_batch_tokens(const Node& node, const Workload& workload) {
  const Node& tokens = node.at("batch_tokens");
  if (const Node* batch = node.find("batch"); batch != nullptr && !batch->is_null())
    throw tokens.error("stands in place of workload.batch; give only one of them");
  if (workload.kind == WorkloadKind::decode)
    throw tokens.error("decode takes one token of each sequence a step; set workload.batch to the sequences");
  if (workload.padded) throw tokens.error("padded batches differ in their tokens; set workload.batch to the sequences");
}

void settle_padded(const Node& node, Workload& workload) {
  if (workload.kind != WorkloadKind::train) throw node.error("only training has padded batches; leave it out");
  if (workload.document_samples.empty()) {
    throw node.error("needs the samples' lengths; set workload.documents to a file of lengths or to {sample: [...]}");
  }
  if (workload.context == 0) workload.context = std::ranges::max(workload.document_samples);
}

void settle_images(const Node& node, const Model& model, Workload& workload) {
  Images& images = workload.images;
  // The frames of a context are images to a model that has a tower.
  const Node* context = node.find("context");
  if (model.vision && images.tokens == 0 && context != nullptr && context->is_mapping())
    images.tokens = token_count().read(context->at("patches"));
  if (images.count.value_or(0) == 0) return;
  if (images.tokens == 0) throw node.at("images").error("needs the key 'tokens': the language model's, for each image");
  if (*images.count > max_context / images.tokens)
    throw node.at("images").error(fmt::format("count x tokens is over the limit of {} tokens", max_context));
}

}  // namespace

const Fields<Workload>& workload_fields() {
  using W = Workload;
  static const Fields<Images> images{
      {"count", "images or frames in each sequence; default: as many as the context holds", &Images::count,
       as::optional(as::count(0, max_context))},
      {"tokens", "the language model's tokens for each", &Images::tokens, as::count(0, max_context)},
      {"frozen_tower", "training leaves the vision tower as it is", &Images::frozen_tower, as::flag()},
      {"shard_frames", "the context ranks share out the images, in place of each encoding all", &Images::shard_frames,
       as::flag()}};
  static const Fields<Workload> fields{
      {"kind", "what a step does", &W::kind, as::choice<WorkloadKind>()},
      {"context", "tokens in a sequence, or {frames, patches}; K is 1024", &W::context, context_format()},
      batch_field(),
      batch_tokens_field(),
      {"micro_batch", "sequences in each pass through the model", &W::micro_batch, as::integer(1, max_batch)},
      {"precision", "of the linear layers", &W::precision,
       as::choice<DataType>({DataType::bf16, DataType::fp16, DataType::fp8, DataType::mxfp8, DataType::fp4})},
      {"mask", "of attention; default: the model's", &W::mask, as::optional(as::choice<Mask>())},
      {"backward", "attention workloads: false runs the forward pass only", &W::backward, as::flag()},
      {"documents", "lengths of the packed documents, a file of lengths to sample, or {sample: [...], counts: [...]}",
       length_sample_schema(), read_documents, write_documents},
      {"padded", "each sequence is one length drawn from documents, padded to the longest of its micro-batch",
       &W::padded, as::flag()},
      nested("images", "the images or frames in each sequence, for a model with a vision tower", &W::images, images),
      {"seed", "of document sampling and natural routing", &W::seed, as::count(0, UINT32_MAX)},
      {"cached", "prefill: tokens of the context already in the KV cache", &W::cached, as::count(0, max_context)},
      {"chunk", "prefill: new tokens in each pass through the model; 0: all", &W::chunk, as::count(0, max_context)},
      {"routing", "MoE: balanced, natural, or the skew of the experts' loads", &W::routing_skew, routing_format()},
      {"capacity_factor", "MoE: above 0, each expert is padded or cut to this multiple of the mean load",
       &W::capacity_factor, as::number(0, 1000)},
  };
  return fields;
}

Workload read_workload(const Node& node, const Model& model, int gpus) {
  // A million sequences a step make sense only on tens of thousands of GPUs, in decode, or if they are very short.
  constexpr std::int64_t doubted_batch = 1'000'000;
  constexpr std::int64_t usual_gpu_sequences = 64;
  Workload workload;
  read_fields(node, workload_fields(), workload);
  if (workload.batch_tokens) check_batch_tokens(node, workload);
  const bool is_short = workload.context > 0 && 1.0 * workload.batch.value_or(0) * workload.context < gib;
  if (workload.kind != WorkloadKind::decode && !is_short &&
      workload.batch >= std::max(doubted_batch, usual_gpu_sequences * gpus))
    throw tokens_meant(node.at("batch"));
  settle_images(node, model, workload);
  if (workload.padded) settle_padded(node.at("padded"), workload);
  if (workload.documents.empty()) return workload;
  const std::int64_t total = std::reduce(workload.documents.begin(), workload.documents.end());
  if (total > max_context) throw node.at("documents").error(fmt::format("the lengths add up to over {}", max_context));
  if (workload.context == 0) workload.context = total;
  if (workload.context != total) {
    throw node.at("documents")
        .error(fmt::format("the lengths add up to {}, but the context is {}; leave the context out, or write "
                           "{{sample: [...]}} to fill it with lengths drawn from the list",
                           format_count(total), format_count(workload.context)));
  }
  return workload;
}

}  // namespace ringsim
