#include "sim/serving/plan/worker_space.hpp"

#include <algorithm>
#include <bit>

#include "sim/core/arithmetic.hpp"
#include "sim/workload/layout/partition.hpp"
#include "sim/workload/memory/engine_limits.hpp"

namespace ringsim {
namespace {

constexpr int most_worker_gpus = 512;

int default_budget_of(Job job) {
  job.layout = {};
  job.software.ideal = false;
  job.workload.kind = WorkloadKind::decode;
  return engine_limits(job).token_budget;
}

}  // namespace

WorkerSpace::WorkerSpace(const Scenario& scenario, ServingSimulator& simulator)
    : scenario_(scenario),
      job_(scenario.job),
      simulator_(simulator),
      pinned_pool_(job_.service->prefill_pool),
      has_separate_(pinned_pool_ || !scenario.origins.contains("prefill_pool.gpus")),
      pins_shards_(scenario.origins.contains("software.shard_kv_cache")),
      most_gpus_(job_.cluster.fabric.nodes > 0 ? job_.cluster.fabric.nodes * job_.cluster.fabric.gpus_per_node
                                               : max_gpus),
      default_budget_(default_budget_of(job_)),
      lengths_(lengths_of(job_.service->traffic)),
      kinds_(layer_runs(job_.model).kinds),
      limits_(degree_limits(job_, kinds_)),
      judged_(simulator.worker(deployed(job_, {{.token_budget = default_budget_}}), WorkerRole::both).job()),
      refusals_(judged_) {
  const Fabric& fabric = job_.cluster.fabric;
  const int widest = std::max(2, fabric.nodes_per_nvlink_domain) * std::max(fabric.gpus_per_node, 4);
  for (int degree = 1; degree <= most_worker_gpus; ++degree) {
    const int odd = degree >> std::countr_zero<unsigned>(degree);
    const auto add = [&](Degree to, Feature feature, bool suits) {
      if (degree == 1 || (suits && offers(job_.software, feature))) ladders_[to].push_back(degree);
    };
    const bool shares_kv_heads = limits_.kv_heads % degree == 0 || degree % limits_.kv_heads == 0;
    add(tensor, Feature::tensor, degree <= widest && limits_.tensor % degree == 0 && shares_kv_heads);
    add(ring, Feature::ring, odd == 1 && degree <= 64);
    add(pipeline, Feature::pipeline, degree <= std::min<int>(16, job_.model.layers.size()));
    add(data, Feature::expert, limits_.expert > 1 && (odd == 1 || limits_.expert % degree == 0));
  }

  // What the engine has against the model itself, or against the user's own choices, excludes nothing.
  const WorkerRole role = has_pooled() ? WorkerRole::both : WorkerRole::decode;
  Deployment plain{given(role), 1, given(WorkerRole::prefill), has_pooled() ? 0 : 1};
  if (pinned_layout(role)) {
    simulator_.worker(deployed(job_, plain), role);  // which throws if the layout is not legal
  } else {
    plain.decode = {.token_budget = default_budget_};
    judged_.software.overlap_dispatch = false;
  }
  refusals_.waive(judged(plain, role));
  if (!has_pooled()) {
    if (pinned_layout(WorkerRole::prefill)) simulator_.worker(deployed(job_, plain), WorkerRole::prefill);
    refusals_.waive(judged(plain, WorkerRole::prefill));
  }
  judged_.software.overlap_dispatch = job_.software.overlap_dispatch;
}

/// As Worker::job() would be, without building the worker.
const Job& WorkerSpace::judged(const Deployment& deployment, WorkerRole role) {
  judged_ = pool_job(deployed(std::move(judged_), deployment), role);
  judged_.gpus = worker_gpus_of(judged_.layout);
  judged_.workload.kind = role == WorkerRole::decode ? WorkloadKind::decode : WorkloadKind::prefill;
  return judged_;
}

bool WorkerSpace::runs(const WorkerChoice& choice, WorkerRole role) {
  return refusals_.allows(judged({choice, 1, choice, role == WorkerRole::both ? 0 : 1}, role));
}

bool WorkerSpace::runs(const WorkerChoice& prefill, const WorkerChoice& decode) {
  const Deployment deployment{decode, 1, prefill, 1};
  return refusals_.allows(judged(deployment, WorkerRole::decode)) &&
         refusals_.allows(judged(deployment, WorkerRole::prefill));
}

bool WorkerSpace::packs(const WorkerChoice& choice) const {
  const int node = job_.cluster.fabric.gpus_per_node;
  return node % choice.gpus() == 0 || choice.gpus() % node == 0 || scenario_.pinned.layout;
}

std::optional<Layout> WorkerSpace::pinned_layout(WorkerRole role) const {
  std::optional<Layout> layout;
  if (scenario_.pinned.layout) layout = job_.layout;
  if (role == WorkerRole::prefill && pinned_pool_ && pinned_pool_->layout) layout = pinned_pool_->layout;
  if (layout) layout->data.reset();
  return layout;
}

bool WorkerSpace::pins_token_budget(WorkerRole role) const {
  return scenario_.origins.contains("software.token_budget") ||
         (role == WorkerRole::prefill && pinned_pool_ && pinned_pool_->token_budget);
}

bool WorkerSpace::searches_budget(const WorkerChoice& choice, int budget) const {
  const int sharers = job_.software.engine == ServingEngine::sglang ? schedulers_of(choice.layout) : 1;
  return budget >= 256 &&
         budget <= std::max<double>(default_budget_, std::min(4 * lengths_.mean_prompt * sharers, 131072.0));
}

WorkerChoice WorkerSpace::given(WorkerRole role) const {
  const Software& software = job_.software;
  const bool prefills_only = role == WorkerRole::prefill;
  WorkerChoice choice{pinned_layout(role).value_or(Layout{}),
                      software.shard_kv_cache && !prefills_only ? software.kv_cache_shards : 1, software.dispatcher,
                      default_budget_};
  if (prefills_only && pinned_pool_) choice.token_budget = pinned_pool_->token_budget.value_or(default_budget_);
  if (role == WorkerRole::decode) choice.token_budget = decode_budget(choice.layout);
  return choice;
}

/// An engine keeps memory for its whole budget, of which a pool that only decodes needs little.
int WorkerSpace::decode_budget(const Layout& layout) const {
  if (pins_token_budget(WorkerRole::decode)) return default_budget_;
  const int sharers = job_.software.engine == ServingEngine::sglang ? schedulers_of(layout) : 1;
  return std::max(2048, 512 * sharers * (1 + job_.software.batching.draft_tokens));
}

Job WorkerSpace::job_of(const WorkerChoice& choice, WorkerRole role) const {
  return deployed(job_, {choice, 1, choice, role == WorkerRole::both ? 0 : 1});
}

Worker* WorkerSpace::worker(const WorkerChoice& choice, WorkerRole role) {
  if (!runs(choice, role)) return nullptr;
  try {
    Worker& worker = simulator_.worker(job_of(choice, role), role);
    const WorkerShape& shape = worker.shape();
    if (holds_request(shape, job_.software.batching, lengths_.longest_in(role))) return &worker;
    const double room_bytes = shape.cache_bytes - shape.request_cache.bytes(lengths_.longest_in(role));
    if (role != WorkerRole::prefill && room_bytes > roomiest_bytes_ &&
        choice.gpus() <= (job_.gpus > 0 ? job_.gpus : most_gpus_)) {
      roomiest_ = choice;
      roomiest_bytes_ = room_bytes;
    }
  } catch (const KeyError&) {
    return nullptr;  // not legal
  }
  return nullptr;
}

bool WorkerSpace::holds_longest(const Deployment& deployment) {
  const Job job = deployed(job_, deployment);
  const auto holds = [&](WorkerRole role) {
    return holds_request(simulator_.worker(job, role).shape(), job.software.batching, lengths_.longest_in(role));
  };
  return deployment.is_separate() ? holds(WorkerRole::prefill) && holds(WorkerRole::decode) : holds(WorkerRole::both);
}

WorkerSpace::Degrees WorkerSpace::degrees_of(const Layout& layout) {
  return {{layout.tensor, layout.ring, layout.pipeline, schedulers_of(layout)},
          layout.expert == 1 && layout.expert_tensor > 1};
}

std::vector<int> WorkerSpace::shard_counts(const Layout& layout, WorkerRole role) const {
  if (pins_shards_ || role == WorkerRole::prefill) return {given(role).cache_shards};
  const LayerContext context(job_.workload, layout, job_.software, job_.model.hidden);
  return divisors(std::max(1, degree_limits(context, kinds_).cache_shards));
}

std::optional<WorkerChoice> WorkerSpace::choice_of(const Degrees& degrees, const WorkerChoice& like, WorkerRole role) {
  const int stage_gpus = degrees.of[tensor] * degrees.of[ring] * degrees.of[data];
  if (stage_gpus * degrees.of[pipeline] > std::min(most_worker_gpus, most_gpus_)) return std::nullopt;
  WorkerChoice choice = like;
  Layout& layout = choice.layout;
  layout = {.tensor = degrees.of[tensor], .ring = degrees.of[ring], .pipeline = degrees.of[pipeline]};
  // The experts take all the GPUs of a stage, either whole or in slices.
  if (limits_.expert > 1) {
    const bool is_whole = !degrees.splits_experts && limits_.expert % stage_gpus == 0;
    if (!is_whole && limits_.expert_tensor % stage_gpus != 0) return std::nullopt;
    (is_whole ? layout.expert : layout.expert_tensor) = stage_gpus;
  }
  if (role == WorkerRole::decode) choice.token_budget = decode_budget(layout);
  const std::vector<int> shards = shard_counts(layout, role);
  if (like.cache_shards != 1 || shards.size() == 1) choice.cache_shards = shards.back();
  const bool pins_dispatcher = scenario_.pinned.dispatcher || layout.expert == 1;
  const Dispatcher first = pins_dispatcher ? job_.software.dispatcher : like.dispatcher;
  // The engine may run these degrees only with other settings.
  const Dispatcher other = first == Dispatcher::deepep ? Dispatcher::all_to_all : Dispatcher::deepep;
  for (const int count : {choice.cache_shards, shards.front()}) {
    for (const Dispatcher dispatcher : {first, pins_dispatcher ? first : other}) {
      for (const TokenLayout tokens : {TokenLayout::zigzag, TokenLayout::striped}) {
        choice.cache_shards = count;
        choice.dispatcher = dispatcher;
        layout.tokens = tokens;
        if (runs(choice, role)) return choice;
        if (layout.ring == 1) break;
      }
    }
  }
  return std::nullopt;
}

bool WorkerSpace::step(Degrees& degrees, int degree, int direction) const {
  const std::vector<int>& ladder = ladders_[degree];
  const std::ptrdiff_t index = std::ranges::lower_bound(ladder, degrees.of[degree]) - ladder.begin() + direction;
  if (index < 0 || index >= std::ssize(ladder)) return false;
  degrees.of[degree] = ladder[index];
  return true;
}

std::vector<WorkerChoice> WorkerSpace::starts(WorkerRole role) {
  std::vector<WorkerChoice> found;
  // A sharded cache, another dispatcher or a small budget may be what lets it fit or run.
  const auto add = [&](WorkerChoice choice) {
    const std::size_t before = found.size();
    const std::vector<int> shards = shard_counts(choice.layout, role);
    for (const int budget : {choice.token_budget, std::min(choice.token_budget, 2048)}) {
      choice.token_budget = budget;
      for (const int count : {shards.front(), shards.back()}) {
        choice.cache_shards = count;
        if (worker(choice, role) != nullptr) found.push_back(choice);
        if (shards.size() == 1) break;
      }
      if (found.size() > before || pins_token_budget(role) || role == WorkerRole::decode) break;
    }
    return found.size() > before;
  };
  if (pinned_layout(role)) {
    add(given(role));
    return found;
  }
  for (const int ranks : ladders_[tensor]) {
    for (const Degree grown : {pipeline, data, ring}) {
      Degrees degrees;
      degrees.of[tensor] = ranks;
      if (grown != pipeline && !step(degrees, grown, 1)) continue;
      do {
        const std::optional<WorkerChoice> choice = choice_of(degrees, given(role), role);
        if (choice && add(*choice) && packs(*choice)) break;
      } while (step(degrees, grown, 1));
    }
  }
  return found;
}

std::vector<WorkerChoice> WorkerSpace::neighbours(const WorkerChoice& choice, WorkerRole role) {
  std::vector<WorkerChoice> found;
  for (const int shards : shard_counts(choice.layout, role)) found.emplace_back(choice).cache_shards = shards;
  if (!scenario_.pinned.dispatcher && choice.layout.expert > 1 && offers(job_.software, Feature::deepep)) {
    for (const Dispatcher dispatcher : {given(role).dispatcher, Dispatcher::deepep})
      found.emplace_back(choice).dispatcher = dispatcher;
  }
  if (!pins_token_budget(role) && role != WorkerRole::decode) {
    found.emplace_back(choice).token_budget = default_budget_;
    if (choice.token_budget >= default_budget_ && searches_budget(choice, 2 * choice.token_budget))
      found.emplace_back(choice).token_budget *= 2;
  }
  if (pinned_layout(role)) return found;

  const Degrees own = degrees_of(choice.layout);
  // A degree goes on to the first at which workers pack, as from a pipeline of 2 past 3 to 4.
  const auto add_steps = [&](Degrees degrees, int degree, int direction) {
    for (int steps = 0; steps < 8 && step(degrees, degree, direction); ++steps) {
      const std::optional<WorkerChoice> next = choice_of(degrees, choice, role);
      if (next) found.push_back(*next);
      if (next && packs(*next)) break;
    }
  };
  Degrees other = own;
  other.splits_experts = !own.splits_experts;
  if (const std::optional<WorkerChoice> next = choice_of(other, choice, role)) found.push_back(*next);
  for (const int degree : {tensor, ring, pipeline, data}) {
    add_steps(own, degree, 1);
    add_steps(own, degree, -1);
    Degrees doubled = own;
    doubled.of[degree] = 2 * own.of[degree] - 1;
    if (std::ranges::binary_search(ladders_[degree], doubled.of[degree])) add_steps(doubled, degree, 1);
    Degrees halved = own;
    if (own.of[degree] % 2 != 0) continue;
    halved.of[degree] /= 2;
    for (const int grown : {tensor, ring, pipeline, data}) {
      Degrees traded = halved;
      traded.of[grown] *= 2;
      if (grown == degree || !std::ranges::binary_search(ladders_[grown], traded.of[grown])) continue;
      if (const std::optional<WorkerChoice> next = choice_of(traded, choice, role)) found.push_back(*next);
    }
  }
  return found;
}

std::vector<WorkerChoice> WorkerSpace::other_depths(const WorkerChoice& choice, WorkerRole role) const {
  std::vector<WorkerChoice> found;
  if (pinned_layout(role)) return found;
  for (const int depth : ladders_[pipeline]) {
    WorkerChoice other = choice;
    other.layout.pipeline = depth;
    if (other != choice && packs(other)) found.push_back(other);
  }
  return found;
}

std::vector<int> WorkerSpace::token_budgets(const WorkerChoice& choice, WorkerRole role) const {
  std::vector<int> budgets{choice.token_budget};
  if (pins_token_budget(role) || role == WorkerRole::decode || choice.token_budget > default_budget_) return budgets;
  while (searches_budget(choice, budgets.back() / 2)) budgets.push_back(budgets.back() / 2);
  return budgets;
}

}  // namespace ringsim
