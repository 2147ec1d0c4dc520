#include "sim/scenario/sections/sites_field.hpp"

#include "sim/core/units.hpp"

namespace ringsim {
namespace {

double parse_fibre_seconds(const std::string& text) {
  constexpr double seconds_a_km = 4.9e-6;  // single-mode fibre has a group index of 1.468
  constexpr double most_km = 100'000;
  const InputError refusal("expected a length of fibre in km, such as 800km, up to 100000km");
  if (!lower_case(text).ends_with("km")) throw InputError(refusal);
  const double km = parse_number(text.substr(0, text.size() - 2));
  if (km > most_km) throw InputError(refusal);
  return km * seconds_a_km;
}

const Fields<Sites>& sites_fields() {
  static const Fields<Sites> fields{
      {"count", "of sites, which share the nodes evenly; default: 2", &Sites::count, as::integer(1, 64)},
      {"bandwidth", "of a site's link to the others, for all its traffic; one direction", &Sites::bytes_per_s,
       as::bandwidth(0, 1e16)},
      {"latency", "from one site to another, one way", &Sites::latency_s, as::seconds(0, 10)},
      {"distance", "of fibre, such as 800km, in place of latency", as::text().schema,
       [](const Node& node, Sites& out) { out.latency_s = node.parse(parse_fibre_seconds); }}};
  return fields;
}

bool is_described(const Sites& sites) { return sites.count > 1 || sites.bytes_per_s > 0; }

/// The keys change those of the cluster's base one by one.
void read_sites(const Node& node, Fabric& fabric) {
  Sites& sites = fabric.sites;
  if (node.is_null()) {
    sites = {};
    return;
  }
  if (!node.is_mapping()) throw node.error("expected keys, as in {count: 2, bandwidth: 1.6Tb/s, distance: 800km}");
  const bool is_new = !is_described(sites);
  if (is_new) sites.count = 2;
  read_fields(node, sites_fields(), sites);
  const bool has_latency = node.find("latency") != nullptr;
  const bool has_distance = node.find("distance") != nullptr;
  if (has_latency && has_distance) throw node.at("distance").error("stands in place of latency; give only one of them");
  if (is_new && sites.count > 1 && !has_latency && !has_distance)
    throw node.error("needs the link's length or delay, as in distance: 800km or latency: 4ms");
}

}  // namespace

Field<Fabric> sites_field() {
  return {"sites", "data centres that one slower, longer link joins",
          any_of_schema({fields_schema(sites_fields()), Node::mapping({{"type", Node::string("null")}})}), read_sites,
          [](const Fabric& in) { return is_described(in.sites) ? write_fields(in.sites, sites_fields()) : Node(); }};
}

}  // namespace ringsim
