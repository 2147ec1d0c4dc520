#include "sim/records/measurement.hpp"

#include "sim/records/job_fields.hpp"

namespace ringsim {

template <>
struct records::Fields<MeasuredSpan> {
  static void each(MeasuredSpan& span, auto&& field) {
    field("name", span.name);
    field("phase", span.phase);
    field("step", span.step, Bounds{0, 1e9});
    field("stream", span.stream);
    field("start_s", span.start_s);
    field("end_s", span.end_s);
    field("sent_bytes", span.sent_bytes);
  }
};

template <>
struct records::Fields<MeasuredRank> {
  static void each(MeasuredRank& rank, auto&& field) {
    field("host", rank.host);
    field("device", rank.device);
    field("time_s", rank.seconds);
    field("compute_s", rank.compute_s);
    field("sent_bytes", rank.sent_bytes);
    field("spans", rank.spans);
  }
};

template <>
struct records::Fields<Measurement> {
  static void each(Measurement& measurement, auto&& field) {
    constexpr Bounds duration{1e-9, 1e9};
    field("runner", measurement.runner, later_key);
    field("backend", measurement.backend);
    field("versions", measurement.versions);
    field("environment", measurement.environment);
    field("time_s", measurement.seconds, duration);
    field("iterations_s", measurement.iteration_seconds, duration);
    field("check_differences", measurement.check_differences);
    field("job", measurement.job);
    field("ranks", measurement.ranks);
  }
};

std::string format_measurement(Measurement measurement) {
  return records::format_versioned_json(records::written(measurement));
}

Measurement read_measurement(const std::filesystem::path& path) {
  const records::Json json =
      records::read_versioned_json(path, "backend", "a measurement from ringsim.ring or ringsim-ring");
  try {
    Measurement measurement;
    records::read_into(measurement, json, "");
    const RunnerJob& job = measurement.job;
    if (job.attention.has_value() == job.moe.has_value()) throw KeyError("job", "must hold the one layer that ran");
    if (std::ssize(measurement.ranks) != (job.attention ? job.attention->ranks : job.moe->ranks)) {
      throw KeyError("ranks", "must have an entry for each of the job's ranks");
    }
    return measurement;
  } catch (const KeyError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace ringsim
