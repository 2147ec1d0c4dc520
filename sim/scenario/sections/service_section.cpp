#include "sim/scenario/sections/service_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/core/files.hpp"
#include "sim/core/units.hpp"
#include "sim/scenario/requests/request_file.hpp"
#include "sim/scenario/sections/layout_section.hpp"
#include "sim/scenario/sections/length_sample.hpp"
#include "sim/workload/service.hpp"

namespace ringsim {
namespace {

/// Few enough for a resolved scenario to list.
constexpr std::size_t max_written_requests = 8192;

/// A single value that looks like a number is one; any other names a file.
Format<TokenLengths> token_lengths_format(RequestPart part) {
  const Format<std::int64_t> tokens = as::count(1, max_context);
  return {[=](const Node& node) -> TokenLengths {
            if (node.is_null()) return {};
            if (node.is_list()) {
              if (node.children.empty()) throw node.error("needs at least one length");
              return {listed_lengths(node), {}};
            }
            if (node.is_scalar() && looks_like_count(node.text)) return {{tokens.read(node)}, {}};
            // A resolved scenario carries two of these.
            LengthHistogram sample = read_length_sample(node, max_counted_lengths / 2);
            const RequestPart named = request_part_named(sample.column);
            if (named != part && named != RequestPart::other) {
              throw node.error(fmt::format(
                  "its lengths would come from the column '{}'; give a table of whole requests as traffic.file",
                  sample.column));
            }
            return {std::move(sample.lengths), std::move(sample.counts)};
          },
          [=](const TokenLengths& lengths) {
            if (lengths.tokens.size() < 2 && lengths.counts.empty())
              return lengths.tokens.empty() ? Node() : tokens.write(lengths.tokens[0]);
            return write_length_sample({.lengths = lengths.tokens, .counts = lengths.counts});
          },
          length_sample_schema()};
}

double parse_request_rate(const std::string& text) {
  constexpr std::array<std::pair<std::string_view, double>, 10> periods{{{"s", 1},
                                                                         {"sec", 1},
                                                                         {"second", 1},
                                                                         {"min", 60},
                                                                         {"minute", 60},
                                                                         {"h", 3600},
                                                                         {"hr", 3600},
                                                                         {"hour", 3600},
                                                                         {"d", 86400},
                                                                         {"day", 86400}}};
  std::string word = lower_case(text);
  std::erase(word, ' ');
  if (const std::size_t per = word.find("per"); per != std::string::npos) word.replace(per, 3, "/");
  const std::size_t slash = word.find('/');
  const std::string period = slash == std::string::npos ? "s" : word.substr(slash + 1);
  word = word.substr(0, slash);
  for (const std::string_view noun : {"requests", "request", "reqs", "req"}) {
    if (word.ends_with(noun)) word.resize(word.size() - noun.size());
  }
  const auto found = std::ranges::find(periods, period, &std::pair<std::string_view, double>::first);
  if (found == periods.end() || word.empty() || word.find_first_not_of("0123456789._e+-") != std::string::npos)
    throw InputError(fmt::format("'{:.60}' is not a rate of requests such as 2/s, 30/min or 100/h", text));
  const double rate_per_s = parse_number(word) / found->second;
  if (rate_per_s < 1e-6 || rate_per_s > 1e6)
    throw InputError(fmt::format("'{:.60}' is out of range; it must be from 1e-6/s to 1e6/s", text));
  return rate_per_s;
}

void set_listed(RequestList list, Traffic& traffic) {
  traffic.listed = std::move(list.requests);
  traffic.has_arrivals = list.has_arrivals;
}

void read_request_file(const Node& node, Traffic& traffic) {
  if (node.is_null()) return;
  const std::filesystem::path file = node.path();
  set_listed(
      node.parse([&](const std::string& /*name*/) { return read_requests(read_text_file(file), file.string()); }),
      traffic);
  if (traffic.listed.size() > max_written_requests)
    traffic.file = std::filesystem::absolute(file).lexically_normal().string();
}

void read_listed_requests(const Node& node, Traffic& traffic) {
  if (node.is_null()) return;
  if (!traffic.listed.empty()) throw node.error("stands in place of traffic.file; give only one of them");
  check_keys(node, {"arrival_s", "prompt", "output", "cached"});
  std::vector<NamedCells> columns;
  for (const Node& entry : node.entries()) {
    columns.push_back({entry.name, {}});
    for (const Node& item : entry.items()) columns.back().cells.push_back(item.scalar());
  }
  try {
    RequestTable table;
    table.add_columns(columns);
    set_listed(table.finish(), traffic);
  } catch (const InputError& problem) {
    throw node.error(problem.what());
  }
}

bool lists_cached_tokens(const Traffic& traffic) {
  return std::ranges::any_of(traffic.listed, [](const Request& request) { return request.cached > 0; });
}

Node write_listed_requests(const Traffic& traffic) {
  if (traffic.listed.empty() || !traffic.file.empty()) return {};
  Node node = Node::mapping(
      {{"arrival_s", Node::list()}, {"prompt", Node::list()}, {"output", Node::list()}, {"cached", Node::list()}});
  for (const Request& request : traffic.listed) {
    const std::array values{request.arrival_s, 1.0 * request.prompt, 1.0 * request.output, 1.0 * request.cached};
    for (std::size_t i = 0; i < values.size(); ++i) node.children[i].children.push_back(Node::number(values[i]));
  }
  if (!traffic.has_arrivals) node.erase("arrival_s");
  if (!lists_cached_tokens(traffic)) node.erase("cached");
  return node;
}

Node listed_requests_schema() {
  const Node tokens = list_schema(as::count(0, max_context).schema);
  return mapping_schema(Node::mapping(
      {{"arrival_s", list_schema(as::number().schema)}, {"prompt", tokens}, {"output", tokens}, {"cached", tokens}}));
}

const Fields<Traffic>& traffic_fields() {
  using T = Traffic;
  static const Format<std::optional<int>> clients = as::optional(as::integer(1, max_concurrency));
  static const Fields<Traffic> fields{
      {"prompt", "tokens of each prompt, or a list or file of lengths to draw from", &T::prompt,
       token_lengths_format(RequestPart::prompt)},
      {"output", "tokens of each answer, or a list or file of lengths to draw from", &T::output,
       token_lengths_format(RequestPart::output)},
      {"shortest", "each length is scaled by a uniform draw from this share to 1", &T::shortest, as::number(0, 1)},
      {"file", "of requests, in place of those three: CSV or JSON lines with their tokens and arrival times",
       as::optional(as::text()).schema, read_request_file,
       [](const T& in) { return in.file.empty() ? Node() : Node::string(in.file); }},
      {"listed", "the same in the scenario, as a list for each column", Schema::on_demand(listed_requests_schema),
       read_listed_requests, write_listed_requests},
      {"concurrency", "clients of a closed loop, which start together", clients.schema,
       [](const Node& node, T& out) { out.concurrency = clients.read(node).value_or(0); },
       [](const T& in) { return in.concurrency == 0 ? Node() : clients.write(in.concurrency); }},
      {"rate", "of Poisson arrivals, such as 2/s, 30/min or 100/h",
       any_of_schema({range_schema("number", 0, std::nullopt), type_schema("string"), type_schema("null")}),
       [](const Node& node, T& out) { out.rate_per_s = node.is_null() ? 0 : node.parse(parse_request_rate); },
       [](const T& in) { return in.rate_per_s == 0 ? Node() : Node::string(fmt::format("{}/s", in.rate_per_s)); }},
      {"requests", "how many are sent; default: ten or more for each client, all of a replay, or enough to settle",
       &T::requests, as::optional(as::count(1, max_requests))},
      {"cached", "the share of each prompt that is already cached", &T::cached_share, as::number(0, 1)},
      {"acceptance", "speculation: the chance that a drafted token is kept, if those before it were", &T::acceptance,
       as::optional(as::number(0, 1))},
      {"seed", "of the lengths, arrivals and accepted drafts", &T::seed, as::count(0, UINT32_MAX)},
  };
  return fields;
}

void check_listed_traffic(const Node& node, const Traffic& traffic) {
  for (const auto& [key, is_given] : {std::pair{"prompt", !traffic.prompt.tokens.empty()},
                                      {"output", !traffic.output.tokens.empty()},
                                      {"shortest", traffic.shortest != 1}}) {
    if (is_given) throw node.at(key).error("the listed requests have their own lengths; leave it out");
  }
  if (traffic.cached_share > 0 && lists_cached_tokens(traffic))
    throw node.at("cached").error("the listed requests have their own cached tokens; leave it out");
  const bool is_replayed = traffic.has_arrivals && traffic.concurrency == 0 && traffic.rate_per_s == 0;
  if (is_replayed && traffic.requests > std::ssize(traffic.listed))
    throw node.at("requests").error(fmt::format("only {} are listed", format_count(std::ssize(traffic.listed))));
}

Traffic read_traffic(const Node& node) {
  Traffic traffic;
  read_fields(node, traffic_fields(), traffic);
  if (traffic.concurrency > 0 && traffic.rate_per_s > 0)
    throw node.at("rate").error("stands in place of traffic.concurrency; give only one of them");
  if (!traffic.listed.empty()) {
    check_listed_traffic(node, traffic);
    return traffic;
  }
  if (traffic.prompt.tokens.empty())
    throw node.error("needs the key 'prompt': the tokens of each prompt, such as 8K; or a 'file' of requests");
  if (traffic.output.tokens.empty()) throw node.error("needs the key 'output': the tokens of each answer, such as 1K");
  return traffic;
}

const Fields<PrefillPool>& prefill_pool_fields() {
  static const Fields<PrefillPool> fields{
      {"gpus", "those of the job's GPUs that only prefill; 0: none", &PrefillPool::gpus, as::integer(0, max_gpus)},
      {"layout", "of one of its workers; default: the job's", &PrefillPool::layout,
       as::optional(as::record(layout_fields()))},
      {"token_budget", "tokens in one of its iterations; default: the software's", &PrefillPool::token_budget,
       as::optional(as::integer(1, 1 << 30))},
  };
  return fields;
}

}  // namespace

void check_service_limits(const Job& job) {
  if (!job.service) return;
  for (const auto& [key, limit] : {std::pair{"software.token_budget", job.software.token_budget},
                                   {"software.max_sequences", job.software.max_sequences}}) {
    if (limit == 0) throw KeyError(key, "a service needs at least 1; auto is the engine's default");
  }
}

Field<Job> traffic_field() {
  return {"traffic", "the requests that `ringsim serving` sends", fields_schema(traffic_fields()),
          [](const Node& node, Job& job) {
            if (!is_inference(job.workload.kind)) {
              throw node.error(fmt::format("is for inference, but workload.kind is {}; leave one of them out",
                                           name_of(job.workload.kind)));
            }
            job.service = std::make_shared<const Service>(Service{read_traffic(node), std::nullopt});
          },
          [](const Job& job) { return job.service ? write_fields(job.service->traffic, traffic_fields()) : Node(); }};
}

Field<Job> prefill_pool_field() {
  return {"prefill_pool", "for `ringsim serving`: workers that only prefill, while the others decode",
          fields_schema(prefill_pool_fields()),
          [](const Node& node, Job& job) {
            PrefillPool pool;
            read_fields(node, prefill_pool_fields(), pool);
            if (node.find("gpus") == nullptr)
              throw node.error("needs the key 'gpus': how many of the job's GPUs only prefill");
            if (!job.service) throw node.error("is a part of a service; give the scenario its 'traffic'");
            if (pool.gpus == 0) return;
            if (pool.layout) fill_layout_defaults(node.find("layout"), job, *pool.layout);
            job.service = std::make_shared<const Service>(Service{job.service->traffic, std::move(pool)});
          },
          [](const Job& job) {
            const bool has_pool = job.service && job.service->prefill_pool;
            return has_pool ? write_fields(*job.service->prefill_pool, prefill_pool_fields()) : Node();
          }};
}

}  // namespace ringsim
