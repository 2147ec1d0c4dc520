#include "sim/scenario/sections/kernel_fit_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "sim/core/units.hpp"

namespace ringsim {
namespace {

/// A whole fit that lacks only these was made without them, and so were its measured shapes' ratios.
void clear_later_coefficients(const Node& given, KernelFamily family, KernelCoefficients& coefficients) {
  const auto is_later = [](const CoefficientSpec& spec) {
    return spec.member == &KernelCoefficients::split_keys || spec.typical == 0;
  };
  const auto is_given = [&](const CoefficientSpec& spec) { return given.find(spec.name) != nullptr; };
  const std::span<const CoefficientSpec> specs = coefficient_specs(family);
  if (!std::ranges::all_of(specs, [&](const auto& spec) { return is_later(spec) || is_given(spec); })) return;
  for (const CoefficientSpec& spec : specs) {
    if (!is_given(spec)) coefficients.*spec.member = 0;
  }
}

Field<KernelFit> coefficients_field(KernelFamily family) {
  Fields<KernelCoefficients> fields;
  for (const CoefficientSpec& spec : coefficient_specs(family)) {
    const bool is_divisor = std::string_view(spec.name).ends_with("efficiency");
    fields.emplace_back(spec.name, "see docs/kernel-costs.md", spec.member,
                        as::number(is_divisor ? 1e-9 : 0, spec.most));
  }
  return {"coefficients", "of the kernel's physical model", fields_schema(fields),
          [fields, family](const Node& node, KernelFit& fit) {
            read_fields(node, fields, fit.coefficients);
            clear_later_coefficients(node, family, fit.coefficients);
            if (fit.source.empty()) fit.source = "given";
          },
          [fields](const KernelFit& fit) { return write_fields(fit.coefficients, fields); }};
}

Field<KernelFit> fitted_range_field(KernelFamily family) {
  const auto ends = as::list(as::count(0, std::int64_t{1} << 53));
  const std::span<const KeyColumn> columns = key_columns(family);
  Fields<KernelFit> fields;
  for (std::size_t i = 0; i < columns.size() && columns[i].weight > 0; ++i) {
    fields.emplace_back(
        columns[i].name, "least and most", ends.schema,
        [ends, i](const Node& node, KernelFit& fit) {
          const std::vector<std::int64_t> values = ends.read(node);
          if (values.size() != 2 || values[0] > values[1]) throw node.error("expected [least, most]");
          fit.least[i] = values[0];
          fit.most[i] = values[1];
        },
        [ends, i](const KernelFit& fit) { return ends.write({fit.least[i], fit.most[i]}); });
  }
  return {"range", "of the fitted rows; beyond it a time is extrapolated", fields_schema(fields),
          [fields](const Node& node, KernelFit& fit) { read_fields(node, fields, fit); },
          [fields](const KernelFit& fit) { return write_fields(fit, fields); }};
}

Field<KernelFit> fitted_gpu_field() {
  static const Fields<FittedGpu> fields{
      {"peak_flops", "in the kernel's type; attention's is 16-bit", &FittedGpu::peak_flops_per_s,
       as::flop_rate(1e6, 1e21)},
      {"sms", "as for a GPU", &FittedGpu::sms, as::integer(1, 1 << 20)},
      {"sustained_clock", "as for a GPU", &FittedGpu::sustained_clock, as::number(0.1, 1.5)}};
  return {"fitted_on", "the GPU that the coefficients are scaled from, if it is not this one", fields_schema(fields),
          [](const Node& node, KernelFit& fit) {
            if (!node.is_null()) read_fields(node, fields, fit.fitted_on);
          },
          [](const KernelFit& fit) {
            return fit.fitted_on.peak_flops_per_s == 0 ? Node() : write_fields(fit.fitted_on, fields);
          }};
}

/// One line of text for each shape, since a profile may hold thousands.
Field<KernelFit> measured_shapes_field(KernelFamily family) {
  const std::span<const KeyColumn> columns = key_columns(family);
  std::string layout;
  for (const KeyColumn& column : columns) layout.append(column.name).append(" ");
  layout += "measured/model";
  const auto parse = [columns, layout](const std::string& text) {
    std::istringstream stream(text);
    std::vector<std::string> words;
    for (std::string word; stream >> word;) words.push_back(word);
    if (words.size() != columns.size() + 1) throw InputError("expected the numbers " + layout);
    MeasuredShape shape{.ratio = parse_number(words.back())};
    if (shape.ratio < 1e-9 || shape.ratio > 1e9) throw InputError("the last number, measured/model, is out of range");
    for (std::size_t i = 0; i < columns.size(); ++i) shape.key[i] = parse_count(words[i]);
    return shape;
  };
  const auto format = [columns](const MeasuredShape& shape) {
    std::string text;
    for (std::size_t i = 0; i < columns.size(); ++i) text += fmt::format("{} ", shape.key[i]);
    return Node::string(text + fmt::format("{}", shape.ratio));
  };
  const auto shapes = as::list(
      Format<MeasuredShape>{[parse](const Node& node) { return node.parse(parse); }, format, as::text().schema});
  return {"measured", layout, shapes.schema,
          [shapes, columns](const Node& node, KernelFit& fit) {
            fit.set_measured(node.is_null() ? std::vector<MeasuredShape>() : shapes.read(node), columns);
          },
          [shapes](const KernelFit& fit) { return fit.measured().empty() ? Node() : shapes.write(fit.measured()); }};
}

}  // namespace

const Fields<KernelFit>& kernel_fit_fields(KernelFamily family) {
  static const auto of_each = [] {
    std::vector<Fields<KernelFit>> all;
    for (const KernelFamily each : kernel_families()) {
      all.push_back({{"source", "the timings that it was fitted to", &KernelFit::source, as::text()},
                     {"basis", "the best that a time can claim", &KernelFit::basis, as::choice<Basis>()},
                     {"as_timed", "a job runs at the clock of the timings, so that sustained_clock does not apply",
                      &KernelFit::as_timed, as::flag()},
                     coefficients_field(each),
                     fitted_gpu_field(),
                     fitted_range_field(each),
                     measured_shapes_field(each)});
    }
    return all;
  }();
  return of_each[static_cast<std::size_t>(family)];
}

}  // namespace ringsim
