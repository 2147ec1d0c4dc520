#include "sim/scenario/sections/calibration_section.hpp"

#include <fmt/core.h>

#include "sim/core/printable.hpp"
#include "sim/scenario/document/fields.hpp"
#include "sim/scenario/presets/bases.hpp"

namespace ringsim {
namespace {

template <typename Record>
Format<Record> whole_record(const Fields<Record>& fields) {
  std::vector<std::string> keys;
  keys.reserve(fields.size());
  for (const Field<Record>& field : fields) keys.push_back(field.key);
  return as::record_needing(keys, fields);
}

/// Names end up in sentences.
Format<std::string> name_in_a_calibration() {
  Format<std::string> format = as::text();
  format.read = [read = format.read](const Node& node) { return one_line(read(node)); };
  return format;
}

/// A constant that is left out is 1, so that a later release may add some.
Format<TimeRatios> time_ratios_format() {
  Fields<TimeRatios> fields;
  for (const Constant constant : enum_values<Constant>) {
    fields.emplace_back(
        name_of(constant), "times as long as the presets say",
        [constant](auto& ratios) -> auto& { return ratios[constant]; }, as::number(least_time_ratio, most_time_ratio));
  }
  return as::record(fields);
}

Format<JobOutline> outline_format() {
  using O = JobOutline;
  const Format<int> degree = as::integer(1, max_gpus);
  const Format<std::vector<std::string>> names = as::list(name_in_a_calibration());
  return whole_record<O>(
      {{"context", "tokens in a sequence", &O::context, as::count(1, max_context)},
       {"gpus", "that it used", &O::gpus, degree},
       {"pass_tokens", "of one micro-batch on one GPU", &O::pass_tokens, as::count(1, max_context * max_batch)},
       {"micro_batches", "of a replica", &O::micro_batches, as::integer(1, INT32_MAX)},
       {"tensor", "as in a layout", &O::tensor, degree},
       {"ulysses", "as in a layout", &O::ulysses, degree},
       {"ring", "as in a layout", &O::ring, degree},
       {"pipeline", "as in a layout", &O::pipeline, degree},
       {"expert", "as in a layout", &O::expert, degree},
       {"peak_flops", "of a GPU", &O::peak_flops_per_s, as::flop_rate()},
       {"memory_bandwidth", "of a GPU", &O::memory_bytes_per_s, as::bandwidth()},
       {"nvlink_bandwidth", "of a GPU", &O::nvlink_bytes_per_s, as::bandwidth(0)},
       {"nic_bandwidth", "for each GPU", &O::nic_bytes_per_s, as::bandwidth(0)},
       {"traits", "as a framework's refusals name them", &O::traits, names},
       {"unvalidated", "what it has that no published run has", &O::unvalidated, names}});
}

Format<CalibrationRun> calibration_run_format() {
  const Format<double> time = as::seconds(1e-12, 1e12);
  return whole_record<CalibrationRun>(
      {{"measured", "its step time", &CalibrationRun::measured_s, time},
       {"uncalibrated", "the prediction before the fit", &CalibrationRun::uncalibrated_s, time},
       {"calibrated", "and after it", &CalibrationRun::calibrated_s, time},
       {"job", "what other jobs' distance is taken from", &CalibrationRun::outline, outline_format()}});
}

Format<JobSetup> setup_format() {
  const Format<std::string> name = name_in_a_calibration();
  return whole_record<JobSetup>(
      {{"model", "for people; models are told apart by their parameters", &JobSetup::model, name},
       {"parameters", "of the model", &JobSetup::parameters, as::count(1, std::int64_t{1} << 60)},
       {"kind", "of the workload", &JobSetup::kind, as::choice<WorkloadKind>()},
       {"precision", "of the linear layers", &JobSetup::precision, as::choice<DataType>()},
       {"gpu", "its name", &JobSetup::gpu, name},
       {"cluster", "its name", &JobSetup::cluster, name},
       {"software", "its preset", &JobSetup::software, name},
       {"attention_kernel", "as in the software", &JobSetup::attention_kernel, as::choice<AttentionKernel>()}});
}

const Fields<Calibration>& calibration_fields() {
  static const Fields<Calibration> fields{
      {"format_version", "of this file", as::one_of({scenario_format_version}).schema, [](const Node&, Calibration&) {},
       [](const Calibration&) { return Node::number(scenario_format_version); }},
      {"setups", "one for each model, cluster and software that was measured", &Calibration::setups,
       as::list(whole_record<CalibratedSetup>(
           {{"of", "what ran, and on what", &CalibratedSetup::setup, setup_format()},
            {"time_ratios", "the fitted constants", &CalibratedSetup::ratios, time_ratios_format()},
            {"runs", "that were measured", &CalibratedSetup::runs, as::list(calibration_run_format())}}))}};
  return fields;
}

std::shared_ptr<const Calibration> calibration_in(const Node& keys) {
  check_format_version(keys);
  const Node* setups = keys.find("setups");
  if (setups == nullptr || setups->items().empty())
    throw keys.error("a calibration needs 'setups'; give a file that `ringsim calibrate runs` wrote");
  Calibration calibration;
  read_fields(keys, calibration_fields(), calibration);
  std::size_t runs = 0;
  for (std::size_t index = 0; index < calibration.setups.size(); ++index) {
    const CalibratedSetup& own = calibration.setups[index];
    const Node& place = setups->children[index];
    if (own.runs.empty()) throw place.error("has no runs");
    if (runs += own.runs.size(); runs > max_calibration_runs)
      throw place.error(fmt::format("a calibration has at most {} runs", max_calibration_runs));
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      if (is_same_setup(calibration.setups[earlier].setup, own.setup))
        throw place.error(fmt::format("repeats setups[{}]; fit all the runs in one `ringsim calibrate runs`", earlier));
    }
  }
  return std::make_shared<const Calibration>(std::move(calibration));
}

}  // namespace

std::shared_ptr<const Calibration> read_calibration(const Node& node) {
  if (!node.is_scalar()) return calibration_in(node);
  return node.parse([&](const std::string&) { return calibration_in(load_document(node.path())); });
}

Node write_calibration(const std::shared_ptr<const Calibration>& calibration) {
  return calibration && !calibration->setups.empty() ? write_fields(*calibration, calibration_fields()) : Node();
}

Schema calibration_schema() {
  return Schema::on_demand(
      [] { return Node(any_of_schema({type_schema("string"), fields_schema(calibration_fields())})); });
}

}  // namespace ringsim
