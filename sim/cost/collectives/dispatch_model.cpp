// DeepEP's and HybridEP's kernels. docs/experts.md gives the source of each figure, and the errors.

#include "sim/cost/collectives/dispatch_model.hpp"

#include <algorithm>
#include <cmath>

namespace ringsim {
namespace {

struct DispatchFigures {
  double dispatch_latency_s;  // with the exchange of counts, or the barrier, that comes first
  double combine_latency_s;
  double network_latency_s;    // more, once it leaves a domain
  double doubling_latency_s;   // and for each doubling of the domains
  double copy_s;               // an SM's time for a copy of a token, beside its bytes
  double sm_bytes_per_s;       // 0: it runs on every SM, and they set no limit
  double relayed_bytes_per_s;  // in a combine that sums on both sides of the network
  double scale_up_efficiency;  // payload over the rated bandwidth
  double network_efficiency;
};

constexpr DispatchFigures deepep_figures{31e-6, 51e-6, 0, 32e-6, 0.15e-6, 25e9, 13.7e9, 0.66, 0.92};
constexpr DispatchFigures low_latency_figures{14.4e-6, 14.4e-6, 7.6e-6, 0, 0, 0, 0, 0.55, 0.94};
constexpr DispatchFigures hybridep_figures{20e-6, 20e-6, 0, 0, 0.1e-6, 72e9, 72e9, 0.70, 0.82};

const DispatchFigures& figures_of(DispatchKernel kernel) {
  if (kernel == DispatchKernel::hybridep) return hybridep_figures;
  return kernel == DispatchKernel::deepep ? deepep_figures : low_latency_figures;
}

double sm_seconds(const TransferShape& shape, double size_bytes) {
  const Dispatch& dispatch = shape.dispatch;
  const DispatchFigures& figures = figures_of(dispatch.kernel);
  if (figures.sm_bytes_per_s == 0) return 0;
  const double bytes_per_s =
      dispatch.combines && shape.domains > 1 ? figures.relayed_bytes_per_s : figures.sm_bytes_per_s;
  return size_bytes * shape.dispatch_copies * (figures.copy_s / dispatch.token_bytes + 1 / bytes_per_s) / dispatch.sms;
}

}  // namespace

LinkTraffic dispatch_traffic(const Communicator& communicator, const Dispatch& dispatch) {
  if (!dispatch.is_relayed()) return communicator.all_to_all();
  const int ranks = communicator.rank_count();
  const double of_rank = dispatch.visit_chance(1, ranks);
  return communicator.relayed_all_to_all([&](int some) { return dispatch.visit_chance(some, ranks) / of_rank; },
                                         dispatch.combines);
}

double dispatch_copies(const Communicator& communicator, const Dispatch& dispatch) {
  if (!dispatch.is_relayed() || communicator.domain_count() == 1) return 1;
  // A token goes through the network's buffers even to its own domain.
  const int ranks = communicator.rank_count();
  const double some = 1.0 * ranks / communicator.domain_count();
  return 1 + dispatch.visit_chance(some, ranks) / (some * dispatch.visit_chance(1, ranks));
}

TransferCost dispatch_cost(const TransferShape& shape, double size_bytes) {
  const DispatchFigures& figures = figures_of(shape.dispatch.kernel);
  double latency_s = shape.dispatch.combines ? figures.combine_latency_s : figures.dispatch_latency_s;
  latency_s += shape.route_latency_s + figures.doubling_latency_s * std::log2(shape.domains);
  if (shape.domains > 1) latency_s += figures.network_latency_s;

  // The network, NVLink and the SMs work on different tokens at once, so the slowest sets the time.
  const double payload_bytes = size_bytes * sent_per_byte(shape.collective, shape.ranks) * shape.share;
  const auto seconds_on = [&](double bytes_per_s, double efficiency) {
    return bytes_per_s > 0 ? payload_bytes / efficiency / bytes_per_s : 0;
  };
  const double scale_up_s = seconds_on(shape.scale_up_bytes_per_s, figures.scale_up_efficiency);
  const double network_s = seconds_on(shape.network_bytes_per_s, figures.network_efficiency);
  const double seconds = std::max({scale_up_s, network_s, sm_seconds(shape, size_bytes)});
  const double bytes =
      payload_bytes / (scale_up_s > network_s ? figures.scale_up_efficiency : figures.network_efficiency);
  const double bytes_per_s =
      seconds > 0 ? std::min(bytes / seconds, shape.unshared_bytes_per_s) : shape.unshared_bytes_per_s;
  return {latency_s, bytes_per_s * seconds, bytes_per_s, shape.dispatch.sms};
}

}  // namespace ringsim
