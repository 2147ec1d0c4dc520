#include "sim/records/job_file.hpp"

#include "sim/records/job_fields.hpp"

namespace ringsim {
namespace {

void require_in_job(bool holds, const char* key, const char* rule) {
  if (!holds) throw KeyError(key, rule);
}

void check_job_groups(const AttentionJob& job) {
  const std::int64_t ring = job.scheme.sequence.ranks;
  const std::int64_t ulysses = job.scheme.ulysses;
  const std::int64_t ring_span = ring * job.ring_stride;
  const std::int64_t ulysses_span = ulysses * job.ulysses_stride;
  require_in_job(job.ranks % ring_span == 0 && job.ranks % ulysses_span == 0, "attention.ranks",
                 "must be a multiple of ring x ring_stride and of ulysses x ulysses_stride");
  require_in_job(
      ring == 1 || ulysses == 1 || job.ring_stride % ulysses_span == 0 || job.ulysses_stride % ring_span == 0,
      "attention.ring_stride", "must be a multiple of ulysses x ulysses_stride, or the other way round");
  const int inner_ring = job.scheme.inner_ring;
  require_in_job(inner_ring == 0 || (ring % inner_ring == 0 && job.scheme.exchange == Exchange::pass_kv),
                 "attention.inner_ring", "must divide the ring, and needs the exchange pass_kv");
}

void check_decode_job(const AttentionJob& job) {
  const AttentionScheme& scheme = job.scheme;
  const RingSequence& sequence = scheme.sequence;
  const std::int64_t shards = scheme.cache_shards;
  require_in_job(!job.backward, "attention.backward", "must be false in decode");
  require_in_job(sequence.documents == std::vector<std::int64_t>{1}, "attention.documents", "must be [1] in decode");
  require_in_job(sequence.mask == Mask::none && sequence.window == 0, "attention.mask",
                 "must be none in decode, with no window: the cache holds only the keys that are seen");
  require_in_job(scheme.gathered_kv_heads == 0, "attention.gathered_kv_heads", "must be 0 in decode, which gathers Q");
  require_in_job(sequence.cached > 0 && sequence.cached % (sequence.ranks * shards) == 0, "attention.cached",
                 "must be a multiple of ring x cache_shards; `ringsim export` pads it");
  if (shards == 1) return;
  require_in_job(scheme.heads.kv_heads == 1 && scheme.heads.heads % (shards * scheme.ulysses) == 0,
                 "attention.cache_shards", "needs one KV head, and must divide heads / ulysses");
  const auto nests_with = [&](std::int64_t size, std::int64_t stride) {
    return size == 1 || stride % (shards * job.shard_stride) == 0 || job.shard_stride % (size * stride) == 0;
  };
  require_in_job(job.ranks % (shards * job.shard_stride) == 0 && nests_with(sequence.ranks, job.ring_stride) &&
                     nests_with(scheme.ulysses, job.ulysses_stride),
                 "attention.shard_stride", "must set the shards apart from the ring's and Ulysses's ranks");
}

void check_attention_job(const AttentionJob& job) {
  check_job_groups(job);
  const AttentionScheme& scheme = job.scheme;
  const RingSequence& sequence = scheme.sequence;
  require_in_job(scheme.heads.heads % scheme.heads.kv_heads == 0, "attention.kv_heads", "must divide heads");
  require_in_job(scheme.heads.heads % scheme.ulysses == 0, "attention.ulysses", "must divide heads");
  require_in_job(scheme.heads.type != DataType::fp8, "attention.type", "must be bf16, fp16 or fp32");
  require_in_job(!sequence.chunked || sequence.window > 0, "attention.chunked", "needs a window, which is the chunk");
  if (scheme.decodes) return check_decode_job(job);
  require_in_job(scheme.cache_shards == 1, "attention.cache_shards", "must be 1, other than in decode");
  require_in_job(!job.backward || scheme.exchange != Exchange::pass_q || sequence.ranks == 1, "attention.backward",
                 "must be false, since pass_q has no backward pass");
  require_in_job(!sequence.documents.empty() && sequence.documents.size() <= 1 << 20, "attention.documents",
                 "must list from 1 to 1,048,576 lengths");
  require_in_job(padded(sequence, scheme.ulysses) == sequence, "attention.documents",
                 "the tokens must divide evenly among the ranks; `ringsim export` pads them");
}

void check_moe_job(const MoeJob& job) {
  require_in_job(job.ffn_experts % job.ranks == 0, "moe.ranks", "must divide ffn_experts");
  require_in_job(job.top_k <= job.ffn_experts + job.zero_experts + job.copy_experts + job.constant_experts, "moe.top_k",
                 "must not exceed the number of experts");
  require_in_job(job.type != DataType::fp8, "moe.type", "must be bf16, fp16 or fp32");
}

}  // namespace

std::string format_job_file(const RunnerJob& job, const KernelRequests& kernels) {
  RunnerJob copy = job;
  records::Json json = records::written(copy);
  json["kernels"] = nlohmann::json(kernels);
  return records::format_versioned_json(json);
}

RunnerJob read_job_file(const std::filesystem::path& path) {
  records::Json json = records::read_versioned_json(path, "kernels", "a job from `ringsim export`");
  json.erase("kernels");
  try {
    RunnerJob job;
    records::read_into(job, json, "");
    if (job.attention) check_attention_job(*job.attention);
    if (job.moe) check_moe_job(*job.moe);
    return job;
  } catch (const KeyError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

std::string first_difference(const RunnerJob& measured, const RunnerJob& scenario) {
  std::array jobs{measured, scenario};
  const records::Json left = records::written(jobs[0]);
  const records::Json right = records::written(jobs[1]);
  const auto shown = [](const records::Json& value) {
    constexpr std::size_t longest = 60;
    const std::string text = value.dump();
    return text.size() > longest ? text.substr(0, longest) + "..." : text;
  };
  for (const auto& layer : left.items()) {
    const records::Json& other = right[layer.key()];
    if (layer.value().is_null() != other.is_null())
      return fmt::format("only one of them has the {} layer", layer.key());
    for (const auto& item : layer.value().items()) {
      if (item.value() == other[item.key()]) continue;
      return fmt::format("{}.{} is {} in the measurement and {} in the scenario", layer.key(), item.key(),
                         shown(item.value()), shown(other[item.key()]));
    }
  }
  return "";
}

}  // namespace ringsim
