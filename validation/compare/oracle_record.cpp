#include "validation/compare/oracle_record.hpp"

#include "sim/scenario/document/fields.hpp"
#include "sim/workload/job.hpp"
#include "validation/compare/shipped_files.hpp"

namespace ringsim {
namespace {

SentBytes recorded_sent_bytes(const Node& calls) {
  SentBytes sent{};
  for (const Node& call : calls.items()) {
    const Node& kind = call.at("collective");
    const Collective collective = kind.scalar() == "send" ? Collective::sendrecv : kind.parse(parse_enum<Collective>);
    sent[static_cast<int>(collective)] += as::number().read(call.at("calls")) * as::number().read(call.at("bytes")) *
                                          sent_per_byte(collective, as::integer(1, max_gpus).read(call.at("ranks")));
  }
  return sent;
}

OracleCase oracle_case_of(const Node& entry) {
  const auto bytes_at = [&](const char* key) { return as::number(1).read(entry.at(key)); };
  return {.id = entry.at("id").scalar(),
          .scenario = entry.at("scenario"),
          .allocated_bytes = bytes_at("allocated_bytes"),
          .reserved_bytes = bytes_at("reserved_bytes"),
          .least_bytes = bytes_at("least_bytes"),
          .stage = as::integer(0, max_gpus).read(entry.at("stage")),
          .sent_bytes = recorded_sent_bytes(entry.at("collectives"))};
}

}  // namespace

OracleRecord read_oracle_record(const std::filesystem::path& file) {
  const Node root = load_document(file);
  OracleRecord record{file.stem().string()};
  for (const Node& package : root.at("versions").entries()) record.versions[package.name] = package.scalar();
  for (const Node& entry : root.at("cases").items()) record.cases.push_back(oracle_case_of(entry));
  if (record.cases.empty()) throw root.at("cases").error("there are none");
  return record;
}

std::vector<OracleRecord> oracle_records(const Presets& presets, const std::vector<std::string>& frameworks) {
  std::vector<OracleRecord> records;
  for (const auto& file : shipped_files(presets, "oracle", ".json", frameworks))
    records.push_back(read_oracle_record(file));
  return records;
}

}  // namespace ringsim
