#include "sim/scenario/sections/nccl_fields.hpp"

#include "sim/core/printable.hpp"

namespace ringsim {
namespace {

/// A fit whose source ends at "runs" was written without its size, and must not take that of its base.
void read_nccl_source(const Node& node, NcclModel& nccl) {
  nccl.source = one_line(as::text().read(node));
  if (nccl.source.ends_with("nccl-tests run") || nccl.source.ends_with("nccl-tests runs")) nccl.fitted_gpus = 0;
}

}  // namespace

const Fields<NcclModel>& nccl_fields() {
  static const Fields<NcclModel> fields = [] {
    Fields<NcclModel> all{
        {"library", "whose rules set the channels and the protocols' hops", &NcclModel::library,
         as::choice<CollectiveLibrary>()},
        {"channels_per_net_peer", "NCCL_NCHANNELS_PER_NET_PEER; 0: unset", &NcclModel::channels_per_net_peer,
         as::integer(0, 64)},
        {"buffer_size", "NCCL_BUFFSIZE: what a channel has in flight", &NcclModel::buffer_bytes,
         as::bytes(65536, 1 << 30)},
        {"send_chunk_size", "NCCL_P2P_NET_CHUNKSIZE: a send has eight in flight on a channel",
         &NcclModel::send_chunk_bytes, as::bytes(4096, 1 << 30)},
        {"pxn", "sends may change rails over NVLink; false is NCCL_PXN_DISABLE=1", &NcclModel::pxn, as::flag()},
        {"scale_up_channels", "of a communicator within one node", &NcclModel::scale_up_channels, as::integer(1, 64)},
        {"network_channels", "the most that one across nodes has", &NcclModel::network_channels, as::integer(1, 64)},
        {"nvls_channels", "of an all-reduce in the NVSwitches; 0: none", &NcclModel::nvls_channels, as::integer(0, 64)},
        {"ll128", "the LL128 protocol is available", &NcclModel::ll128, as::flag()},
        {"holds_sms", "each channel takes an SM from the kernels beside it", &NcclModel::holds_sms, as::flag()},
        {"source", "where the figures below come from; shown in results", as::text().schema, read_nccl_source,
         [](const NcclModel& nccl) { return as::text().write(nccl.source); }},
        {"fitted_gpus", "of the largest run that they were fitted to; 0: not known", &NcclModel::fitted_gpus,
         as::integer(0, 1 << 24)},
    };
    for (const NcclFigure& figure : nccl_figures()) {
      Format<double> format = as::number(0.001, 1);
      if (figure.unit == NcclFigure::Unit::seconds) format = as::seconds(0, 10);
      if (figure.unit == NcclFigure::Unit::bytes_per_s) format = as::bandwidth();
      all.emplace_back(figure.key, figure.meaning, figure.member, format);
    }
    return all;
  }();
  return fields;
}

}  // namespace ringsim
